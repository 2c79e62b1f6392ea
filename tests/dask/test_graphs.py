"""What `apply` does before anything is computed: its errors, its keys and its graph."""

import threading

import dask
import dask.array as da
import numpy as np
import pytest

import pycompute as pc
import pycompute.dask
from pycompute.dask import apply
from support.arrays import assert_identical
from support.chunks import computed, noise
from support.process import run_python

IMAGE = noise((20, 30))
LAZY = da.from_array(IMAGE, 10)


def never(block):
    raise AssertionError("a chunk was computed")


UNTOUCHABLE = LAZY.map_blocks(never, meta=IMAGE[:0, :0])


@pc.pipeline
def edges(gray, *, level=80):
    return pc.threshold(pc.magnitude(*pc.sobel(pc.gaussian_blur(gray))), level)


@pc.pipeline
def outlines(gray):
    return pc.dilate(pc.canny(gray, 50, 100))


def test_nothing_is_computed():
    assert apply(edges, UNTOUCHABLE, level=UNTOUCHABLE[0, 0].astype("int16")).shape == IMAGE.shape
    assert apply(pc.channel_combine, [UNTOUCHABLE] * 3).shape == (*IMAGE.shape, 3)
    assert apply(pc.mean_stddev, src=UNTOUCHABLE).mean.dtype == np.float64


@pytest.mark.parametrize(
    ("error", "message", "op", "args", "options"),
    [
        (TypeError, "src must be .* got dtype int64", pc.sobel, [UNTOUCHABLE.astype("i8")], {}),
        (TypeError, "src must be an array of", pc.sobel, [UNTOUCHABLE.astype(object)], {}),
        (ValueError, "do not broadcast", pc.add, [UNTOUCHABLE, UNTOUCHABLE.T], {}),
        (ValueError, "size must be 3, 5 or 7", pc.sobel, [UNTOUCHABLE], {"size": 4}),
        (TypeError, "sise", pc.sobel, [UNTOUCHABLE], {"sise": 3}),
        (TypeError, "positional", pc.sobel, [UNTOUCHABLE, UNTOUCHABLE], {}),
        (TypeError, "out cannot be given", pc.add, [UNTOUCHABLE, 1], {"out": IMAGE}),
        (ValueError, "^b .*compute_chunk_sizes", pc.add, [1, LAZY[LAZY[:, 0] > 9]], {}),
        (TypeError, "^b .*lazy Delayed", pc.add, [LAZY, dask.delayed(never)(1)], {}),
        (TypeError, "op must be .* got <ufunc 'add'>", np.add, [LAZY, 1], {}),
        (ValueError, "^canny, which outlines calls, cannot run", outlines, [LAZY], {}),
        (ValueError, "^integral cannot run", pc.integral, [LAZY.rechunk(-1)], {}),
    ],
)
def test_errors_are_raised_at_once(error, message, op, args, options):
    with pytest.raises(error, match=message):
        apply(op, *args, **options)
    assert isinstance(edges(IMAGE), np.ndarray)


def test_a_pipeline_may_validate_but_not_keep_traced_arrays():
    kept = []

    @pc.pipeline
    def hoarding(gray):
        kept.append(pc.convert(gray, edges.validate(pc.TensorInfo(gray.shape, "uint8")).dtype))
        return pc.add(kept[0], gray)

    assert_identical(computed(apply(hoarding, LAZY)), pc.add(IMAGE, IMAGE))
    with pytest.raises(TypeError, match="traced without values"):
        apply(hoarding, LAZY)


def test_a_mask_is_not_ignored():
    with pytest.raises(TypeError, match="mask would be ignored"):
        computed(apply(pc.box_blur, da.ma.masked_less(LAZY, 99)))


@pytest.mark.parametrize("op", [pc.mean_stddev, pc.box_blur, pc.bitwise_not])
def test_a_chunk_must_be_what_its_array_declares(op):
    def lying(change):
        return computed(apply(op, LAZY.map_blocks(change, meta=IMAGE[:0, :0])))

    assert_identical(lying(np.float64), computed(apply(op, LAZY)))
    with pytest.raises(TypeError, match="float64 values that do not fit uint8"):
        lying(lambda chunk: chunk * 1.5)
    with pytest.raises(ValueError, match="chunk of shape"):
        lying(lambda chunk: chunk[:1])
    with pytest.raises(ValueError, match="chunk of shape"):
        lying(lambda chunk: np.pad(chunk, 1))


def test_expression_arrays_go_in_and_come_out():
    code = """
        import dask, dask.array as da, numpy as np, pycompute as pc
        from pycompute.dask import apply
        image = np.arange(600, dtype=np.uint8).reshape(20, 30)
        lazy = (da.from_array(image, chunks=7) + np.uint8(1)).rechunk(10)
        soft = apply(pc.box_blur, lazy)
        assert type(soft) is type(lazy) is not dask.array.core.Array
        assert np.array_equal((soft + lazy).compute(), pc.box_blur(image + 1) + image + 1)
        counts = apply(pc.histogram, soft).compute()
        assert np.array_equal(counts, pc.histogram(pc.box_blur(image + 1)))
        import pytest
        with pytest.raises(ValueError, match="give a limit"):
            apply(pc.regions, soft)
        box = apply(pc.regions, soft, max_regions=1).box.compute()
        assert np.array_equal(box, pc.regions(pc.box_blur(image + 1)).box[:1])
    """
    run_python(code, DASK_ARRAY__QUERY_PLANNING="True")


def variants():
    def shifted(amount):
        return pc.pipeline(lambda x: pc.add(x, amount))

    numbers = [
        1,
        2,
        1.5,
        np.int16(1),
        IMAGE,
        IMAGE[::-1],
        IMAGE[:1, :1],
        pc.constant(IMAGE[1:2, :1]),
    ]
    return [
        *(apply(shifted(each), LAZY) for each in numbers),
        apply(pc.subtract, LAZY, 1),
        apply(pc.subtract, 1, LAZY),
        apply(pc.subtract, LAZY.rechunk(5), 1),
        apply(pc.subtract, LAZY, 1, overflow="wrap"),
        *apply(pc.sobel, LAZY),
        apply(pc.pipeline(lambda x: pc.sobel(x).gx), LAZY),
        apply(pc.pipeline(lambda x: pc.sobel(x).gy), LAZY),
        apply(pc.histogram, LAZY),
        apply(pc.histogram, LAZY, range=(0, 9)),
    ]


def test_keys_are_deterministic_and_distinct():
    with dask.config.set({"tokenize.ensure-deterministic": True}):
        first, second = variants(), variants()
    assert [set(each.dask) for each in first] == [set(each.dask) for each in second]
    assert len({each.name for each in first}) == len(first)
    assert_identical(computed(first), [computed(each) for each in second])


def test_arrays_in_memory_are_read_at_once():
    other, taps = IMAGE.copy(), np.ones((3, 3), np.int8)
    lazy = apply(pc.add, LAZY, other), apply(pc.filter2d, LAZY, taps, divisor=9)
    expected = pc.add(IMAGE, other), pc.filter2d(IMAGE, taps, divisor=9)
    other[...] = taps[...] = 0
    assert_identical(computed(lazy), expected)


def tasks_run(*arrays):
    keys = []
    with dask.callbacks.Callback(pretask=lambda key, *_: keys.append(key)):
        dask.compute(*arrays, scheduler="sync", optimize_graph=False)
    return keys


def test_results_share_their_work():
    assert sum(key[0].startswith("sobel-") for key in tasks_run(*apply(pc.sobel, LAZY))) == 6


def test_a_chunk_needs_only_its_neighbours():
    image = da.zeros((100, 100), dtype="uint8", chunks=10)
    keys = tasks_run(apply(edges, image).blocks[4, 4])
    assert sum(key[0] == image.name for key in keys) <= 9
    assert sum(key[0].startswith("edges-") for key in keys) == 1


@pytest.mark.parametrize(
    ("op", "chunks"),
    [
        (edges, (50, 50)),
        (pc.pipeline(lambda x: pc.gaussian_pyramid(x, 20)), (50, 50)),
        (pc.pipeline(lambda x: pc.box_blur(x, size=101)), (1, -1)),
        (pc.min_max_location, (50, 50)),
    ],
)
def test_the_graph_grows_with_the_chunks(op, chunks):
    image = da.zeros((400, 500), dtype="uint8", chunks=chunks)
    result = apply(op, image)
    graph = (result[-1] if isinstance(result, tuple) else result).dask
    assert sum(map(len, graph.get_all_dependencies().values())) < 110 * image.npartitions


def test_unrelated_results_do_not_multiply_their_chunks():
    both = pc.pipeline(lambda a, b: (pc.bitwise_not(a), pc.bitwise_not(b)))
    line = da.zeros(50, dtype="uint8", chunks=1)
    assert len(apply(both, line, line + 1)[0].dask) < 5 * 50


def test_a_pipeline_need_not_pickle_and_threads_may_share_it():
    lock = threading.Lock()

    @pc.pipeline
    def guarded(gray):
        with lock:
            return edges(gray)

    pc.set_num_threads(2)
    image = noise((1200, 1500))
    assert_identical(computed(apply(guarded, da.from_array(image, 600)), "threads"), edges(image))
    assert pc.get_num_threads() == 2


def test_only_apply_is_public():
    assert [name for name in dir(pycompute.dask) if not name.startswith("_")] == ["apply"]


def test_dask_is_optional():
    code = "import sys; sys.modules['dask'] = None; import pycompute; import pycompute.dask"
    assert "the extra 'dask'" in run_python(code, check=False)
