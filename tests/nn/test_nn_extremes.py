import pytest

from support.nn_extremes import CHECKS


@pytest.mark.parametrize("check", CHECKS)
def test_extreme_values(isa, check):
    check(lambda operation: operation)
