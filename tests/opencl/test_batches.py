"""A batch on a device gives what it gives on the host."""

import pytest

from support.batches import CALLS, batch_of, same_results
from support.device import on_device, sample


@pytest.mark.parametrize(
    "name", sample(CALLS, paths=["gaussian_blur", "histogram", "resize", "label"])
)
def test_each_image_is_done_as_if_alone(name):
    call, channels = CALLS[name]
    batch = batch_of(3, channels)
    ours = on_device(call)(batch)
    same_results(ours, call(batch))
