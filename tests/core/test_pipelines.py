"""Pipelines against their steps."""

import re
import signal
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
    assert_identical(pc.pipeline(function)(*inputs, **options), expected)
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
    expected = brighter(gray)  # `first` must not overwrite `gray` early
    assert_identical(pc.pipeline(brighter)(gray, out=(gray, np.empty_like(gray))), expected)


def test_outputs_of_different_sizes_take_only_the_whole_window():
    def two_sizes(gray):
        blurred = pc.gaussian_blur(gray)
        return pc.erode(blurred), pc.pyramid_down(blurred)

    assert not check_against_steps(two_sizes, photo()).is_parallelisable()


def test_pipelines_nest_and_a_kernel_records_once():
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
    kernel.run()
    assert calls == [photo().shape] * 3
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


@pytest.mark.parametrize(
    ("function", "takes_windows"),
    [
        (lambda state, frame: pc.add(pc.multiply(state, 0.5), state), True),
        (lambda state, frame: pc.add(pc.dilate(frame), state), True),
        (lambda state, frame: edges(state), False),
        (lambda state, frame: state[::-1], False),
        (lambda state, frame: pc.add(pc.dilate(state), state), False),
    ],
)
def test_out_may_be_the_very_same_view_as_an_input(function, takes_windows):
    frame, expected = photo()[::-1], function(photo(), photo()[::-1])
    state = photo()
    assert_identical(pc.pipeline(function)(state, frame, out=state), expected)
    kernel = pc.pipeline(function).configure(photo(), frame)
    state = photo()
    kernel.bind(state, out=state)
    for window in kernel.window().split(3):
        kernel.run(window)
    assert_identical(state, expected)
    assert kernel.is_parallelisable() == takes_windows
    with pytest.raises(ValueError, match="overlaps"):
        pc.pipeline(function)(state[1:], frame[1:], out=state[:-1])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x.max() > 3 else None, r"<lambda> .*test_pipelines.py, line \d+"),
        (lambda x: x if x[0, 0] else None, "needs the values"),
        (np.fft.fft, "for fft|needs the values"),
        (lambda x: pc.box_blur(x, size=x), "size must be an integer"),
        (lambda x: pc.add(x, 1, out=x), "out cannot be given"),
        (lambda x: pc.add.configure(x, 1), "inside a pipeline"),
        (lambda x: None, "must return"),
        (lambda x: pc.reduce(pc.harris_corners(x).points, "mean", axis=0), "whole of a list"),
    ],
)
def test_what_a_kernel_cannot_do_is_explained(function, message):
    with pytest.raises(TypeError, match=message):
        pc.pipeline(lambda x: function(x)).configure(photo())
    assert pc.add(1, 1) == 2


VIEWS = [
    np.s_[3:-5, 7:],
    np.s_[::2, ::3],
    np.s_[::-1],
    np.s_[:, ::-1],
    np.s_[10:200, 5:300, None],
    np.s_[None, 7, :],
]


@pytest.mark.parametrize("index", VIEWS, ids=str)
def test_a_slice_of_a_result_or_of_an_argument_is_a_view(index):
    def parts(gray):
        soft = pc.box_blur(gray)[index]
        return pc.dilate(soft), pc.erode(gray[index]), soft

    check_against_steps(parts, np.tile(photo(), (2, 1)))


def test_a_view_is_read_in_strips_without_a_copy():
    def cropped(rgb):
        mask = pc.threshold(pc.channel_extract(rgb, 0), 99)[4:-4, 8:, None]
        return pc.blend(pc.box_blur(rgb)[4:-4, 8:], 0, mask)

    report = repr(check_against_steps(cropped, np.tile(photo(3), (2, 2, 1))))
    assert "copy" not in report
    assert "0 KiB of temporaries" in report


def test_transposes_and_reshapes_between_steps_move_nothing():
    def layers(x, weights):
        hidden = pc.reshape(pc.activation(x, "relu"), (6, 20))
        return pc.gemm(
            pc.permute(pc.gemm(hidden, weights.T), (1, 0)), hidden.reshape(6, 4, 5)[:, 1]
        )

    x, weights = Draw(30, 4).array("float32", special=False), np.ones((7, 20), np.float32)
    kernel = pc.pipeline(layers).configure(x, weights)
    kernel.run()
    np.testing.assert_allclose(kernel.out, layers(x, weights), rtol=1e-5)
    assert not re.search("copy|reshape|permute", repr(kernel))


def test_work_on_constants_is_done_once_whatever_the_shapes():
    weights = pc.constant(np.arange(12, dtype=np.float32).reshape(3, 4))

    @pc.pipeline
    def layer(x, gain):
        return pc.gemm(x, pc.permute(pc.multiply(weights, gain), (1, 0)))

    for rows, gain in [(300, 2), (400, 2), (400, 3.5)]:
        x = np.ones((rows, 4), np.float32)
        assert_identical(layer(x, gain), x @ np.asarray(weights).T * gain)
        assert re.findall(r"\n +(\w+) ->", repr(layer.configure(x, gain)))[0].startswith("gemm")
    assert weights.T is weights.T
    assert_identical(
        np.asarray(weights[1:, ::-1].reshape(-1)), np.asarray(weights)[1:, ::-1].ravel()
    )


def test_a_repeated_step_runs_once():
    kernel = check_against_steps(lambda x: pc.add(pc.erode(x), pc.erode(x)), photo())
    assert repr(kernel).count("erode") == 1


def test_a_long_chain_of_stencils_is_cut_into_stages():
    def diffused(x, count):
        for _ in range(count):
            x = pc.box_blur(x)
        return x

    kernel = pc.pipeline(diffused).configure(np.ones((1080, 1920), np.float32), 200)
    assert kernel._program.scratch_bytes < 2 << 20
    assert kernel._program.temporary_bytes < 17 << 20
    check_against_steps(diffused, np.tile(photo(), (2, 1)), 70)
    small = photo()[:40, :50]
    assert_identical(pc.pipeline(diffused)(small, 12_000), diffused(small, 12_000))


def test_a_signal_is_answered_between_passes():
    def diffused(x):
        for _ in range(2000):
            x = pc.box_blur(x)
        return x

    def interrupt(*_):
        pc.pipeline(edges)(photo())  # which needs working memory of its own
        raise KeyboardInterrupt

    kernel = pc.pipeline(diffused).configure(np.ones((1000, 1000), np.float32))
    kernel.out[...] = 0
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            kernel.run()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert not kernel.out.any()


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
    st.sampled_from(VIEWS[:4]).map(
        lambda index: lambda a, _: a[index] if len(a) > 99 < a.shape[1] else a
    ),
    st.just(lambda a, _: a.transpose(1, 0, *range(2, a.ndim))),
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
