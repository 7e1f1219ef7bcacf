"""Whole networks of PyTorch and JAX, with and without fastconv beneath them."""
