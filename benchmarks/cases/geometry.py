from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import pycompute as pc
from benchmarks.images import SIZES, USUAL, photo
from benchmarks.workload import Size, Workload, benchmark

FLAGS = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "area": cv2.INTER_AREA}
BORDERS = {"constant": cv2.BORDER_CONSTANT, "reflect101": cv2.BORDER_REFLECT_101}
FORMS = {
    "gray": (1, "uint8"),
    "RGB": (3, "uint8"),
    "RGBA": (4, "uint8"),
    "gray float32": (1, "float32"),
    "RGB float32": (3, "float32"),
}


OTHER_FORMS = {
    "gray uint16": (1, "uint16"),
    "RGB uint16": (3, "uint16"),
    "gray float64": (1, "float64"),
    "RGB float64": (3, "float64"),
    "8 channels": (8, "uint8"),
}


def picture(size: Size, form: str) -> np.ndarray:
    return photo(size, *(FORMS | OTHER_FORMS)[form])


def nearly_all_close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """OpenCV's packed maps keep only 5 bits of a fraction, and it breaks ties in other ways."""
    return bool(np.mean(abs(ours.astype(np.float32) - theirs) > 2) < 0.01)


def lens_maps(size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The correction of a barrel distortion."""
    centre = np.array(size).reshape(2, 1, 1) / 2
    offsets = np.indices(size) - centre
    y, x = centre + offsets * (1 - 0.15 * (offsets**2).sum(0) / (centre**2).sum())
    return x.astype(np.float32), y.astype(np.float32)


def remap(size: Size, form: str, interpolation: str = "bilinear", fixed: bool = True) -> Workload:
    src, (x, y), flag = picture(size, form), lens_maps(size), FLAGS[interpolation]
    out = np.empty_like(src)
    peers: dict[str, Callable[[], Any]] = {"OpenCV": partial(cv2.remap, src, x, y, flag, out)}
    if fixed:
        packed = cv2.convertMaps(x, y, cv2.CV_16SC2, nninterpolation=interpolation == "nearest")
        peers["OpenCV, converted maps"] = partial(cv2.remap, src, packed[0], packed[1], flag, out)
    args = (src, pc.constant(x), pc.constant(y)) if fixed else (src, x, y)
    options = {"interpolation": interpolation}
    return Workload(pc.remap, args, peers, options, out, agree=nearly_all_close)


def rotate(
    size: Size, form: str, interpolation: str = "bilinear", border: str = "constant"
) -> Workload:
    src, matrix = picture(size, form), cv2.getRotationMatrix2D((size[1] / 2, size[0] / 2), 15, 1)
    out = np.empty_like(src)
    peer = partial(
        cv2.warpAffine, src, matrix, size[::-1], out, FLAGS[interpolation], BORDERS[border]
    )
    options = {"interpolation": interpolation, "border": border}
    args = src, matrix, size
    return Workload(pc.warp_affine, args, {"OpenCV": peer}, options, out, agree=nearly_all_close)


def unskew(size: Size, form: str, interpolation: str = "bilinear") -> Workload:
    """A page that fills most of a photo, seen at a slant."""
    src, extent = picture(size, form), np.array(size[::-1]) - 1
    corners = np.array([[0.2, 0.1], [0.83, 0.14], [0.9, 0.88], [0.11, 0.85]]) * extent
    matrix = pc.homography(corners, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * extent)
    out = np.empty_like(src)
    peer = partial(cv2.warpPerspective, src, matrix, size[::-1], out, FLAGS[interpolation])
    args, options = (src, matrix, size), {"interpolation": interpolation}
    return Workload(
        pc.warp_perspective, args, {"OpenCV": peer}, options, out, agree=nearly_all_close
    )


def rotate_batch(size: Size) -> Workload:
    count, height, width = size
    src = picture((count * height, width), "RGB").reshape(*size, 3)
    matrix, out = cv2.getRotationMatrix2D((width / 2, height / 2), 15, 1), np.empty_like(src)
    pairs = list(zip(src, out, strict=True))

    def peer() -> np.ndarray:
        for image, result in pairs:
            cv2.warpAffine(image, matrix, (width, height), result)
        return out

    args = src, matrix, (height, width)
    return Workload(pc.warp_affine, args, {"OpenCV": peer}, out=out, agree=nearly_all_close)


@pc.pipeline
def flipped(src: Any, axis: int) -> Any:
    return np.flip(src, axis).copy()


def flip(size: Size, form: str, axis: int) -> Workload:
    src = picture(size, form)
    out = np.empty_like(src)
    return Workload(flipped, (src, axis), {"OpenCV": partial(cv2.flip, src, axis, out)}, out=out)


def resize(size: Size, form: str, factor: float, interpolation: str = "bilinear") -> Workload:
    src, shape = picture(size, form), tuple(round(length * factor) for length in size)
    out = np.empty(shape + src.shape[2:], src.dtype)
    call = partial(cv2.resize, src, shape[::-1], out)
    peers = {"OpenCV": partial(call, interpolation=FLAGS[interpolation])}
    options, agree = {"interpolation": interpolation, "antialias": False}, None
    if interpolation == "nearest":
        peers["OpenCV, exact"] = partial(call, interpolation=cv2.INTER_NEAREST_EXACT)
        agree = similar_means
    return Workload(pc.resize, (src, shape), peers, options, out, tolerance=1, agree=agree)


def similar_means(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """OpenCV's plain `nearest` picks the neighbours of our pixels, at the same cost."""
    return bool(np.mean(abs(ours.astype(np.float32) - theirs)) < 12)


def pad(size: Size, form: str, border: str) -> Workload:
    src, width = picture(size, form), 16
    out = np.empty((size[0] + 2 * width, size[1] + 2 * width, *src.shape[2:]), src.dtype)
    peer = partial(cv2.copyMakeBorder, src, width, width, width, width, BORDERS[border], out)
    return Workload(pc.pad, (src, width), {"OpenCV": peer}, {"border": border}, out)


def add(name: str, make: Callable[..., Workload], *, floor: bool = False, **fixed: Any) -> None:
    benchmark(name, SIZES if floor else USUAL, typical=floor, **fixed)(make)


for form in FORMS:
    add(f"remap {form}, constant maps", remap, floor=form in ("gray", "RGB"), form=form)
    add(f"warp_affine {form}", rotate, floor=form in ("gray", "RGB"), form=form)
    add(f"resize {form} to 2/3", resize, floor=form == "RGB", form=form, factor=2 / 3)
    add(f"resize {form} to 1/2", resize, form=form, factor=1 / 2)
    add(f"resize {form} to 2/3, nearest", resize, form=form, factor=2 / 3, interpolation="nearest")
    add(f"warp_affine {form}, nearest", rotate, form=form, interpolation="nearest")

for form in ("gray", "RGB"):
    add(f"remap {form}, plain maps", remap, form=form, fixed=False)
    add(f"remap {form}, nearest", remap, form=form, interpolation="nearest")
    add(f"warp_affine {form}, reflected", rotate, form=form, border="reflect101")
    add(f"resize {form} to 4/3", resize, form=form, factor=4 / 3)
    add(f"resize {form} to 1/7", resize, form=form, factor=1 / 7)
    add(f"resize {form} to 4/3, nearest", resize, form=form, factor=4 / 3, interpolation="nearest")
    add(f"resize {form} to 2/7, area", resize, form=form, factor=2 / 7, interpolation="area")
    add(f"resize {form} to 1/30, area", resize, form=form, factor=1 / 30, interpolation="area")
    add(f"pad {form}, reflected", pad, form=form, border="reflect101")
    benchmark(f"pad {form}, constant", SIZES, form=form, border="constant")(pad)
    add(f"warp_perspective {form}", unskew, floor=True, form=form)
    add(f"warp_perspective {form}, nearest", unskew, form=form, interpolation="nearest")
    add(f"flip {form}, left to right", flip, form=form, axis=1)
    add(f"flip {form}, upside down", flip, form=form, axis=0)

for form in OTHER_FORMS:
    add(f"warp_affine {form}", rotate, form=form)

benchmark("warp_affine RGB, a batch", [(256, 32, 32)])(rotate_batch)
