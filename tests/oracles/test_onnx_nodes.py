"""ONNX's own node cases, for every operator that a layer of ours computes."""

import re
import warnings

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import pycompute as pc

# Patterns of the names of the cases that do not apply, and why.
NOT_APPLICABLE = {
    r"pool.*_[13]d|convtranspose_[13]d": "windows have two axes",
    r"pool.*dilations|convtranspose_dilations": "pool and deconv2d have no dilation",
    r"convtranspose_group": "deconv2d has no groups",
    r"with_argmax": "pool gives no indices",
    r"training_mode": "batch_norm keeps no running statistics",
    r"gelu_tanh": "gelu is the exact one",
    r"clip.*int8|lrn_float16": "layers work in float32",
    r"quantizelinear.*(e4m3|e5m2|float4|int16|int4|int2)": "quantized values have 8 bits",
    r"quantizelinear_blocked": "scales are for a tensor or a channel",
    r"col2im_(5d|dilations)": "col2im has two axes, and no dilation",
    r"gemm_high_rank": "the addend of fully_connected is one bias",
    r"l1normalization": "only the L2 norm is offered",
}


def nhwc(x):
    return pc.permute(x, (0, 2, 3, 1))


def nchw(x):
    return pc.permute(x, (0, 3, 1, 2))


def halves(total, auto_pad):
    less, more = total // 2, total - total // 2
    return [*less, *more] if auto_pad == b"SAME_UPPER" else [*more, *less]


def geometry(x, size, strides=(1, 1), pads=0, auto_pad=b"", **_):
    if auto_pad.startswith(b"SAME"):
        lengths = np.array(x.shape[2:])
        pads = halves(np.maximum((lengths - 1) // strides * strides + size - lengths, 0), auto_pad)
    return {"stride": strides, "padding": pads}


def pool(kind):
    def run(x, kernel_shape=None, ceil_mode=0, count_include_pad=0, **others):
        options = geometry(x, kernel_shape, **others) | {"size": kernel_shape}
        options |= {"ceil_mode": ceil_mode, "exclude_padding": not count_include_pad}
        return nchw(pc.pool(nhwc(x), kind, **options))

    return run


def conv(x, w, bias=None, group=1, dilations=1, **others):
    options = geometry(x, w.shape[2:], **others)
    return nchw(pc.conv2d(nhwc(x), nhwc(w), bias, groups=group, dilation=dilations, **options))


def conv_transpose(x, w, strides=(1, 1), pads=0, output_padding=0, output_shape=None, **others):
    lengths = np.array(x.shape[2:])
    full = (lengths - 1) * strides + w.shape[2:]
    if output_shape:
        output_padding = list(output_shape - full)
    elif "auto_pad" in others:
        pads = halves(full - lengths * strides, others["auto_pad"])
    options = {"stride": strides, "padding": pads, "output_padding": output_padding}
    return nchw(pc.deconv2d(nhwc(x), pc.permute(w, (1, 2, 3, 0)), **options))


def quantized_conv(x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, **others):
    scales = {"x_scale": x_scale, "w_scale": w_scale, "y_scale": y_scale}
    zeros = {"x_zero_point": x_zero, "w_zero_point": w_zero, "y_zero_point": y_zero}
    options = scales | zeros | geometry(x, w.shape[2:], **others)
    return nchw(pc.quantized_conv2d(nhwc(x), nhwc(w), **options))


def gemm(a, b, c=0, alpha=1, beta=1, **flags):
    x, weights = a.T if flags.get("transA") else a, b if flags.get("transB") else b.T
    if np.ndim(c) == 2 and len(c) > 1:
        return pc.fully_connected(x, weights, alpha=alpha) + beta * c
    bias = np.broadcast_to(np.ravel(beta * c), len(weights)).astype(np.float32)
    return pc.fully_connected(x, weights, bias, alpha=alpha)


def col2im(columns, shape, size, strides=(1, 1), pads=(0, 0, 0, 0)):
    plane = (shape + pads[:2] + pads[2:] - size) // strides + 1
    patches = pc.permute(
        pc.reshape(columns, (len(columns), -1, size.prod(), *plane)), (0, 3, 4, 2, 1)
    )
    patches = pc.reshape(patches, (len(columns), *plane, -1))
    return nchw(pc.col2im(patches, shape.tolist(), size.tolist(), stride=strides, padding=pads))


def reshape(x, shape, allowzero=0):
    return pc.reshape(x, [n if n or allowzero else x.shape[i] for i, n in enumerate(shape)])


def function(name):
    return lambda x, alpha=None, beta=None: pc.activation(x, pc.Activation(name, alpha, beta))


def clip(x, *bounds):
    bounds = [None if bound is None else float(bound) for bound in bounds]
    return pc.activation(x, pc.Activation("clip", *bounds))


OPERATORS = {
    "Abs": function("abs"),
    "AveragePool": pool("average"),
    "BatchNormalization": lambda x, gamma, beta, mean, variance, **options: nchw(
        pc.batch_norm(nhwc(x), mean, variance, gamma, beta, **options)
    ),
    "Clip": clip,
    "Col2Im": col2im,
    "Concat": lambda *arrays, axis: pc.concatenate(arrays, axis=axis),
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "DequantizeLinear": lambda *inputs, axis=1: pc.dequantize(
        *inputs, axis=min(axis, inputs[0].ndim - 1)
    ),
    "DynamicQuantizeLinear": pc.dynamic_quantize,
    "Elu": function("elu"),
    "Flatten": lambda x, axis=1: pc.reshape(x, (np.prod(x.shape[:axis], dtype=int), -1)),
    "Gelu": function("gelu"),
    "Gemm": gemm,
    "GlobalAveragePool": pool("average"),
    "GlobalMaxPool": pool("max"),
    "HardSigmoid": function("hard_sigmoid"),
    "HardSwish": function("hard_swish"),
    "LeakyRelu": function("leaky_relu"),
    "LpNormalization": lambda x, axis=-1, p=2: pc.l2_normalize(x, axis=axis),
    "LRN": lambda x, **options: nchw(pc.local_response_norm(nhwc(x), **options)),
    "MatMulInteger": lambda a, b, za, zb: pc.gemmlowp(
        a, b, a_zero_point=za.item(), b_zero_point=zb.item()
    ),
    "MaxPool": pool("max"),
    "QLinearConv": quantized_conv,
    "QuantizeLinear": lambda *inputs, axis=1: pc.quantize(
        *inputs, axis=min(axis, inputs[0].ndim - 1)
    ),
    "Relu": function("relu"),
    "Reshape": reshape,
    "Sigmoid": function("sigmoid"),
    "Softmax": pc.softmax,
    "Softplus": function("softplus"),
    "Softsign": function("softsign"),
    "Sqrt": function("sqrt"),
    "Swish": lambda x, alpha=1: pc.activation(alpha * x, "silu") / alpha,
    "Tanh": function("tanh"),
    "Transpose": lambda x, perm=None: pc.permute(x, perm or range(x.ndim)[::-1]),
}

with warnings.catch_warnings(), np.errstate(all="ignore"):
    warnings.simplefilter("ignore")
    CASES = {
        case.name: case
        for case in collect_testcases()
        if "expanded" not in case.name and case.model.graph.node[0].op_type in OPERATORS
    }
APPLICABLE = sorted(name for name in CASES if not re.search("|".join(NOT_APPLICABLE), name))


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@pytest.mark.parametrize("name", APPLICABLE)
def test_node(name):
    case = CASES[name]
    (node,) = case.model.graph.node
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    for inputs, outputs in case.data_sets:
        given = map(as_array, inputs)
        result = OPERATORS[node.op_type](
            *(next(given) if each else None for each in node.input), **attributes
        )
        results = result if isinstance(result, tuple) else [result]
        for actual, expected in zip(results, map(as_array, outputs), strict=True):
            np.testing.assert_allclose(
                actual, expected, case.rtol, max(case.atol, 1e-6), strict=True
            )


def test_every_operator_runs_and_every_exception_is_used():
    assert {CASES[name].model.graph.node[0].op_type for name in APPLICABLE} == set(OPERATORS)
    assert [each for each in NOT_APPLICABLE if not any(re.search(each, n) for n in CASES)] == []
