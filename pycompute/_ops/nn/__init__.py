from pycompute._ops.nn.activations import activation, softmax
from pycompute._ops.nn.columns import col2im, im2col
from pycompute._ops.nn.convolution import conv2d
from pycompute._ops.nn.copies import concatenate, permute, reshape
from pycompute._ops.nn.depthwise import depthwise_conv2d
from pycompute._ops.nn.functions import Activation
from pycompute._ops.nn.gradients import (
    ActivationGradients,
    BatchNormGradients,
    activation_gradient,
    batch_norm_gradient,
    softmax_gradient,
)
from pycompute._ops.nn.linear import fully_connected, fully_connected_gradient
from pycompute._ops.nn.normalisation import Across, batch_norm, l2_normalize, local_response_norm
from pycompute._ops.nn.other_convolutions import deconv2d, locally_connected
from pycompute._ops.nn.pooling import pool, roi_pool
from pycompute._ops.nn.quantization import dequantize, dynamic_quantize, quantize, quantize_down
from pycompute._ops.nn.quantized_products import gemmlowp, quantized_conv2d

__all__ = [
    "Across",
    "Activation",
    "ActivationGradients",
    "BatchNormGradients",
    "activation",
    "activation_gradient",
    "batch_norm",
    "batch_norm_gradient",
    "col2im",
    "concatenate",
    "conv2d",
    "deconv2d",
    "depthwise_conv2d",
    "dequantize",
    "dynamic_quantize",
    "fully_connected",
    "fully_connected_gradient",
    "gemmlowp",
    "im2col",
    "l2_normalize",
    "local_response_norm",
    "locally_connected",
    "permute",
    "pool",
    "quantize",
    "quantize_down",
    "quantized_conv2d",
    "reshape",
    "roi_pool",
    "softmax",
    "softmax_gradient",
]
