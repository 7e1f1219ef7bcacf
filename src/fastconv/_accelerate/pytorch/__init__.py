"""PyTorch's CPU convolution on fastconv. These modules are loaded only once PyTorch has been."""
