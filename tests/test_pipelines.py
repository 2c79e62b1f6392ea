"""Pipelines against their steps."""

import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pycompute as pc
from cases import Draw
from support.arrays import arrays_in, assert_identical, map_arrays, scribbled
from support.effort import EMULATED
from support.photo import photo


def edges(gray, *, level=80):
    gx, gy = pc.sobel(pc.gaussian_blur(gray))
    return pc.threshold(pc.magnitude(gx, gy), level)


def check_against_steps(function, *inputs, **options):
    """The whole, and then each piece of a tiling, which must write nothing else."""
    expected = function(*inputs, **options)
    out = map_arrays(scribbled, expected)
    kernel = pc.pipeline(function).configure(*inputs, **options, out=out)
    kernel.run()
    assert_identical(kernel.out, expected, kernel)
    if kernel.is_parallelisable():
        height, width = kernel.window().shape[:2]
        for rows, columns in [
            np.s_[:3, :],
            np.s_[height // 6 * 2 :, width // 4 * 2 :],
            np.s_[4:70, :6],
        ]:
            window = kernel.window()[rows, columns]
            if any(
                part.start % step or (part.stop % step and part.stop != length)
                for part, step, length in zip(
                    window.slices, window.steps, kernel.window().shape, strict=True
                )
            ):
                continue
            kernel.bind(out=map_arrays(scribbled, expected))
            kernel.run(window)
            for got, whole in zip(arrays_in(kernel.out), arrays_in(expected), strict=True):
                written = scribbled(whole)
                written[window.slices[:2]] = whole[window.slices[:2]]
                assert_identical(got, written, (kernel, window))
    return kernel


def test_edges_are_fused(isa):
    kernel = check_against_steps(edges, photo(), level=60)
    assert kernel.border_size() == (3, 3, 3, 3)
    report = repr(kernel)
    assert re.search(r"fused:\n +gaussian5_u8 .* in strips\n +sobel3_threshold_square_u8 ", report)
    assert re.search(r"scratch: \d+ KiB for each thread, and 0 KiB of temporaries", report)


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize("level", [-32768, -1, 0, 32766, 32767])
def test_a_merged_threshold_takes_any_level(norm, level):
    def mask(gray):
        gx, gy = pc.scharr(gray)
        return pc.threshold(pc.magnitude(gy, gx, norm=norm), level)

    assert "scharr_threshold" in repr(check_against_steps(mask, photo()[:80, :90]))


@pytest.mark.parametrize(
    ("rest", "channels", "merges"),
    [
        (lambda gx, gy: pc.magnitude(gx, gy), 1, True),
        (lambda gx, gy: pc.convert(pc.magnitude(gx, gy), "uint8"), 3, True),
        (lambda gx, gy: pc.magnitude(gx, gy), 3, False),
        (lambda gx, gy: (pc.magnitude(gx, gy), gx), 1, False),
        (lambda gx, gy: (pc.magnitude(gx, gy), pc.phase(gx, gy)), 1, False),
        (lambda gx, gy: pc.magnitude(gx, gx), 1, False),
        (lambda gx, gy: pc.magnitude(gx, pc.add(gy, 1)), 1, False),
    ],
)
def test_a_gradient_merges_with_its_only_reader(rest, channels, merges):
    kernel = check_against_steps(lambda image: rest(*pc.sobel(image)), photo(channels)[:80, :90])
    assert ("sobel3_magnitude_l2_u8" in repr(kernel)) == merges


def test_small_images_are_not_fused():
    assert "fused" not in repr(check_against_steps(edges, photo()[:40, :50]))


def test_a_camera_frame_through_a_pyramid_to_a_histogram():
    def counts(frame):
        return pc.histogram(pc.pyramid_down(pc.color_convert(frame, "nv12", "rgb")))

    frame = pc.color_convert(photo(3)[1:, 1:], "rgb", "nv12")
    kernel = check_against_steps(counts, frame)
    assert not kernel.is_parallelisable()
    assert "fused" in repr(kernel)
    with pytest.raises(ValueError, match="whole"):
        kernel.run(kernel.window()[:5])


def test_outputs_may_be_inputs_repeats_and_intermediates():
    def tangle(gray):
        blurred = pc.box_blur(gray)
        gradient = pc.sobel(blurred)
        return gray, (blurred, blurred), gradient, pc.convert(gradient.gy, "uint8")

    assert check_against_steps(tangle, photo()).out[2].gx.dtype == np.int16


@pytest.mark.parametrize("threads", [1, 3])
def test_a_returned_intermediate_goes_to_any_array(threads):
    def soft_edges(gray):
        soft = pc.box_blur(gray)
        return soft, edges(soft)

    def brighter(gray):
        first = pc.add(gray, 1)
        return first, pc.add(first, gray)

    pc.set_num_threads(threads)
    gray = np.tile(photo(), (3, 2))
    check_against_steps(soft_edges, gray)
    for soft in (
        np.empty_like(gray)[::-1],
        np.empty((len(gray), 4000), np.uint8)[:, : gray.shape[1]],
    ):
        made = pc.pipeline(soft_edges)(gray, out=(soft, np.empty_like(gray)))
        assert_identical(made, soft_edges(gray))
    with pytest.raises(ValueError, match="overlaps"):  # or `first` would overwrite `gray` early
        pc.pipeline(brighter)(gray, out=(gray, np.empty_like(gray)))


def test_outputs_of_different_sizes_take_only_the_whole_window():
    def two_sizes(gray):
        blurred = pc.gaussian_blur(gray)
        return pc.erode(blurred), pc.pyramid_down(blurred)

    assert not check_against_steps(two_sizes, photo()).is_parallelisable()


def test_pipelines_nest_and_are_traced_once():
    calls = []

    @pc.pipeline
    def thick_edges(gray, *, size):
        """Wider lines."""
        calls.append(gray.shape)
        return pc.dilate(pc.pipeline(edges)(gray), size=size)

    for _ in range(2):
        assert_identical(thick_edges(photo(), size=3), pc.dilate(edges(photo())))
    kernel = thick_edges.configure(photo(), size=3)
    kernel.bind(gray=photo())
    assert calls == [photo().shape]
    assert (thick_edges.__name__, thick_edges.__doc__) == ("thick_edges", "Wider lines.")
    assert "thick_edges" not in pc.operations()


def test_captured_arrays_are_read_at_each_run():
    gain = np.uint8([1])
    scaled = pc.pipeline(lambda x: pc.multiply(x, pc.add(gain, gain)))
    kernel = scaled.configure(np.uint8([10]))
    gain += 1
    kernel.run()
    assert kernel.out == scaled(np.uint8([10])) == 40


def test_temporaries_share_memory():
    @pc.pipeline
    def chain(image):
        for _ in range(10):
            image = pc.threshold(image, pc.mean_stddev(image).mean)
        return image

    report = repr(chain.configure(np.zeros((1024, 1024), np.uint8)))
    assert "2.0 MiB of temporaries" in report


def test_only_element_wise_pipelines_work_in_place():
    x = photo()
    expected = pc.add(pc.multiply(x, 0.5), x)
    assert_identical(pc.pipeline(lambda a: pc.add(pc.multiply(a, 0.5), a))(x, out=x), expected)
    with pytest.raises(ValueError, match="overlaps"):
        pc.pipeline(edges)(x, out=x)
    with pytest.raises(ValueError, match="overlaps"):
        pc.pipeline(lambda a: (pc.add(a, 1), pc.add(a, 2)))(x, out=(x, x.copy()))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x else None, "traced"),
        (lambda x: x if x == 0 else None, "traced"),
        (lambda x: x if x.max() > 3 else None, "traced"),
        (list, "traced"),
        (lambda x: x + 1, "traced"),
        (np.asarray, "traced"),
        (lambda x: pc.box_blur(x, size=x), "size must be an integer"),
        (lambda x: x[1:], "no index"),
        (lambda x: pc.add(x, 1, out=x), "out cannot be given"),
        (lambda x: pc.add.configure(x, 1), "inside a pipeline"),
        (lambda x: None, "must return"),
    ],
)
def test_what_cannot_be_traced_is_explained(function, message):
    with pytest.raises(TypeError, match=message):
        pc.pipeline(lambda x: function(x))(photo())
    assert pc.add(1, 1) == 2


def test_a_traced_array_cannot_leak_into_another_pipeline():
    leaked = []
    pc.pipeline(lambda x: leaked.append(x) or x)(photo())
    with pytest.raises(ValueError, match="another"):
        pc.pipeline(lambda x: pc.add(x, leaked[0]))(photo())


BORDERS = st.sampled_from(["reflect101", "replicate", "constant"])
SIDES = st.tuples(st.integers(1, 12), st.integers(1, 12))


def resized_like(image, other):
    return image if image.shape == other.shape else pc.resize(image, other.shape[:2])


def unary(function, **options):
    return st.fixed_dictionaries(options).map(
        lambda chosen: lambda a, _: partial(function, **chosen)(a)
    )


STEPS = st.one_of(
    unary(pc.gaussian_blur, size=st.sampled_from([3, 5, 9]), border=BORDERS),
    unary(pc.box_blur, size=st.sampled_from([1, 3, (21, 1)]), border=BORDERS),
    unary(pc.erode, size=SIDES),
    unary(
        pc.filter2d,
        taps=SIDES.map(lambda s: Draw(*s).array("int8")),
        divisor=st.just(500),
        border=BORDERS,
    ),
    unary(pc.pyramid_down, border=BORDERS),
    unary(pc.pad, widths=st.builds(pc.BorderSize, *[st.integers(0, 50)] * 4), border=BORDERS),
    unary(
        pc.resize,
        shape=st.tuples(st.integers(200, 700), st.integers(300, 700)),
        interpolation=st.sampled_from(["nearest", "bilinear", "area"]),
    ),
    st.just(lambda a, _: pc.convert(pc.magnitude(*pc.scharr(a)), "uint8", scale=0.1)),
    st.just(lambda a, _: pc.convert(pc.sobel(a).gy, "uint8", offset=128)),
    st.just(lambda a, _: pc.convert(pc.gaussian_blur(pc.convert(a, "float32")), "uint8")),
    st.just(lambda a, b: pc.absdiff(a, resized_like(b, a))),
    st.just(lambda a, b: pc.blend(a, 30, resized_like(b, a))),
)
EARLIER = st.integers(1, 3)


@settings(max_examples=15 if EMULATED else 150)
@given(
    st.lists(st.tuples(STEPS, EARLIER, EARLIER), min_size=2, max_size=7),
    st.lists(EARLIER, max_size=2),
    st.tuples(st.integers(250, 500), st.integers(550, 700)),
    st.sampled_from([(), (3,)]),
    st.integers(1, 4),
)
def test_random_pipelines_equal_their_steps(steps, more_outputs, size, channels, threads):
    def function(source):
        images = [source] * 3
        for step, first, second in steps:
            images.append(step(images[-first], images[-second]))
        return images[-1], *(images[-index] for index in more_outputs)

    pc.set_num_threads(threads)
    check_against_steps(function, Draw(*size).array("uint8", size + channels))
