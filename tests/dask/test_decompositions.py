"""`eigh` and `svd` cut only the batch."""

import dask.array as da
import numpy as np
import pytest

import pycompute as pc
from support.chunks import check


@pytest.mark.parametrize(
    ("operation", "shape"),
    [(pc.eigh, (3, 3)), (pc.svd, (14, 14)), (pc.svd, (5, 3)), (pc.svd, (3, 5))],
)
def test_the_batch_keeps_its_chunks(operation, shape):
    a = np.random.default_rng(0).standard_normal((48, *shape))
    for result in check(operation, da.from_array(a, (16, 2, 2))):
        assert result.chunks[0] == (16, 16, 16)
