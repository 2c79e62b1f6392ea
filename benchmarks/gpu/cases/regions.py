"""Labels, regions and distances."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np
from cupyx.scipy import ndimage

import pycompute as pc
from benchmarks.gpu.workload import Workload, benchmark
from benchmarks.images import UHD, diagonal, noise, photo, spiral
from benchmarks.workload import Size

TOUCHING = np.ones((3, 3), bool)


@benchmark("label", [UHD])
@benchmark("label, noise", [UHD], picture=noise, level=150)
@benchmark("label, a spiral", [UHD], picture=spiral, level=0)
def label(size: Size, picture: Callable[[Size], np.ndarray] = photo, level: int = 100) -> Workload:
    mask = picture(size) > level
    theirs, out = cupy.asarray(mask), cupy.empty(size, np.int32)

    def peer() -> Any:
        ndimage.label(theirs, TOUCHING, out)
        return out

    return Workload(pc.label, (mask,), {"CuPy": peer})


@benchmark("regions with a mean", [UHD])
def regions(size: Size) -> Workload:
    """The peer makes only the areas and the means."""
    gray = photo(size)
    mask = gray > 100
    their_mask, their_gray = cupy.asarray(mask), cupy.asarray(gray.ravel())

    def peer() -> Any:
        labels = ndimage.label(their_mask, TOUCHING)[0].ravel()
        area = cupy.bincount(labels)[1:]
        return area, cupy.bincount(labels, their_gray)[1:] / area

    options = {"max_regions": int(pc.label(mask).count)}
    return Workload(pc.regions, (mask, gray), {"CuPy": peer}, options)


@benchmark("distance_transform", [UHD], mask_of=lambda size: photo(size) > 100)
@benchmark("distance_transform, far", [UHD], mask_of=lambda size: photo(size) < 200)
@benchmark("distance_transform, a diagonal", [UHD], mask_of=diagonal)
def distance_transform(size: Size, mask_of: Callable[[Size], np.ndarray]) -> Workload:
    mask = mask_of(size)
    peer = partial(ndimage.distance_transform_edt, cupy.asarray(mask), float64_distances=False)
    return Workload(pc.distance_transform, (mask,), {"CuPy": peer}, tolerance=1e-3)
