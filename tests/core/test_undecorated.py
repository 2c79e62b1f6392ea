"""Deleting `@pc.pipeline` never changes the answer."""

import collections
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.ndimage

import pycompute as pc
from support.arrays import arrays_in, assert_identical
from support.photo import photo
from support.process import run_python

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


@program
def branches_on_a_value(x):
    soft = pc.box_blur(x)
    return pc.erode(soft) if pc.mean_stddev(soft).mean > 10 else soft


@program
def uses_computed_numbers(x):
    mean, stddev = pc.mean_stddev(x)
    scaled = pc.convert(x, "float32", scale=1 / stddev, offset=-mean / stddev)
    return scaled, pc.threshold(x, mean), pc.multiply(x, x, scale=stddev), pc.add(x, mean)


@program
def mixes_in_numpy(x):
    y = pc.gaussian_blur(x) // 2 + 1
    z = np.where(y > 50, pc.dilate(y), y).astype(np.float32)
    return pc.box_blur(z), float(z.sum()), z[z > 99][:5], np.fft.rfft(z[0]), z.tolist()[0][:3]


@program
def hands_arrays_to_a_library(x):
    return pc.add(scipy.ndimage.median_filter(pc.erode(x), 3), x)


@program
def writes_an_argument_that_a_step_has_read(x):
    before = pc.add(x, 1)
    x[10:20] = 0
    x += 3
    return before, pc.add(x, 1)


@program
def writes_a_result_that_a_step_has_read(x):
    y = pc.dilate(x)
    part, earlier = y[5:, ::2], pc.bitwise_not(y)
    part[...] = 7
    return earlier, y, pc.bitwise_not(y)


@program
def gives_out_to_a_step(x):
    before = pc.erode(x)
    same = pc.add(x, 5, out=x)
    return before, same is x, pc.add(x, before, out=np.empty_like(x))


@program
def reuses_a_small_array(x):
    matrix, frames = np.eye(2, 3), []
    for shift in range(3):
        matrix[0, 2] = shift
        frames.append(pc.warp_affine(x, matrix, x.shape))
    return frames


@program
def reuses_a_large_array(x):
    buffer, total = np.zeros(x.shape, np.uint8), x
    for value in range(3):
        buffer[...] = value
        total = pc.add(total, buffer)
    return total


@program
def writes_through_an_escaped_array(x):
    y = pc.add(x, 1)
    plain, flat, memory = np.asarray(y)[1:], x.flat, memoryview(x)
    first, second = pc.add(y, 1), pc.add(x, 1)
    plain[...], flat[:9], memory[2, 3] = 0, 0, 1
    return first, second, y


@program
def returns_views(x):
    y = pc.box_blur(x)
    return x, x[3:, ::-1], x.T, y, y[2], y.reshape(-1)[::7], y.T[None], y[4:4], y[1, 2]


@program
def returns_anything(x):
    return {"soft": [pc.box_blur(x)], "name": "a", "none": None, "count": len(x)}


@program
def follows_a_list(x):
    corners = pc.harris_corners(x, max_corners=500)
    flow = pc.optical_flow(x, pc.dilate(x), corners.points)
    return len(corners.points), flow, pc.fast_corners(x, 30).points


@program
def draws_at_random(x):
    rng = np.random.default_rng(1)
    for _ in range(3):
        x = pc.gaussian_blur(pc.multiply(x, rng.uniform(0.5, 2)), sigma=rng.uniform(0.2, 2))
    return x


@program
def asks_what_it_has(x):
    y = pc.erode(x)
    facts = isinstance(y, np.ndarray), y.shape, y.dtype, y.ndim, y.size, y.nbytes, np.shape(y)
    return facts, y.strides, str(y[:2, :2]), [row.max() for row in y[:3]]


@program
def copies_and_pickles(x):
    y = pc.erode(x)
    return copy.copy(y), copy.deepcopy(y), pickle.loads(pickle.dumps(y)), np.asarray(pc.constant(y))


@program
def runs_a_kernel(x):
    y = pc.add(x, 1)
    pc.bitwise_not.configure(x, out=x).run()
    return y, pc.add(x, 1)


@program
def uses_other_threads(x):
    y = pc.box_blur(x)
    with ThreadPoolExecutor(3) as threads:
        return list(threads.map(pc.dilate, [y[:50], y[50:], pc.erode(y)]))


@program
def updates_a_sparse_matrix(x):
    a = pc.SparseMatrix(np.float32([1, 2]), [0, 1], [0, 1, 2], (2, 2))
    first = pc.spmm(a, pc.convert(x[:2], "float32"))
    a.update_values([3, 4])
    return first, a @ first


def plain(value):
    """Arrays become their descriptions, and must be real ones."""
    if isinstance(value, np.ndarray):
        assert type(value) is np.ndarray
        return value.dtype, value.shape, value.tobytes(), value.flags.writeable
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return (type(value), [*map(plain, value)]) if isinstance(value, list | tuple) else value


def sharing(arrays):
    return [[a is b, np.shares_memory(a, b)] for a in arrays for b in arrays]


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_a_pipeline_does_what_its_function_does(function):
    decorated = pc.pipeline(function)
    for size in (np.s_[:], np.s_[:], np.s_[:60, :70]):
        ours, theirs = photo()[size], photo()[size]
        result, expected = decorated(ours), function(theirs)
        assert plain((result, ours)) == plain((expected, theirs))
        assert sharing(arrays_in((result, ours))) == sharing(arrays_in((expected, theirs)))


def test_outer_variables_are_read_at_every_call():
    level, background = 10, photo()

    @pc.pipeline
    def changed(frame):
        return pc.threshold(pc.absdiff(frame, background), level)

    for level, background in [(10, photo()), (100, photo()[::-1]), (0.5, photo()[:, ::-1])]:
        assert_identical(changed(photo()), pc.threshold(pc.absdiff(photo(), background), level))


class Trail:
    def __init__(self):
        self.weight, self.last, self.history = 0.5, None, collections.deque()

    def plain(self, frame):
        last = frame if self.last is None else self.last
        self.last = pc.blend(pc.erode(frame), last, self.weight)
        self.weight /= 2
        self.history.append(self.last)
        return self.last

    decorated = pc.pipeline(plain)


@pytest.mark.parametrize("out", [None, np.empty_like(photo())], ids=["allocated", "given"])
def test_a_method_may_keep_its_results(out):
    ours, theirs = Trail(), Trail()
    for shift in range(4):
        frame = np.roll(photo(), shift)
        assert_identical(ours.decorated(frame, out=out), theirs.plain(frame))
    for kept, expected in zip(ours.history, theirs.history, strict=True):
        assert_identical(np.asarray(kept + 1), expected + 1)
    assert ours.decorated.validate(pc.TensorInfo(frame.shape, "uint8")).shape == frame.shape


def test_two_arguments_may_be_one_array():
    def overwriting(a, b):
        before = pc.add(a, 1)
        b[...] = 0
        return before

    x = photo()
    assert_identical(pc.pipeline(overwriting)(x, x[::-1]), pc.add(photo(), 1))


def test_a_write_behind_an_arguments_back_is_an_error():
    code = """
        import numpy as np, pytest, pycompute as pc
        whole = np.ones((99, 99), np.uint8)
        @pc.pipeline
        def sneaky(x):
            y = pc.add(x, 1)
            whole[7] = 0
            return y
        for given in (whole, whole[5:]):
            with pytest.raises(ValueError, match="read-only"):
                sneaky(given)
            assert whole.flags.writeable and given.flags.writeable
    """
    run_python(code)  # which has no other threads, that might have a right to the base


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("small_steps", [0, 600])  # after so many, views are plain arrays
def test_a_shuffle_loses_no_rows(small_steps):
    def shuffled(x, given):
        for _ in range(small_steps):
            x[0] + 1
        y = x + 1
        np.random.default_rng(0).shuffle(given(y))
        y[0], y[1] = y[1], y[0]
        return y

    x = np.arange(20_000).reshape(200, 100)
    assert_identical(pc.pipeline(shuffled)(x, np.asarray), shuffled(x, np.asarray))
    for whole in x, x[:100]:
        with pytest.raises(TypeError, match=r"shuffle.*np\.asarray"):
            pc.pipeline(shuffled)(whole, lambda y: y)


def test_an_error_leaves_what_was_stored_usable():
    kept = []

    @pc.pipeline
    def failing(x):
        kept.append(pc.erode(x))
        return pc.add(x, x[1:])

    with pytest.raises(ValueError, match="broadcast"):
        failing(photo())
    assert_identical(np.asarray(kept[0]), pc.erode(photo()))


@pc.pipeline
def brighter(x, *, amount=1):
    return pc.add(x, amount)


def test_it_pickles_wherever_the_function_does():
    assert pickle.loads(pickle.dumps(brighter)) is brighter
    assert_identical(pickle.loads(pickle.dumps(Trail().decorated))(photo()), Trail().plain(photo()))
    code = """
        import pickle, sys, pycompute as pc
        @pc.pipeline
        def darker(x, *, amount=2): return pc.subtract(x, amount)
        assert pickle.loads(pickle.dumps(darker)) is darker
    """
    run_python(code)


def test_a_number_can_be_bound_though_it_was_not_given():
    kernel = brighter.configure(photo())
    for amount in (5, 2.5, np.array(7)):
        kernel.bind(amount=amount)
        kernel.run()
        assert_identical(kernel.out, pc.add(photo(), amount))
    amount[...] = 9
    kernel.run()
    assert_identical(kernel.out, pc.add(photo(), 9))
