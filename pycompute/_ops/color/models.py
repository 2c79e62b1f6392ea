"""The nodes for HSV and Lab, and for pixel types other than uint8."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from pycompute._graph.nodes import typed
from pycompute._graph.tensors import F32, F64, RANGES, U8, DType, Tensor
from pycompute._ops.color.formats import Format, Model
from pycompute._ops.color.planes import Frame, planes_node

Affine: TypeAlias = np.ndarray[Any, Any]  # 4×4, on three channels and a 1


class Formula:
    """What csrc/image/color/models.c computes."""

    MIX = 0
    TO_HSV = 1
    FROM_HSV = 2
    TO_LAB = 3
    FROM_LAB = 4


# From linear sRGB. Each row is then divided by its sum, which is its share of D65 white.
TO_XYZ = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]
LAB_FROM_ROOTS = [[0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0], [0, 0, 0, 1]]
NANOSECONDS = {Model.HSV: 1.0, Model.LAB: 2.5}  # for each pixel
MIX_NANOSECONDS, BYTE_HSV_NANOSECONDS = 0.3, 0.4


def white_of(dtype: DType) -> float:
    return 1.0 if dtype.kind == "f" else float(RANGES[dtype][1])


def _rows(affine: Affine) -> tuple[float, ...]:
    return tuple(affine[:3].ravel().tolist())


@functools.cache
def _maps(model: str, dtype: DType, decodes: bool) -> tuple[tuple[float, ...], ...]:
    """The kernel's `outer` and `inner`. Integers have uint8's ranges, stretched to their white."""
    is_float, white = dtype.kind == "f", white_of(dtype)
    inner, stretch = np.eye(4), white / 255
    inner[:3, :3] = TO_XYZ / np.sum(TO_XYZ, 1, keepdims=True)
    if model == Model.HSV:
        outer = np.diag([60 if is_float else 30 * stretch, white, 1, 1])
    else:
        outer = np.array(LAB_FROM_ROOTS, float)
        if not is_float:
            outer[0] *= 255 / 100
            outer[1:3, 3] += 128
            outer[:3] *= stretch
    return tuple(_rows(np.linalg.inv(each) if decodes else each) for each in (outer, inner))


def _in_floats(
    tensors: Sequence[Tensor],
    frames: tuple[Frame, Frame],
    formats: tuple[Format, Format],
    **attributes: Any,
) -> tuple[Tensor, ...]:
    dtype = tensors[0].dtype
    return planes_node(
        typed("color_model", F64 if dtype is F64 else F32),
        tensors,
        *frames,
        channels=tuple(each.channels for each in formats),
        swapped=tuple(int(each.swapped) for each in formats),
        white=white_of(dtype),
        **attributes,
    )


def mixed(
    tensors: Sequence[Tensor],
    frames: tuple[Frame, Frame],
    formats: tuple[Format, Format],
    affine: Affine,
) -> tuple[Tensor, ...]:
    """The map takes and gives red first. A gray source is three equal channels."""
    maps = {"outer": _rows(affine), "inner": _rows(np.eye(4))}
    return _in_floats(tensors, frames, formats, work=MIX_NANOSECONDS, formula=Formula.MIX, **maps)


def remodelled(
    tensors: Sequence[Tensor], frames: tuple[Frame, Frame], formats: tuple[Format, Format]
) -> Tensor:
    """One of the formats is RGB, and the other is HSV or Lab."""
    decodes, dtype = formats[1].model == Model.RGB, tensors[0].dtype
    rgb, other = formats[::-1] if decodes else formats
    if other.model == Model.HSV and dtype is U8:
        return planes_node(
            "color_hsv",
            tensors,
            *frames,
            work=BYTE_HSV_NANOSECONDS,
            channels=rgb.channels,
            swapped=int(rgb.swapped),
            decodes=int(decodes),
        )[0]
    formula = (Formula.TO_HSV if other.model == Model.HSV else Formula.TO_LAB) + decodes
    outer, inner = _maps(other.model, dtype, decodes)
    work = NANOSECONDS[other.model]
    return _in_floats(
        tensors, frames, formats, work=work, formula=formula, outer=outer, inner=inner
    )[0]


def reordered(
    tensors: Sequence[Tensor], frames: tuple[Frame, Frame], formats: tuple[Format, Format]
) -> Tensor:
    source, target = formats
    return planes_node(
        "color_reorder",
        tensors,
        *frames,
        channels=(source.channels, target.channels),
        swaps=int(source.swapped != target.swapped),
        white=white_of(tensors[0].dtype),
    )[0]
