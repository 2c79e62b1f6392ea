"""Pooling, beside the formulas of the specification. ONNX's evaluator departs from those."""

import itertools
import math

import numpy as np
import pytest

from pycompute.onnx import load
from support.models import model, node
from support.one_operator import floats, run

FOLDS = {"MaxPool": np.max, "AveragePool": np.mean, "LpPool": np.linalg.norm}


def windows(length, size, stride, dilation, padding, ceil_mode):
    """The pixels of each. `padding` is a pair or an `auto_pad`."""
    reach = (size - 1) * dilation + 1
    if isinstance(padding, str):
        count = math.ceil(length / stride)
        total = max((count - 1) * stride + reach - length, 0)
        before = total // 2 if padding == "SAME_UPPER" else total - total // 2
    else:
        rounded, before = math.ceil if ceil_mode else math.floor, padding[0]
        count = rounded((length + sum(padding) - reach) / stride) + 1
    starts = range(-before, length, stride)[: max(count, 0)]
    return [[at for at in range(s, s + reach, dilation) if 0 <= at < length] for s in starts]


@pytest.mark.parametrize("operator", FOLDS)
def test_windows_lie_where_the_specification_says(operator):
    paddings = [(0, 0), (1, 1), (0, 1), (1, 0), "SAME_UPPER", "SAME_LOWER"]
    cases = list(itertools.product([1, 2, 5, 6], [2, 3], [1, 2, 4], [1, 2], paddings, [0, 1]))
    for at in np.random.default_rng(len(operator)).choice(len(cases), 90, replace=False):
        length, size, stride, dilation, padding, ceil_mode = cases[at]
        x, places = floats(1, 2, length), windows(*cases[at])
        options = {"kernel_shape": [size], "strides": [stride], "dilations": [dilation]}
        options |= {"auto_pad" if isinstance(padding, str) else "pads": padding}
        if not places:
            with pytest.raises(ValueError, match=f"does not fit a length of {length}"):
                run(operator, x, ceil_mode=ceil_mode, **options)
        elif all(places):
            (got,) = run(operator, x, ceil_mode=ceil_mode, **options)
            expected = np.stack([FOLDS[operator](x[..., each], axis=2) for each in places], 2)
            np.testing.assert_allclose(got, expected, atol=1e-6, strict=True, err_msg=str(options))


def test_the_first_of_equal_maxima_gives_the_index():
    feed = {"x": np.float32([[[[1, 2, 2], [2, 0, 2]], [[-np.inf] * 3] * 2]])}
    pool = node("y i = MaxPool x", kernel_shape=(2, 2), pads=(0, 1, 0, 0))
    maxima, indices = load(model([pool], feed, "y i")).run(None, feed)
    assert maxima.ravel().tolist() == [2, 2, 2, *[-np.inf] * 3]
    assert indices.ravel().tolist() == [3, 1, 1, 6, 6, 7]


def test_a_mean_does_not_count_what_hangs_over_the_end():
    pool = node(
        "y = AveragePool x", kernel_shape=[3], strides=[2], ceil_mode=1, count_include_pad=1
    )
    feed = {"x": np.ones((1, 2, 6), np.float32)}
    assert (load(model([pool], feed))(**feed) == 1).all()
