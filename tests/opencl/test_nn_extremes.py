import pytest

from support.device import on_device
from support.nn_extremes import CHECKS


@pytest.mark.parametrize("check", CHECKS)
def test_extreme_values(check):
    check(on_device)
