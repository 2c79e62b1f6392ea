import math

import numpy as np

import pycompute as pc
from cases import Call, case


def normal(draw, *shape):
    return draw.rng.standard_normal(shape, np.float32)


def wide(x):
    return np.asarray(x, np.float64)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def normal_below(x):
    return np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)) / 2


def normal_logit(x):
    return math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)


# Each function of (x, a, b), its derivative, and the defaults of a and b.
FUNCTIONS = {
    "relu": (lambda x: np.maximum(x, 0), lambda x: x > 0, ()),
    "relu6": (lambda x: np.clip(x, 0, 6), lambda x: (x > 0) & (x < 6), ()),
    "clip": (np.clip, lambda x, a, b: (x > a) & (x < b), (-np.inf, np.inf)),
    "leaky_relu": (
        lambda x, a: np.where(x < 0, a * x, x),
        lambda x, a: np.where(x > 0, 1, a),
        (0.01,),
    ),
    "sigmoid": (sigmoid, lambda x: sigmoid(x) * sigmoid(-x), ()),
    "tanh": (
        lambda x, a, b: a * np.tanh(b * x),
        lambda x, a, b: a * b / np.cosh(b * x) ** 2,
        (1, 1),
    ),
    "softplus": (lambda x: np.logaddexp(0, x), sigmoid, ()),
    "softsign": (lambda x: x / (1 + abs(x)), lambda x: (1 + abs(x)) ** -2, ()),
    "elu": (
        lambda x, a: np.where(x < 0, a * np.expm1(x), x),
        lambda x, a: np.where(x > 0, 1, a * np.exp(x)),
        (1,),
    ),
    "gelu": (
        lambda x: x * normal_below(x),
        lambda x: normal_below(x) + x * np.exp(-x * x / 2) / math.sqrt(math.tau),
        (),
    ),
    "gelu_tanh": (
        lambda x: x * sigmoid(normal_logit(x)),
        lambda x: (
            sigmoid(normal_logit(x))
            * (1 + sigmoid(-normal_logit(x)) * math.sqrt(8 / math.pi) * (x + 3 * 0.044715 * x**3))
        ),
        (),
    ),
    "silu": (lambda x: x * sigmoid(x), lambda x: sigmoid(x) * (1 + x * sigmoid(-x)), ()),
    "hard_sigmoid": (
        lambda x, a, b: np.clip(a * x + b, 0, 1),
        lambda x, a, b: a * (abs(a * x + b - 0.5) < 0.5),
        (0.2, 0.5),
    ),
    "hard_swish": (
        lambda x: x * np.clip((x + 3) / 6, 0, 1),
        lambda x: np.where(abs(x) < 3, x / 3 + 0.5, x > 0),
        (),
    ),
    "abs": (abs, np.sign, ()),
    "square": (np.square, lambda x: 2 * x, ()),
    "sqrt": (np.sqrt, lambda x: 0.5 / np.sqrt(x), ()),
    "linear": (lambda x, a, b: a * x + b, lambda x, a, b: a + 0 * x, (1, 0)),
}


def activation(x, function, derivative=False):
    if function is None:
        return x
    name, *given = pc.Activation(function) if isinstance(function, str) else function
    *forms, defaults = FUNCTIONS[name]
    numbers = [usual if own is None else own for usual, own in zip(defaults, given, strict=False)]
    with np.errstate(all="ignore"):
        return wide(forms[derivative](wide(x), *numbers))


activated = activation


def close(*args, **options):
    return Call(*args, **options).within(2e-6, relative=1e-5)


def prelu(draw, channels):
    return pc.Activation("leaky_relu", normal(draw, channels))


@case(pc.activation, activation)
def activations(draw):
    yield close(normal(draw, *draw.shape) * 4, "silu")
    yield close(draw.array("float32"), pc.Activation("clip", -1, 50))
    yield close(normal(draw, 2, draw.height, 2, min(draw.width, 11)), pc.Activation("tanh", 2, 0.5))
    yield close(normal(draw, 2, *draw.shape), prelu(draw, draw.width))
    yield close(normal(draw, draw.width), "gelu")


def lines(draw):
    rows, columns = draw.shape
    yield (rows, columns), -1
    yield (rows, columns), 0
    yield (2, rows, min(columns, 37)), 1
    yield (2, columns, draw.choice([1, 3, 16, 21])), 2
    yield (columns,), 0


def softmax(x, *, axis=-1, beta=1):
    z = beta * wide(x)
    powers = np.exp(z - z.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@case(pc.softmax, softmax)
def softmaxes(draw):
    for shape, axis in lines(draw):
        x, beta = normal(draw, *shape) * 3, draw.choice([1, 0.5, -2])
        yield Call(x, axis=axis, beta=beta).within(relative=1e-5)


def l2_normalize(x, *, axis=-1, epsilon=0):
    return x / np.sqrt(np.maximum((wide(x) ** 2).sum(axis, keepdims=True), epsilon or 1e-300))


@case(pc.l2_normalize, l2_normalize)
def l2_normalizations(draw):
    for shape, axis in lines(draw):
        yield close(normal(draw, *shape), axis=axis, epsilon=draw.choice([0, 3]))


def softmax_gradient(gradient, y, *, axis=-1, beta=1):
    return beta * wide(y) * (gradient - (wide(gradient) * y).sum(axis, keepdims=True))


@case(pc.softmax_gradient, softmax_gradient)
def softmax_gradients(draw):
    for shape, axis in lines(draw):
        y = softmax(normal(draw, *shape), axis=axis).astype(np.float32)
        yield close(normal(draw, *shape), y, axis=axis, beta=draw.choice([1, -0.5]))


def batch_norm(x, mean, variance, gamma=1, beta=0, *, epsilon=1e-5, activation=None):
    return activated(
        (wide(x) - mean) / np.sqrt(wide(variance) + epsilon) * gamma + beta, activation
    )


def channel_shapes(draw):
    return draw.shape, (2, draw.height, 3, min(draw.width, 13)), (draw.width,)


@case(pc.batch_norm, batch_norm)
def batch_norms(draw):
    for shape, function in zip(channel_shapes(draw), ["relu", "silu", None], strict=True):
        mean, spread, gamma, beta = (normal(draw, shape[-1]) for _ in range(4))
        args = normal(draw, *shape), mean, abs(spread) + 0.5
        yield close(*args, gamma, beta, activation=function)
    yield close(*args, beta=beta, epsilon=0.25)
    yield close(*args, gamma, activation=prelu(draw, shape[-1]))


def local_response_norm(x, *, size=5, alpha=1e-4, beta=0.75, bias=1, across="channels"):
    means = wide(x) ** 2
    for axis in {"channels": [3], "width": [2], "plane": [1, 2]}[across]:
        sides = [((size - 1) // 2, size // 2) if each == axis else (0, 0) for each in range(4)]
        means = np.lib.stride_tricks.sliding_window_view(np.pad(means, sides), size, axis).mean(-1)
    return x / (bias + alpha * means) ** beta


@case(pc.local_response_norm, local_response_norm)
def local_responses(draw):
    rows, columns = min(draw.height, 40), min(draw.width, 150)
    yield close(normal(draw, 2, rows, 3, columns), alpha=2)
    x = normal(draw, 2, rows, columns, 3)
    yield close(x, size=4, alpha=3, beta=0.6, bias=0.25, across="width")
    yield close(x, size=3, alpha=1, beta=-1, across="plane")
    yield close(x, size=2, alpha=1, beta=1)


def over_rows(x):
    return x.reshape(-1, x.shape[-1]).sum(0)


def activation_gradient(gradient, x, function, bias=0, *, alpha=1):
    inner = gradient * activation(alpha * wide(x) + bias, function, derivative=True)
    return alpha * inner, over_rows(inner)


@case(pc.activation_gradient, activation_gradient)
def activation_gradients(draw):
    for shape, function in zip(channel_shapes(draw), ["tanh", "gelu", "silu"], strict=True):
        args = normal(draw, *shape), normal(draw, *shape)
        yield Call(*args, function, normal(draw, shape[-1]), alpha=0.5).within(1e-4, relative=1e-5)
    yield close(*args, prelu(draw, shape[-1]))
    yield close(*args, "relu")


def batch_norm_gradient(
    gradient, x, mean, variance, gamma=1, beta=0, *, epsilon=1e-5, activation=None
):
    if activation is not None:
        z = batch_norm(x, mean, variance, gamma, beta, epsilon=epsilon)
        gradient = gradient * activated(z, activation, derivative=True)
    deviation, rows = np.sqrt(wide(variance) + epsilon), x.size // x.shape[-1]
    unit = (wide(x) - mean) / deviation
    of_gamma, of_beta = over_rows(gradient * unit), over_rows(wide(gradient))
    return gamma / deviation * (gradient - (of_beta + unit * of_gamma) / rows), of_gamma, of_beta


@case(pc.batch_norm_gradient, batch_norm_gradient)
def batch_norm_gradients(draw):
    for shape in channel_shapes(draw):
        x = normal(draw, *shape) + 2
        rows = x.reshape(-1, shape[-1])
        gamma = [normal(draw, shape[-1])] * (len(shape) == 2)
        args = normal(draw, *shape), x, rows.mean(0), rows.var(0), *gamma
        yield Call(*args, epsilon=0.01).within(2e-4, relative=1e-5)
        if gamma:
            yield Call(*args, normal(draw, shape[-1]), epsilon=0.01, activation="silu").within(
                2e-4, relative=1e-5
            )
    beta = normal(draw, shape[-1])
    yield Call(*args, beta=beta, epsilon=0.01, activation=prelu(draw, shape[-1])).within(2e-4)
