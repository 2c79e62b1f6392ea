"""Element-wise operations. CuPy gets one fused kernel for each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import torch

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark, random
from benchmarks.workload import Size

BYTES, WORDS = [(16384, 16384)], [(8192, 8192)]


def fused(body: str, dtype: str, *tensors: torch.Tensor) -> dict[str, Callable[[], Any]]:
    arrays = [cupy.asarray(each) for each in tensors]
    inputs = ", ".join(f"{each.dtype} {name}" for each, name in zip(arrays, "abc", strict=False))
    kernel = cupy.ElementwiseKernel(inputs, f"{dtype} out", f"out = {body}")
    return {"CuPy": partial(kernel, *arrays, cupy.empty(arrays[0].shape, dtype))}


@benchmark("multiply uint8 by 1/255", [*BYTES, (16383, 16385)])
def multiply(size: Size) -> Workload:
    a, b = random("uint8", *size), random("uint8", *size)
    peers = fused("(a * b + 127) / 255", "uint8", a, b)
    return Workload(pc.multiply, (a, b), peers, {"scale": 1 / 255})


@benchmark("multiply int16 by 1/256", WORDS)
def multiply_shift(size: Size) -> Workload:
    a, b = random("int16", *size), random("int16", *size)
    peers = fused("max(min(a * b >> 8, 32767), -32768)", "int16", a, b)
    return Workload(pc.multiply, (a, b), peers, {"scale": 1 / 256}, tolerance=1)


@benchmark("add uint8", BYTES)
def add_bytes(size: Size) -> Workload:
    a, b = random("uint8", *size), random("uint8", *size)
    return Workload(pc.add, (a, b), fused("min(a + b, 255)", "uint8", a, b))


@benchmark("add float32", WORDS, other=None)
@benchmark("add float32, a row to each", WORDS, other=slice(1, None))
def add_floats(size: Size, other: slice | None) -> Workload:
    a, b = random("float32", *size), random("float32", *size[other or slice(None)])
    return Workload(pc.add, (a, b), {"torch": partial(torch.add, a, b, out=torch.empty_like(a))})


@benchmark("blend RGB by a mask", [(8192, 8192)])
def blend(size: Size) -> Workload:
    args = random("uint8", *size, 3), random("uint8", *size, 3), random("uint8", *size, 1)
    return Workload(pc.blend, args, fused("(a * c + b * (255 - c) + 127) / 255", "uint8", *args))


@benchmark("threshold uint8", BYTES)
def threshold(size: Size) -> Workload:
    x = random("uint8", *size)
    return Workload(pc.threshold, (x, 100), fused("a > 100 ? 255 : 0", "uint8", x))


@benchmark("convert uint8 to float32, scaled", BYTES)
def to_floats(size: Size) -> Workload:
    x = random("uint8", *size)
    peers = fused("a * (1 / 255.0f)", "float32", x)
    return Workload(pc.convert, (x, "float32"), peers, {"scale": 1 / 255}, tolerance=1e-6)


@benchmark("convert float32 to uint8, scaled", BYTES)
def to_bytes(size: Size) -> Workload:
    x = random("float32", *size)
    peers = fused("max(min(__float2int_rn(a * 255), 255), 0)", "uint8", x)
    return Workload(pc.convert, (x, "uint8"), peers, {"scale": 255}, tolerance=1)


@benchmark("magnitude int16", WORDS)
def magnitude(size: Size) -> Workload:
    x, y = random("int16", *size), random("int16", *size)
    peers = fused("min(__float2int_rn(sqrtf(1.0f * a * a + b * b)), 32767)", "int16", x, y)
    return Workload(pc.magnitude, (x, y), peers, tolerance=1)


@benchmark("phase float32", WORDS, dtype="float32")
@benchmark("phase int16", WORDS, dtype="int16")
def phase(size: Size, dtype: str) -> Workload:
    return Workload(pc.phase, (random(dtype, *size), random(dtype, *size)), {})
