"""Products and row reductions on a device, beyond the contract."""

import dataclasses
import itertools

import numpy as np
import pytest

import pycompute as pc
from pycompute._backends.opencl.families.dense import gemm as dense_gemm
from pycompute._backends.opencl.families.dense import tiles as dense_tiles
from pycompute._backends.opencl.runtime.device import device_of
from pycompute.cl import RowWiseReductionParameters
from support.arrays import assert_identical, fortran, padded
from support.device import on_device, queue, sample, to_device, to_host
from support.large_sums import check_large_sums

POLICIES = ("global_strided", "global_contiguous", "local")
gemm, gemv, reduce = map(on_device, (pc.gemm, pc.gemv, pc.reduce))


def whole_numbers(*shape, dtype=np.float32):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def result_of(kernel):
    kernel.run()
    return to_host(kernel.out)


@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    sample(itertools.product([np.copy, padded, fortran], [np.copy, fortran], ["f4", "f8"])),
)
def test_a_gpus_tiles_read_any_layout(left, right, dtype):
    a, b, c = (whole_numbers(*shape, dtype=dtype) for shape in [(132, 44), (44, 72), (132, 72)])
    out = to_device(right(c))
    kernel = pc.gemm.configure(to_device(left(a)), to_device(right(b)), out, beta=2, out=out)
    kernel.set_target("generic")
    np.testing.assert_array_equal(result_of(kernel), a @ b + 2 * c)


@pytest.mark.parametrize("dtype", sample(["f4", "f8"], paths=[]))
@pytest.mark.parametrize("tile", sample(dense_tiles.TILES), ids=str)
def test_every_tile_gives_the_same_bytes(tile, dtype):
    rng = np.random.default_rng(0)
    a, b = (to_device(rng.standard_normal(shape, dtype)) for shape in [(150, 36), (36, 140)])
    kernel = pc.gemm.configure(a, b)
    expected, binding = result_of(kernel), kernel._on_device
    binding.change(binding.settings._replace(choices=dict.fromkeys(binding.recipe().chosen, tile)))
    assert_identical(result_of(kernel), expected, tile)


@pytest.mark.parametrize(
    ("side", "tile"), sample([(128, dense_gemm.LONE_TILE), (256, dense_gemm.LARGE_TILE)])
)
def test_tiles_that_fill_the_device_sum_all_their_terms(side, tile, monkeypatch):
    monkeypatch.setattr(device_of(queue().context, queue()), "units", 2)
    a, b = whole_numbers(side, 516), whole_numbers(516, side)
    kernel = pc.gemm.configure(to_device(a), to_device(b))
    kernel.set_target("nvidia")
    recipe = kernel._on_device.recipe()
    assert len(recipe.launches) == 1
    assert tile in recipe.chosen.values()
    np.testing.assert_array_equal(result_of(kernel), a @ b)


@pytest.mark.parametrize("scale", sample([1, 1e-160, 1e-170, 1e153], quick=[], paths=[]))
def test_tensor_cores_give_the_bytes_of_plain_arithmetic(scale):
    """Small windows do without them. The scales give subnormals, signed zeros and overflows."""
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape) * scale for shape in [(700, 203), (203, 900)])
    a[3, 5], b[7, 9], a[11], b[:, 13] = np.inf, np.nan, -0.0, abs(b[:, 13])
    kernel = pc.gemm.configure(to_device(a), to_device(b))
    expected = result_of(kernel)
    kernel.run(kernel.window()[:16, :16])
    assert_identical(to_host(kernel.out), expected)
    kernel.set_target("generic")
    assert_identical(result_of(kernel), expected)


@pytest.mark.parametrize("layout", sample([np.copy, fortran]))
def test_large_unaligned_factors_are_copied(layout, monkeypatch):
    monkeypatch.setattr(dense_gemm, "LEAST_COPIED_SIDE", 32)
    a, b = whole_numbers(2, 131, 45), whole_numbers(45, 70)
    kernel = pc.gemm.configure(to_device(a), to_device(layout(b)))
    kernel.set_target("generic")
    assert kernel._on_device.recipe().scratch_bytes > a.nbytes + b.nbytes
    np.testing.assert_array_equal(result_of(kernel), a @ b)


def test_few_results_with_many_terms_are_summed_in_parts():
    a, b, c = whole_numbers(2, 5, 3001), whole_numbers(3001, 7), whole_numbers(7)
    np.testing.assert_array_equal(gemm(a, b, c, alpha=2, beta=-1), 2 * a @ b - c)


@pytest.mark.parametrize("order", [3, 50])
def test_no_terms_leave_the_addend_and_beta_0_does_not_read_it(order):
    c = whole_numbers(order, order)
    np.testing.assert_array_equal(gemm(c[:, :0], c[:0], c, beta=2), 2 * c)
    np.testing.assert_array_equal(gemv(c[:, :0], c[0, :0], c[0], beta=2), 2 * c[0])
    np.testing.assert_array_equal(gemm(c, c, c * np.nan, beta=0), c @ c)
    np.testing.assert_array_equal(gemv(c, c[0], c[0] * np.nan, beta=0), c @ c[0])


SHAPES = [(4, 3, 8, 2), (2, 1, 32, 100), (1, 8, 4, 1), (8, 5, 1, 3), (16, 2, 2, 7), (4, 3, 64, 2)]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("shape", sample(SHAPES, paths=[]), ids=str)
@pytest.mark.parametrize("call", sample(range(7), quick=[0, 6]))
def test_any_parameters_give_the_right_result(call, shape, policy):
    parameters = RowWiseReductionParameters(*shape, policy)
    a, x = whole_numbers(37, 1203), whole_numbers(1203)
    aligned = a[:, :1200].astype(np.float64)
    calls = [
        (pc.gemv, (a, x), a @ x),
        (pc.gemv, (fortran(a), x), a @ x),
        (pc.gemv, (a[:, :1200].copy(), x[:1200]), aligned @ x[:1200]),
        (pc.reduce, (aligned, "sum_squares"), (aligned**2).sum(1)),
        (pc.reduce, (a - 9, "max"), a.max(1) - 9),
        (pc.reduce, (fortran(a), "argmin"), a.argmin(1)),
        (pc.reduce, (a, "argmax"), a.argmax(1)),
    ]
    operation, args, expected = calls[call]
    kernel = operation.configure(*(to_device(v) if np.ndim(v) else v for v in args))
    kernel.set_parameters(parameters)
    assert kernel.parameters() == parameters
    np.testing.assert_array_equal(result_of(kernel), expected)


def test_each_parameter_changes_the_kernel_or_its_launch():
    kernel = pc.reduce.configure(to_device(whole_numbers(37, 100)), "sum")
    default, first = kernel.parameters(), RowWiseReductionParameters(2, 2, 4, 3, POLICIES[0])
    changes = {"simd_width": 4, "local_size_0": 4, "local_size_1": 2, "num_groups_0": 5}
    seen = set()
    for name, value in [*changes.items(), *(("fetch_policy", each) for each in POLICIES)]:
        kernel.set_parameters(dataclasses.replace(first, **{name: value}))
        (launch,) = kernel._on_device.recipe().launches
        seen.add((kernel.kernel().program.source, launch.size, launch.group))
    assert len(seen) == len(changes) + len(POLICIES)
    kernel.set_parameters(None)
    assert kernel.parameters() == default


@pytest.mark.parametrize("shape", [(9, 20), (0, 20), (9, 0), (100, 3, 3)], ids=str)
def test_sizes_above_a_limit_are_refused(shape, monkeypatch):
    kernel = pc.gemv.configure(*(to_device(whole_numbers(*s)) for s in (shape, shape[-1:])))
    default, most = kernel.parameters(), queue().device.max_work_group_size
    with pytest.raises(ValueError, match=f"work-group limit of {most}"):
        kernel.set_parameters(RowWiseReductionParameters(1, most, 2, 1, POLICIES[0]))
    monkeypatch.setattr(kernel._on_device.device, "local_bytes", 1024)
    with pytest.raises(ValueError, match="local memory limit of 1024"):
        kernel.set_parameters(RowWiseReductionParameters(16, 4, 8, 1, "local"))
    monkeypatch.setattr(kernel._on_device.device, "max_items", (4, 4, 4))
    with pytest.raises(ValueError, match="work-item limit of 4"):
        kernel.set_parameters(RowWiseReductionParameters(1, 1, 8, 1, POLICIES[0]))
    assert kernel.parameters() == default


def test_long_sums_keep_their_accuracy():
    assert reduce(np.ones((20_000_000, 2), np.float32), "mean", axis=0).tolist() == [1, 1]
    tenths = np.full(5_000_000, 0.1, np.float32)
    np.testing.assert_allclose(reduce(tenths, "mean"), tenths[0], rtol=2e-6)


@pytest.mark.parametrize("op", ["min", "max", "argmin", "argmax"])
@pytest.mark.parametrize("length", [70, 300_000])
def test_extremes_find_the_first_nan_or_tie(op, length):
    x = whole_numbers(5, length)
    x[0, [length // 2, -1]], x[1], x[2], x[3, -2:] = np.nan, np.inf, -np.inf, (9, -9)
    np.testing.assert_array_equal(reduce(x, op), getattr(x, op)(1))


def test_an_empty_axis_has_the_sum_0_and_the_mean_nan():
    x = np.empty((3, 0), np.float32)
    np.testing.assert_array_equal([reduce(x, "sum"), reduce(x, "mean")], [[0] * 3, [np.nan] * 3])


@pytest.mark.parametrize(("dtype", "length"), [(np.float32, 70_001), (np.float64, 21)])
def test_sums_and_means_do_not_overflow_on_the_way(dtype, length):
    check_large_sums(on_device(pc.reduce), dtype, length)
