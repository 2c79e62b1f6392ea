"""The activations' error bound, which the CPU and the devices share."""

import numpy as np

from cases import nn_norms as reference

UNIT = 2.0**-23


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def all_sizes(step=200_003):
    """Finite floats of every exponent, and more of them where the functions bend."""
    sizes = np.arange(0, 0x7F800000, step, np.uint32).view(np.float32)
    sizes = np.concatenate([sizes, np.linspace(0.001, 111, sizes.size, dtype=np.float32)])
    return np.concatenate([sizes, -sizes])


def check_the_bound(activation, name, slack=1):
    x = all_sizes()
    x = x[abs(x) < 1e19] if name == "square" else x
    got, wanted = activation(x, name), reference.activation(x, name)
    units = 4 + (4 + np.clip(x, -16, 0) ** 2 / 2 if name == "gelu" else 0)
    units += 2 * abs(reference.normal_logit(np.clip(x, -16, 0))) if name == "gelu_tanh" else 0
    bound = slack * units * UNIT * abs(wanted) + (UNIT if name == "hard_sigmoid" else 1e-42)
    assert np.array_equal(np.isnan(got), np.isnan(wanted))
    assert not (abs(got - wanted) > bound).any()
