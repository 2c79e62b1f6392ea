"""Fused image pipelines beside Halide, whose results must be the very same bytes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pycompute as pc
from benchmarks import halide_peer
from benchmarks.cases.pipelines import LEVEL, edges
from benchmarks.images import HD, UHD, photo
from benchmarks.workload import Size, Workload, benchmark

AMOUNT = 0.8


def sharpened(gray: Any) -> Any:
    detail = pc.subtract(gray, pc.gaussian_blur(gray), dtype="int16")
    return pc.convert(pc.add(gray, detail), "uint8")


def unsharp_mask(gray: Any) -> Any:
    detail = gray.astype(np.float32) - pc.gaussian_blur(gray)
    return pc.convert(gray + AMOUNT * detail, "uint8")


def beside_halide(
    size: Size, ours: Callable[..., Any], theirs: Callable[..., Any], vectors: int
) -> Workload:
    gray, out = photo(size), np.empty(size, np.uint8)
    peer = halide_peer.Peer(theirs, gray, out, vectors)
    facts = {"compile_ms": round(peer.compile_seconds * 1e3)}
    return Workload(pc.pipeline(ours), (gray,), {"Halide": peer}, out=out, facts=facts)


for name, ours, theirs, vectors in [
    ("edge mask", edges, partial(halide_peer.edges, level=LEVEL), 1),
    ("sharpening in integers", sharpened, halide_peer.sharpened, 2),
    ("unsharp mask in float32", unsharp_mask, partial(halide_peer.unsharp_mask, amount=AMOUNT), 2),
]:
    benchmark(name, [HD, UHD], ours=ours, theirs=theirs, vectors=vectors)(beside_halide)
