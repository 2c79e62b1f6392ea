"""Filters on a device: the tiles that GPUs use, large windows, and taps of any magnitude."""

import itertools

import numpy as np
import pytest

import pycompute as pc
from cases import Call, Draw
from cases.elementwise import ROUNDINGS
from pycompute._backends.opencl.runtime.device import device_of
from support import filtered_types
from support.arrays import arrays_in, assert_identical, map_arrays, scribbled
from support.calls import uneven_tiling
from support.device import LEVEL, on_device, queue, sample, to_device, to_host
from support.digests import integers
from support.paths import covering

TAPS = np.arange(-7, 18, dtype=np.int8).reshape(5, 5)
CONSTANT = {"border": "constant", "border_value": 9}
FILTERS = [
    (pc.gaussian_blur, {"size": 3}),
    (pc.gaussian_blur, {"size": (7, 15), "sigma": 2.0, **CONSTANT}),
    (pc.gaussian_blur, {"size": (33, 17), **CONSTANT}),
    (pc.box_blur, {"size": 5, "border": "replicate"}),
    (pc.box_blur, {"size": (31, 20)}),
    (pc.erode, {"size": (64, 3)}),
    (pc.erode, {"size": (4, 10)}),
    (pc.dilate, {"size": (18, 40)}),
    (pc.filter2d, {"taps": TAPS, "divisor": 125}),
    (pc.filter2d, {"taps": TAPS / np.float32(125), **CONSTANT}),
    (pc.filter2d, {"taps": TAPS[:3, :3], "divisor": -6}),
    (pc.filter2d, {"taps": np.tile(TAPS, (3, 3))[:13, :11], "divisor": 700}),
    (pc.pyramid_down, {}),
    (pc.sobel, {"size": 7}),
    (pc.scharr, CONSTANT),
]
SHAPES = [(45, 1057), (70, 1024), (1, 1), (37, 352, 4), (35, 179, 3)]
VARIANTS = [
    (operation, options, dtype, shape)
    for operation, options in FILTERS
    for dtype in ("uint8", "float32")
    for shape in SHAPES
]


def configure_for_a_gpu(variant):
    operation, options, dtype, shape = variant
    Call(np.zeros(shape, dtype), **options)(operation.configure, to_device).set_target("nvidia")


@pytest.mark.parametrize(
    ("operation", "options", "dtype", "shape"),
    sample(VARIANTS, paths=covering(VARIANTS, configure_for_a_gpu) if LEVEL == "paths" else []),
    ids=[f"{operation.__name__}-{dtype}-{shape}" for operation, _, dtype, shape in VARIANTS],
)
def test_a_gpus_tiles_match_the_cpu_in_any_windows(operation, options, dtype, shape):
    draw = Draw(*shape[:2])
    call = Call(draw.array(dtype, shape, special=False), **options)
    expected = call(operation)
    out = map_arrays(lambda array: to_device(scribbled(array)), expected)
    kernel = call(operation.configure, to_device, out=out)
    kernel.set_target("nvidia")
    for window in uneven_tiling(kernel.window(), draw.rng):
        kernel.run(window)
    tiled = to_host(out)
    kernel.run()
    assert_identical(to_host(out), tiled)
    for got, wanted in zip(arrays_in(tiled), arrays_in(expected), strict=True):
        np.testing.assert_allclose(got, wanted, 0, 1e-6 * np.abs(wanted).max() * (dtype != "uint8"))


BLURRED = [
    ((31, 31), (70, 163)),
    ((13, 9), (70, 96, 3)),
    ((31, 31), (300, 416)),
    ((29, 31), (75, 101, 4)),
    ((1, 31), (40, 150, 2)),
    ((17, 1), (70, 131)),
    ((31, 25), (2, 3, 3)),
]


@pytest.mark.parametrize(("size", "shape"), sample(BLURRED, quick=[], paths=BLURRED[:2]), ids=str)
def test_a_gpu_rounds_each_term_of_a_gaussian_as_the_cpu_does(size, shape):
    draw = Draw(*shape[:2])
    image = draw.array("uint8", shape, special=False)
    # Flat parts make every term of a kind a tie, and the largest sums.
    image[:35, :35], image[35:, :35], image[:35, 35:70] = 128, 255, 64
    borders = itertools.cycle(["reflect101", "constant", "replicate", "wrap", "reflect"])
    for sigma, border in zip([0.1, 0.6, 1e3, *draw.rng.uniform(1, 9, 9)], borders, strict=False):
        options = {"size": size, "sigma": float(sigma), "border": border}
        kernel = pc.gaussian_blur.configure(to_device(image), **options)
        kernel.set_target("nvidia")
        for window in uneven_tiling(kernel.window(), draw.rng) if sigma == 0.6 else [None]:
            kernel.run(window)
        assert_identical(to_host(kernel.out), pc.gaussian_blur(image, **options), options)


@pytest.mark.parametrize(
    ("operation", "size"),
    sample([(pc.box_blur, (1023, 1023)), (pc.gaussian_blur, (201, 1)), (pc.erode, (1022, 30))]),
)
def test_a_window_may_be_far_larger_than_the_image(operation, size):
    image = Draw(9, 70).array("uint8", special=False)
    assert_identical(on_device(operation)(image, size=size), operation(image, size=size))


@pytest.mark.parametrize("has_float64", [True, False])
@pytest.mark.parametrize("rounding", sample(ROUNDINGS))
def test_whole_taps_are_exact_whatever_their_magnitude(monkeypatch, rounding, has_float64):
    device = device_of(queue().context, queue())
    monkeypatch.setattr(device, "has_float64", has_float64 and device.has_float64)
    image = Draw(40, 50).array("uint8")
    for scale, divisor in ((1, 6), (1, -14), (10**5, -6 * 10**5), (10**9, 14 * 10**9)):
        taps = TAPS[:2, 1:4].astype(np.int64) * scale
        options = {"divisor": divisor, "rounding": rounding, "dtype": "int16"}
        expected = pc.filter2d(image, taps, **options)
        assert_identical(on_device(pc.filter2d)(image, taps, **options), expected, options)


@pytest.mark.parametrize("divisor", sample([2.5, 1e-39, -3e38, -7]))
def test_floats_are_divided_as_on_the_cpu_up_to_infinity(divisor):
    image, taps = Draw(20, 30).array("float32"), np.ones((1, 1), np.float32)
    result = on_device(pc.filter2d)(image, taps, divisor=divisor)
    np.testing.assert_allclose(result, pc.filter2d(image, taps, divisor=divisor), 2e-7, 1e-37)


@pytest.mark.parametrize(
    ("name", "dtype"),
    sample(
        [(name, dtype) for name in filtered_types.FILTERS for dtype in filtered_types.TYPES],
        quick=[],
        paths=[("box 200", "uint16"), ("box 5", "float16"), ("float taps", "float16")],
    ),
)
def test_every_type_gives_the_cpus_results(name, dtype):
    for call in filtered_types.calls(name, dtype, (11, 37), [3]):
        operation = filtered_types.FILTERS[name][0]
        result = call(on_device(operation))
        filtered_types.check(name, call, result)
        assert_identical(integers(result), integers(call(operation)), call)


@pytest.mark.parametrize("name", sample(list(filtered_types.MEANS), quick=[], paths=[]))
def test_the_largest_doubles_blur_to_themselves(name):
    filtered_types.check_flat(on_device, name, "float64")


def test_taps_may_be_a_list():
    image, taps = Draw(20, 30).array("uint8"), [[0.25, -1.1, 0.3], [1.0, 0.7, 0.1]]
    assert_identical(to_host(pc.filter2d(to_device(image), taps)), pc.filter2d(image, taps))
