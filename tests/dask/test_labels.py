"""`label` and `regions` across the borders of chunks."""

import dask
import dask.array as da
import numpy as np
import pytest

import pycompute as pc
from pycompute.dask import apply
from support.arrays import arrays_in, assert_identical
from support.chunks import check, computed, noise, unevenly
from support.masks import hard_masks

MASKS = hard_masks(23, 31)


def check_all_regions(*args, **options):
    lazy = apply(pc.regions, *args, **options)
    args, options = computed((args, options))
    (found,) = dask.compute(tuple(lazy), scheduler="sync")
    assert_identical(tuple(map(np.asarray, found)), tuple(pc.regions(*args, **options)))


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("name", MASKS)
def test_hard_masks_in_uneven_chunks(name, connectivity):
    rng, mask = np.random.default_rng(len(name) + connectivity), MASKS[name][:23, :31]
    check(pc.label, da.from_array(mask, ((7, 1, 15), (1, 9, 0, 21))), connectivity=connectivity)
    images = unevenly(mask, rng), unevenly(noise(mask.shape, "int16") - 99, rng)
    check_all_regions(*images, connectivity=connectivity)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("chunks", [1, (1, -1), (-1, 1), -1], ids=str)
def test_the_thinnest_chunks(chunks, connectivity):
    mask = da.from_array(noise((6, 7)) > 120, chunks)
    check(pc.label, mask, connectivity=connectivity)
    check_all_regions(mask, connectivity=connectivity)


def test_arguments_come_in_any_order_and_from_memory():
    mask, intensity = noise((9, 12)) > 150, da.from_array(noise((9, 12, 1), seed=1), 5)
    check_all_regions(intensity=intensity, mask=mask)
    check_all_regions(intensity, intensity)


@pytest.mark.parametrize("shape", [(9, 12), (0, 5)], ids=str)
@pytest.mark.parametrize("rows", [1, 40])
def test_a_limit_gives_a_kernels_rows(shape, rows):
    mask, intensity = noise(shape) > 180, noise(shape)
    kernel = pc.regions.configure(mask, intensity, max_regions=rows)
    kernel.run()
    lazy = apply(pc.regions, da.from_array(mask, 5), intensity, max_regions=rows)
    assert_identical(computed(lazy), kernel.out)


@pytest.mark.parametrize("shape", [(0, 5), (5, 0, 1), (0, 4, 4, 1), (3, 6, 7, 1)], ids=str)
def test_empty_masks_and_batches(shape):
    mask = da.from_array(noise(shape) > 150, 2)
    check(pc.label, mask)
    if len(shape) < 4:
        check_all_regions(mask)


def test_both_are_steps_of_a_pipeline():
    @pc.pipeline
    def survey(gray):
        mask = pc.box_blur(gray) > 135
        labels, count = pc.label(mask)
        return labels % (count - 2), pc.regions(mask, gray, max_regions=3).mean * 2

    check(survey, da.from_array(noise((20, 30)), 11))


def test_float_means_keep_infinities_and_nan():
    mask = np.indices((4, 6))[1] % 2 == 0
    intensity = np.full(mask.shape, 0.1)
    intensity[0, 0] = intensity[0, 2] = np.inf
    intensity[3, 2] = -np.inf
    mean = apply(pc.regions, da.from_array(mask, 2), intensity).mean.compute(scheduler="sync")
    np.testing.assert_allclose(mean, [np.inf, np.nan, 0.1], 1e-15)


def test_a_mask_may_have_more_pixels_than_one_call_takes():
    mask = da.zeros((2**16, 2**16), dtype=bool, chunks=2**14)
    assert apply(pc.label, mask).labels.shape == mask.shape
    assert apply(pc.regions, mask).total.shape == ()


def test_no_chunk_waits_for_the_seams():
    held = []

    def count_chunks(key, result, graph, state, worker):
        values = arrays_in(list(state["cache"].values()))
        held.append(sum(each.shape == (20, 20) for each in values))

    mask = da.random.default_rng(0).random((120, 120), chunks=20) > 0.5
    with dask.callbacks.Callback(posttask=count_chunks):
        apply(pc.label, mask).labels.max().compute(scheduler="sync", optimize_graph=False)
    assert 0 < max(held) <= 4
