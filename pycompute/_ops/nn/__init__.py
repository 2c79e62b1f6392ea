from pycompute._ops.nn.convolution import conv2d
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.linear import fully_connected

__all__ = ["Activation", "conv2d", "fully_connected"]
