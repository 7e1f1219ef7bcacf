import os

import torch

# Set here because importing TensorFlow imports Keras, whose TensorFlow backend refuses dilated
# transposes and some output paddings.
os.environ["KERAS_BACKEND"] = "torch"

# On a busy machine, PyTorch's spinning threads make thousands of tiny calls take minutes.
torch.set_num_threads(1)
