from functools import partial

import numpy as np
import torch

import pycompute as pc
from benchmarks.matrices import normal
from benchmarks.onnx_peer import node_peer
from benchmarks.workload import Size, Workload, benchmark

ACTIVATIONS = [(1, 112, 112, 64), (1, 8, 8, 16), (10, 112, 112, 64)]
SCALE, ZERO = np.array(0.02, np.float32), np.array(120, np.uint8)


def levels(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def as_torch(x: np.ndarray) -> torch.Tensor:
    return torch._make_per_tensor_quantized_tensor(torch.from_numpy(x), float(SCALE), int(ZERO))


def within_one(ours: np.ndarray, theirs: np.ndarray | torch.Tensor) -> bool:
    """A peer's images have their channels first."""
    ours = ours[0] if isinstance(ours, tuple) else ours
    other = theirs.int_repr().numpy() if isinstance(theirs, torch.Tensor) else theirs
    other = other if other.shape == ours.shape else np.moveaxis(other, 1, -1)
    return bool(abs(ours.astype(int) - other).max() <= 1)


@benchmark("gemmlowp", [(1024, 1024, 1024), (64, 1024, 1024), (16, 64, 32), (4096, 1024, 1024)])
def gemmlowp(size: Size) -> Workload:
    a, b = levels(*size[:2]), levels(*size[1:])
    peers = {"onnxruntime": node_peer("MatMulInteger", [a], [b, ZERO, ZERO])}
    options = {"a_zero_point": ZERO, "b_zero_point": ZERO}
    return Workload(pc.gemmlowp, (a, pc.constant(b)), peers, options)


@benchmark("8-bit 3x3 convolution", [(1, 56, 56, 64), (1, 8, 8, 16), (10, 56, 56, 64)], groups=1)
@benchmark("8-bit 3x3 depthwise convolution", [(1, 56, 56, 128)], groups=128)
def convolution(size: Size, groups: int) -> Workload:
    # torch's sums of two products saturate unless the weights are small.
    x, weights = levels(*size), levels(size[3], 3, 3, size[3] // groups) // 2 + 56
    y_scale = np.array(0.5 / groups**0.5, np.float32)
    first, filters = (np.moveaxis(each, -1, 1) for each in (x, weights))
    constants = [SCALE, ZERO, filters.copy(), SCALE, ZERO, y_scale, ZERO]
    signed = torch.from_numpy((filters - ZERO).astype(np.int8))
    packed = torch.ops.quantized.conv2d_prepack(
        torch._make_per_tensor_quantized_tensor(signed, float(SCALE), 0),
        None,
        [1, 1],
        [1, 1],
        [1, 1],
        groups,
    )
    image = as_torch(x).permute(0, 3, 1, 2)
    peers = {
        "onnxruntime": node_peer(
            "QLinearConv", [first.copy()], constants, pads=[1] * 4, group=groups
        ),
        "torch": partial(torch.ops.quantized.conv2d, image, packed, float(y_scale), int(ZERO)),
    }
    options = {
        "x_scale": SCALE,
        "w_scale": SCALE,
        "y_scale": y_scale,
        "padding": 1,
        "groups": groups,
    }
    options |= {f"{name}_zero_point": ZERO for name in "xwy"}
    return Workload(
        pc.quantized_conv2d, (x, pc.constant(weights)), peers, options, agree=within_one
    )


def bell(spread: float, middle: int, dtype: str, *shape: int) -> np.ndarray:
    """Levels as a trained network has them."""
    limits = np.iinfo(dtype)
    return np.clip(normal("float32", *shape) * spread + middle, limits.min, limits.max).astype(
        dtype
    )


@benchmark(
    "8-bit fully connected",
    [(128, 384, 1536), (16, 384, 384), (1, 768, 50257), (4, 3072, 768), (1280, 384, 1536)],
)
def fully_connected(size: Size) -> Workload:
    # onnxruntime's sums of two products saturate unless the weights have 7 bits.
    x, weights = (
        bell(10, int(ZERO), "uint8", *size[:2]),
        bell(20, 0, "int8", *size[1:]).clip(-64, 64),
    )
    constants = [weights, SCALE, SCALE, ZERO, np.zeros((), np.int8)]
    peers = {
        "onnxruntime": node_peer("MatMulIntegerToFloat", [x], constants, domain="com.microsoft")
    }
    options = {"x_scale": SCALE, "x_zero_point": ZERO, "w_scale": SCALE}
    arguments = x, pc.constant(weights.T)
    return Workload(pc.quantized_fully_connected, arguments, peers, options, tolerance=1e-5)


@benchmark("8-bit sum", ACTIVATIONS)
def add(size: Size) -> Workload:
    a, b = levels(*size), bell(30, int(ZERO), "uint8", *size)
    peers = {"torch": partial(torch.ops.quantized.add, as_torch(a), as_torch(b), 0.03, int(ZERO))}
    options = {"a_scale": SCALE, "b_scale": SCALE, "y_scale": 0.03}
    options |= {f"{name}_zero_point": ZERO for name in "aby"}
    return Workload(pc.quantized_add, (a, b), peers, options, agree=within_one)


@benchmark("quantize", ACTIVATIONS)
def quantize(size: Size) -> Workload:
    x = normal("float32", *size)
    peers = {
        "onnxruntime": node_peer("QuantizeLinear", [x], [SCALE, ZERO]),
        "torch": partial(
            torch.quantize_per_tensor, torch.from_numpy(x), float(SCALE), int(ZERO), torch.quint8
        ),
    }
    return Workload(pc.quantize, (x, SCALE, ZERO), peers, agree=within_one)


@benchmark("dequantize", ACTIVATIONS)
def dequantize(size: Size) -> Workload:
    x = levels(*size)
    peers = {
        "onnxruntime": node_peer("DequantizeLinear", [x], [SCALE, ZERO]),
        "torch": as_torch(x).dequantize,
    }
    return Workload(pc.dequantize, (x, SCALE, ZERO), peers, tolerance=1e-6)


@benchmark("dynamic_quantize", ACTIVATIONS)
def dynamic_quantize(size: Size) -> Workload:
    x = normal("float32", *size)
    peers = {
        "onnxruntime": node_peer("DynamicQuantizeLinear", [x], outputs=3),
        "torch": partial(
            torch.quantize_per_tensor_dynamic, torch.from_numpy(x), torch.quint8, False
        ),
    }
    return Workload(pc.dynamic_quantize, (x,), peers, agree=within_one)


@benchmark("quantize_down", ACTIVATIONS)
def quantize_down(size: Size) -> Workload:
    acc = (normal("float32", *size) * 10000).astype(np.int32)
    sums, floats = torch.from_numpy(acc), torch.empty(size)
    peers = {"torch": lambda: torch.quantize_per_tensor(floats.copy_(sums), 512, 128, torch.quint8)}
    options = {"multiplier": 2**30, "shift": 8, "offset": 128}
    return Workload(pc.quantize_down, (acc,), peers, options, agree=within_one)
