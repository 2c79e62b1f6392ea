import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pycompute as pc
from cases.nn_linear import deconv2d


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("rows", "outputs"), [(1, 70), (3, 70), (60, 1), (60, 3), (60, 70)])
def test_the_activation_is_applied_once_after_a_long_sum(rows, outputs, order):
    arrays = normal(rows, 4200), pc.constant(normal(outputs, 4200)), normal(outputs)
    plain, out = (np.empty((rows, outputs), np.float32, order) for _ in range(2))
    pc.fully_connected(*arrays, out=plain)
    pc.fully_connected(*arrays, activation="square", out=out)
    assert_array_equal(out, plain**2)


def test_empty_sums_leave_the_bias():
    bias, x = normal(5), normal(2, 4, 4, 0)
    assert (pc.fully_connected(x, normal(5, 0), bias, activation="abs") == abs(bias)).all()
    assert (pc.deconv2d(x, normal(5, 3, 3, 0), bias, stride=2) == bias).all()
    own = normal(2, 2, 5)
    assert (pc.locally_connected(x, normal(2, 2, 5, 3, 3, 0), own) == own).all()


def test_empty_batches():
    for_x, *others = pc.fully_connected_gradient(normal(0, 5), normal(0, 3), normal(5, 3))
    assert for_x.shape == (0, 3)
    assert not any(each.any() for each in others)
    assert pc.deconv2d(normal(0, 2, 2, 3), normal(5, 3, 3, 3)).shape == (0, 4, 4, 5)
    assert pc.locally_connected(normal(0, 3, 3, 3), normal(1, 1, 5, 3, 3, 3)).shape == (0, 1, 1, 5)


def test_deconv2d_is_the_adjoint_of_conv2d():
    x, weights, options = normal(2, 41, 40, 6), normal(7, 3, 4, 6), {"stride": 2, "padding": 1}
    y = pc.conv2d(x, weights, **options)
    back = pc.deconv2d(y, weights.transpose(3, 1, 2, 0), **options)
    assert_allclose(np.vdot(back, x.astype(float)), np.vdot(y, y.astype(float)), rtol=1e-5)


@pytest.mark.parametrize(("stride", "padding"), [(2, 1), (2, (0, 3, 2, 0)), (3, 2)])
def test_deconv2d_by_winograd_in_windows_and_beside_a_nan(isa, stride, padding):
    x, weights = normal(2, 8, 11, 19), normal(37, 2 * stride, 2 * stride, 19)
    x[1, 2, 3, 4] = np.nan
    options = {"stride": stride, "padding": padding, "output_padding": (1, 0)}
    expected = deconv2d(x, weights, normal(37), **options)
    kernel = pc.deconv2d.configure(x, weights, normal(37), **options)
    for window in kernel.window().split(5):
        kernel.run(window)
    assert_allclose(kernel.out, expected, atol=2e-6 * np.nanmax(abs(expected)))


def test_local_filters_may_be_a_crop():
    x, weights = normal(100, 4, 4, 9), normal(3, 2, 6, 3, 3, 9)[:, :, ::2, :2]
    kernel = pc.locally_connected.configure(x, weights)
    kernel.run()
    assert_array_equal(kernel.out, pc.locally_connected(x, pc.constant(weights)))


@pytest.mark.parametrize(
    ("operation", "shapes", "options", "message"),
    [
        (pc.fully_connected, [(2, 3), (3, 4)], {}, r"\(2, 3\).*\(3, 4\).*\(out, in\)"),
        (pc.fully_connected, [(2, 3), (4, 3), (3,)], {}, r"bias must have shape \(4,\)"),
        (pc.fully_connected, [(2, 2, 3), (3, 4, 3)], {}, "do not broadcast"),
        (pc.fully_connected_gradient, [(2, 5), (2, 3), (4, 3)], {}, r"gradient .* \(2, 4\)"),
        (pc.fully_connected_gradient, [(2, 4), (2, 3), (2, 4, 3)], {}, "batch axes"),
        (pc.deconv2d, [(1, 3, 8, 8), (3, 4, 2, 2)], {}, r"\(1, 3, 8, 8\).*channels last"),
        (pc.deconv2d, [(1, 2, 2, 3), (4, 2, 2, 3)], {"padding": 2}, "no pixels"),
        (pc.deconv2d, [(1, 2, 2, 3), (4, 2, 2, 3)], {"output_padding": 1}, "less than the stride"),
        (pc.locally_connected, [(1, 4, 4, 3), (5, 3, 3, 3)], {}, r"\(oh, ow, out, kh, kw, C\)"),
        (pc.locally_connected, [(1, 4, 4, 3), (4, 4, 5, 3, 3, 3)], {}, r"\(oh, ow\) = \(2, 2\)"),
    ],
)
def test_wrong_shapes_are_named(operation, shapes, options, message):
    with pytest.raises(ValueError, match=message):
        operation(*(normal(*shape) for shape in shapes), **options)
