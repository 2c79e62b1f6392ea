from pycompute._ops.nn.convolution import conv2d
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.linear import fully_connected
from pycompute._ops.nn.other_convolutions import deconv2d, locally_connected
from pycompute._ops.nn.quantization import dequantize, dynamic_quantize, quantize, quantize_down
from pycompute._ops.nn.quantized_products import gemmlowp, quantized_conv2d

__all__ = [
    "Activation",
    "conv2d",
    "deconv2d",
    "dequantize",
    "dynamic_quantize",
    "fully_connected",
    "gemmlowp",
    "locally_connected",
    "quantize",
    "quantize_down",
    "quantized_conv2d",
]
