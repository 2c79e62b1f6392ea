"""Plain, transposed and locally connected convolutions, as implicit matrix products."""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.dense.tiles import LEAST_FILL, Tile, choose_tile
from pycompute._backends.opencl.families.elementwise.launchers import copy_view
from pycompute._backends.opencl.families.numbers import activation_numbers
from pycompute._backends.opencl.lowering.array_ref import ArrayRef, dense_strides
from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import F32

ONE_ITEM = Tile(4, 4, 4, 4, 4)
DEEP_TILES = [Tile(64, 128, 16, 8, 8), Tile(128, 64, 16, 8, 8)]
LONGEST = 2**31 - 1  # of an axis, and of a sum
BUSY_RESULTS = 24576  # that keep a compute unit busy. With fewer, groups share the terms of a sum
FEWEST_TERMS, MOST_PARTS = 256, 8  # in each share, and the shares
# For gemm_halves.cl, each with its speed beside the last.
TENSOR_CORE_TILES = {
    Tile(96, 128, 16, 12, 8): 1.05,
    Tile(192, 64, 16, 12, 8): 1.03,
    Tile(64, 128, 16, 4, 16): 1.0,
}
LEAST_HALVED_TERMS, LEAST_HALVED_FILTERS = 256, 32  # below these, tensor cores gain nothing
GROUP_COST = 48  # starting and ending a group takes as long as this many terms
PARTS_COST = 1 << 20  # adding up parts takes as long as this many products in one compute unit


class Slide(NamedTuple):
    """Along one axis, output pixel y and tap i meet at y·stride + i·dilation - before."""

    before: int
    stride: int = 1
    dilation: int = 1


def _divisor(value: int) -> tuple[int, int, int]:
    """The value, with the multiplier and the shift that divide by it."""
    value = max(value, 1)
    shift = (value - 1).bit_length()
    return value, (((1 << shift) - value) << 32) // value + 1, shift


def _span(array: ArrayRef) -> int:
    """More than the bytes between any two of its elements."""
    return sum(map(operator.mul, array.shape, map(abs, array.strides)))


def _is_compact(x: ArrayRef, weights: ArrayRef) -> bool:
    """See `corner_of` in convolve.cl."""
    dense = dense_strides(weights.shape, F32)
    return (
        all(weights.shape[i] == 1 or weights.strides[i] == dense[i] for i in (1, 2))
        and math.prod(weights.shape[1:3]) <= 32
        and max(_span(x), _span(weights)) <= LONGEST
    )


def _in_halves(job: Job, filters: int, terms: int) -> bool:
    """Whether to use gemm_halves.cl. It rounds differently, so no window or layout has a say."""
    return (
        job.ptx.mma_tf32
        and job.primitive == "conv2d"
        and filters >= LEAST_HALVED_FILTERS
        and terms >= LEAST_HALVED_TERMS
        and all(terms % tile.k == 0 and tile.fits(job, F32) for tile in TENSOR_CORE_TILES)
        and job.prefers("tensor_cores", unless_tuned=("tile_", "deep_tiles"))
    )


def _plan_in_halves(job: Job, groups: int, filters: int, terms: int) -> tuple[Tile, int]:
    """The tile and the number of parts that leave the busiest compute unit the least to do."""
    rows, units = math.prod(job.outputs[0].shape[:3]), job.device.units

    def cost(plan: tuple[Tile, int]) -> float:
        tile, parts = plan
        rounds = -(-groups * tile.needed_for(rows, filters) * parts // units)
        rounds_paid = max(rounds, 1.3)  # a lone group waits for memory
        products = rounds_paid * tile.m * tile.n * (terms / parts + GROUP_COST)
        return products / TENSOR_CORE_TILES[tile] + PARTS_COST * (parts > 1)

    # More results are shared evenly enough, and their parts would need much scratch.
    most_parts = MOST_PARTS if job.outputs[0].size <= 2 * BUSY_RESULTS * units else 1
    return min(itertools.product(TENSOR_CORE_TILES, range(1, most_parts + 1)), key=cost)


def _plain_parts(job: Job, terms: int) -> int:
    wanted = 1 if job.on_cpu else BUSY_RESULTS * job.device.units // job.outputs[0].size
    return max(min(wanted, terms // FEWEST_TERMS, MOST_PARTS), 1)


def _deep_tile(job: Job, layers: int, rows: int, filters: int) -> Tile | None:
    """One that finds its taps half as often. It pays where it keeps every compute unit busy."""

    def suits(tile: Tile) -> bool:
        is_busy = layers * tile.needed_for(rows, filters) > 2 * job.device.units
        is_full = tile.fill(job, layers, rows, filters) >= LEAST_FILL
        return job.target is GPUTarget.NVIDIA and is_busy and is_full and tile.fits(job, F32)

    tiles = list(filter(suits, DEEP_TILES))
    return tiles[0] if tiles and job.prefers("deep_tiles", unless_tuned="tile_") else None


def _convolve(
    job: Job,
    x: ArrayRef,
    weights: ArrayRef,
    out: ArrayRef,
    down: Slide,
    across: Slide,
    *,
    bias: ArrayRef | None,
    residual: ArrayRef | None = None,
) -> None:
    """`weights` may have two more axes in front, with filters for each pixel of `out`."""
    own = weights.ndim > 4
    places, block = (out.shape[1:3], (1, 1)) if own else ((1, 1), out.shape[1:3])
    by_place, weights = (weights.strides[:2], weights[0, 0]) if own else ((0, 0), weights)
    groups, terms = job.attributes.get("groups", 1), math.prod(weights.shape[1:])
    if max(terms, *out.shape) > LONGEST:
        raise ValueError(
            f"on a device, an axis of the result and a filter have at most {LONGEST} elements;"
            f" got {out.shape} and {weights.shape[1:]}"
        )
    layers, rows = groups * math.prod(places), out.shape[0] * math.prod(block)
    filters, channels = out.shape[3] // groups, weights.shape[3]
    addends = [out if each is None else each.broadcast_to(out.shape) for each in (bias, residual)]
    loads_quads = math.gcd(x.alignment, weights.alignment, 4 * channels, *by_place) % 16 == 0
    stores_quads = math.gcd(4 * filters, *(each.alignment for each in (out, *addends))) % 16 == 0
    # A CPU gains less than another program costs.
    width = 4 if loads_quads and not job.on_cpu else 1
    counts = [*block, places[1], groups, filters, terms]
    counts += [*_divisor(channels), *_divisor(weights.shape[2])]
    counts += [bias is not None, residual is not None, stores_quads]
    # The parts change how sums are rounded, so they follow from the whole result, not the window.
    if in_halves := _in_halves(job, filters, terms):
        tile, wanted_parts = _plan_in_halves(job, groups, filters, terms)
    else:
        wanted_parts = _plain_parts(job, terms)
    part_terms = max(-(-terms // (32 * wanted_parts)), 1) * 32  # whole panels of any tile
    parts = max(-(-terms // part_terms), 1)
    is_compact = width == 4 and _is_compact(x, weights)
    if not in_halves:
        deep = _deep_tile(job, layers * parts, rows, filters) if is_compact else None
        tile = deep or choose_tile(job, F32, layers, rows, filters) or ONE_ITEM
    shares = layers * tile.needed_for(rows, filters) * parts
    sums = job.scratch((parts, layers, rows, -(-filters // 4) * 4), F32) if parts > 1 else out
    for adds_parts in range(1 + (parts > 1)):
        job.launch(
            "nn/convolve.cl",
            "convolve",
            [
                *(x, weights, *addends, out),
                *(*x.shape[1:3], down.before, across.before, rows, *by_place),
                *np.array([down.stride, across.stride, down.dilation, across.dilation], np.int32),
                *np.array(counts, np.uint32),
                *activation_numbers(job),
                sums,
                *np.array([parts, part_terms], np.uint32),
            ],
            (shares * tile.items,),
            (tile.items,),
            any_group=False,
            T=F32,
            ACTIVATION=job.attributes.get("activation", 0),
            IS_TRANSPOSED=job.primitive == "deconv2d",
            IS_SPLIT=parts > 1,
            ADDS_PARTS=adds_parts,
            IN_HALVES=in_halves,
            IS_COMPACT=is_compact,
            A_ALONG_K=True,
            B_ALONG_K=True,
            A_WIDTH=width,
            B_WIDTH=width,
            **tile.defines,
        )


def _slides(job: Job) -> tuple[Slide, Slide]:
    """From the corner of the window."""
    padding, stride, dilation = (job.attributes[name] for name in ("padding", "stride", "dilation"))
    down, across = (
        Slide(padding[i] - job.window[1 + i].start * stride[i], stride[i], dilation[i])
        for i in range(2)
    )
    return down, across


@launcher("conv2d")
def conv2d(job: Job) -> None:
    (x, weights, *addends), window = job.inputs, job.window
    _convolve(
        job,
        x[window[0]],
        weights,
        job.outputs[0][window],
        *_slides(job),
        bias=addends[0] if job.attributes["has_bias"] else None,
        residual=addends[-1][window] if job.attributes["has_residual"] else None,
    )


@launcher("locally_connected")
def locally_connected(job: Job) -> None:
    (x, weights, *biases), window = job.inputs, job.window
    out, bias = job.outputs[0][window], biases[0][window[1:3]] if biases else None
    _convolve(job, x[window[0]], weights[window[1:3]], out, *_slides(job), bias=bias)


def _phases(job: Job, axis: int) -> Iterator[tuple[slice, slice, Slide]]:
    """Pixels a stride apart share their taps: each such set in the window, and its taps, if any."""
    size, stride = job.attributes["size"][axis], job.attributes["stride"][axis]
    span = job.window[1 + axis]
    start = span.start + job.attributes["padding"][axis]
    has_more = job.attributes["activation"] or job.attributes["has_residual"]
    for pixel in range(min(stride, span.stop - span.start)):
        tap = (start + pixel) % stride
        if tap < size or has_more:
            slide = Slide((tap - start - pixel) // stride, dilation=-1)
            yield slice(pixel, None, stride), slice(min(tap, size), None, stride), slide


@launcher("deconv2d")
def deconv2d(job: Job) -> None:
    (x, weights, *addends), out = job.inputs, job.outputs[0][job.window]
    bias, every = addends[0] if job.attributes["has_bias"] else None, slice(None)
    residual = addends[-1][job.window] if job.attributes["has_residual"] else None
    if any(job.attributes["size"][i] < job.attributes["stride"][i] for i in range(2)):
        copy_view(job, bias or job.table(np.zeros(1, F32)), out)  # some pixels have no taps
    for (ys, rows, down), (xs, columns, across) in itertools.product(
        _phases(job, 0), _phases(job, 1)
    ):
        _convolve(
            job,
            x[job.window[0]],
            weights[every, rows, columns],
            out[every, ys, xs],
            down,
            across,
            bias=bias,
            residual=residual and residual[every, ys, xs],
        )
