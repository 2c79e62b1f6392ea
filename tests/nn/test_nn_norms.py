"""Activations, normalisations and their gradients, beyond the contract."""

import numpy as np
import pytest

import pycompute as pc
from cases import nn_norms as reference
from support.activations import UNIT, all_sizes, check_the_bound, normal
from support.arrays import assert_identical

each_function = pytest.mark.parametrize("name", reference.FUNCTIONS)
INF, NAN = np.inf, np.nan


def floats(*values):
    return np.array(values, np.float32)


@each_function
def test_the_error_bound_holds_over_the_whole_range(isa, name):
    check_the_bound(pc.activation, name)


@each_function
def test_infinities_give_the_limits_and_nan_stays(isa, name):
    limits = reference.activation([-1e100, 1e100, NAN], name)
    limits = np.where(abs(limits) > 1e40, np.copysign(INF, limits), limits)
    np.testing.assert_array_equal(pc.activation(floats(-INF, INF, NAN), name), limits)


@each_function
def test_slopes(isa, name):
    x = all_sizes(2_000_003)
    x = x[abs(x) < 1e38]
    got = pc.activation_gradient(np.ones_like(x), x, name).x
    np.testing.assert_allclose(
        got, reference.activation_gradient(1, x, name)[0], 4 * UNIT, 4 * UNIT
    )
    assert np.isnan(pc.activation_gradient(floats(1), floats(NAN), name)).all()


@pytest.mark.parametrize("beta", [-0.9, 0, 0.3, 0.75])
def test_powers_over_the_whole_range(isa, beta):
    x = floats(*2.0 ** np.arange(-70, 64)).reshape(1, 1, 1, -1)
    x = x[..., : 100 if beta < 0 else None].copy()
    options = {"size": 1, "alpha": 1, "bias": 0, "beta": beta}
    wanted = reference.local_response_norm(x, **options)
    np.testing.assert_allclose(pc.local_response_norm(x, **options), wanted, 2e-5, 1e-44)


def test_exponentials_far_from_zero(isa):
    assert 0 <= pc.activation(floats(-110), "sigmoid") < 1e-37
    assert pc.activation(floats(50), "tanh") == 1
    assert pc.softmax(floats(1000, 1000, -INF)).tolist() == [0.5, 0.5, 0]


@pytest.mark.parametrize("length", [3, 16, 48, 49, 131])
def test_softmax_of_extremes(isa, length):
    x = np.full((4 + length, length), -INF, np.float32)
    x[0, :2], x[1, 0], x[2, -1], x[4:] = 1000, INF, -3e38, np.where(np.eye(length), NAN, 0)
    wanted = np.full_like(x, NAN)
    wanted[[0, 2]] = 0
    wanted[0, :2], wanted[2, -1] = 0.5, 1
    np.testing.assert_array_equal(pc.softmax(x), wanted)
    np.testing.assert_array_equal(pc.softmax(-x.T, axis=0, beta=-1), wanted.T)


@pytest.mark.parametrize("shape", [(5,), (11, 21), (3, 77)], ids=str)
def test_in_place(isa, shape):
    ones = np.ones(shape[-1], np.float32)
    for operation, args, options in [
        (pc.activation, ["gelu"], {}),
        (pc.activation, [pc.Activation("leaky_relu", ones / 2)], {}),
        (pc.batch_norm, [ones, ones], {"activation": pc.Activation("leaky_relu", ones / 2)}),
        (pc.batch_norm, [ones, 2 * ones], {"activation": "tanh"}),
        *((each, [], {"axis": axis}) for each in (pc.softmax, pc.l2_normalize) for axis in (0, -1)),
    ]:
        x = normal(*shape)
        wanted = operation(x, *args, **options)
        assert_identical(operation(x, *args, **options, out=x), wanted)


@each_function
def test_a_fused_activation_gives_the_gradients_of_two_steps(isa, name):
    x, gradient = normal(2, 70, 11)
    numbers = x.mean(0), x.var(0), normal(11), normal(11) + 9 * (name == "sqrt")
    inner = pc.activation_gradient(gradient, pc.batch_norm(x, *numbers), name).x
    fused = pc.batch_norm_gradient(gradient, x, *numbers, activation=name)
    assert_identical(fused, pc.batch_norm_gradient(inner, x, *numbers[:3]))


def test_every_layer_takes_a_slope_for_each_channel():
    x, slopes = normal(1, 6, 6, 5), normal(5)
    for layer, args, options in [
        (pc.conv2d, [normal(5, 3, 3, 5)], {}),
        (pc.conv2d, [normal(5, 3, 3, 1)], {"groups": 5}),
        (pc.depthwise_conv2d, [normal(3, 3, 5)], {}),
        (pc.fully_connected, [normal(5, 5)], {}),
        (pc.batch_norm, [normal(5), abs(normal(5))], {}),
    ]:
        plain = layer(x, *args, **options)
        kernel = layer.configure(
            x, *args, **options, activation=pc.Activation("leaky_relu", slopes)
        )
        slopes *= 2  # they are read at each run
        kernel.run()
        assert_identical(kernel.out, np.where(plain < 0, plain * slopes, plain))


def test_long_sums_do_not_drift():
    x = np.full((1_000_000, 1), 0.1, np.float32)
    np.testing.assert_allclose(pc.l2_normalize(x, axis=0)[0], 1e-3, 1e-6)
    np.testing.assert_allclose(pc.l2_normalize(x[:, 0])[0], 1e-3, 1e-6)
    np.testing.assert_allclose(pc.activation_gradient(x, x, "relu").bias, 1e5, 2e-6)


@pytest.mark.parametrize("shape", [(0, 2, 2, 3), (2, 0, 2, 3), (2, 2, 2, 0)], ids=str)
def test_empty_arrays(shape):
    x, ones = np.empty(shape, np.float32), np.ones(shape[-1], np.float32)
    results = [pc.softmax(x), pc.l2_normalize(x, axis=1), pc.softmax_gradient(x, x)]
    results += [pc.activation(x, "elu"), pc.batch_norm(x, ones, ones), pc.local_response_norm(x)]
    assert {each.shape for each in results} == {shape}
    sums = pc.activation_gradient(x, x, "elu", out=(x.copy(), ones.copy()))[1:]
    sums += pc.batch_norm_gradient(x, x, ones, ones, out=(x.copy(), ones.copy(), ones.copy()))[1:]
    np.testing.assert_array_equal(sums, [0 * ones] * 3)


def test_a_scalar_and_a_zero_vector():
    assert pc.activation(np.float32(-2), "abs") == 2
    assert not pc.l2_normalize(floats(0, 0)).any()


def test_refusals():
    x, three = normal(1, 3, 4, 5), normal(3)
    for error, message, attempt in [
        (
            ValueError,
            r"\(1, 3, 4, 5\), channels last; got \(3,\)",
            lambda: pc.batch_norm(x, three, three),
        ),
        (ValueError, "axis must be from -4 to 3", lambda: pc.softmax(x, axis=4)),
        (ValueError, "epsilon", lambda: pc.l2_normalize(x, epsilon=-1)),
        (ValueError, "size must be", lambda: pc.local_response_norm(x, size=0)),
        (ValueError, "gradient must have shape", lambda: pc.softmax_gradient(three, x)),
        (ValueError, "range of float32", lambda: pc.softmax(x, beta=1e39)),
        (ValueError, "relu has no a", lambda: pc.activation(x, pc.Activation("relu", 0.1))),
        (ValueError, "elu has no b", lambda: pc.activation(x, pc.Activation("elu", 1, 2))),
        (
            ValueError,
            r"slopes must have shape \(5,\)",
            lambda: pc.activation(x, pc.Activation("leaky_relu", three)),
        ),
        (TypeError, "function must be one of", lambda: pc.activation(x, None)),
    ]:
        with pytest.raises(error, match=message):
            attempt()
