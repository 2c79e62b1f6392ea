"""A batch may be cut between its images, and inside them as far as the operation allows."""

import dask.array as da
import pytest

import pycompute as pc
from pycompute.dask import apply
from support.batches import CALLS, batch_of, same_results
from support.chunks import computed


@pytest.mark.parametrize("name", CALLS)
def test_chunks_give_the_result_of_one_machine(name):
    call, channels = CALLS[name]
    batch = batch_of(5, channels)
    chunked = da.from_array(batch, (2, 9, 12, 2))
    same_results(computed(apply(pc.pipeline(call), chunked)), call(batch))
