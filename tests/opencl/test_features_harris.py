"""A device lists the CPU's corners, however long the chains of choices are."""

import pytest

import pycompute as pc
from cases import Call
from cases.features_harris import checkerboard
from support.arrays import assert_identical
from support.device import to_device, to_host
from support.photo import photo

IMAGES = {
    "photo": photo()[150:250, 200:400],
    "ties": checkerboard((40, 150), 2),
    "empty": photo()[:0],
    "thin": photo()[:50, :2],
}


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize("distance", [0, 1.2, 2, 2.9, 10, 1e9])
def test_corners_are_the_cpus(name, distance):
    call = Call(IMAGES[name].copy(), quality=0, min_distance=distance, max_corners=6000)
    on_cpu = call(pc.harris_corners.configure)
    on_cpu.run()
    assert_identical(to_host(call(pc.harris_corners, to_device)), on_cpu.out)


def test_scores_of_a_long_block_are_the_cpus():
    src, options = photo()[:12].copy(), {"block": 30, "size": 7}
    result = to_host(pc.harris_score(to_device(src), **options))
    assert_identical(result, pc.harris_score(src, **options))
