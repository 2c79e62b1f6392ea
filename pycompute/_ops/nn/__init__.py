from pycompute._ops.nn.convolution import conv2d
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.linear import fully_connected
from pycompute._ops.nn.other_convolutions import deconv2d, locally_connected

__all__ = ["Activation", "conv2d", "deconv2d", "fully_connected", "locally_connected"]
