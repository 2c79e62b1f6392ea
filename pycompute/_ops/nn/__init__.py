from pycompute._ops.nn.convolution import conv2d
from pycompute._ops.nn.functions import Activation

__all__ = ["Activation", "conv2d"]
