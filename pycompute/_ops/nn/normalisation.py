"""Activations and normalisations, and their gradients."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from pycompute._core.graph import NANOSECONDS_PER_BYTE, SAME, WHOLE, Parameter, Read, Write, launch
from pycompute._core.operation import operation
from pycompute._core.options import as_choice, as_finite
from pycompute._core.reach import local
from pycompute._core.tensor import F32, Input, Output, Tensor, as_tensor
from pycompute._ops.dense.reduction import as_axis
from pycompute._ops.nn.common import MAX_EXTENT, as_nhwc, as_shaped, read_nhwc, write_nhwc
from pycompute._ops.nn.functions import Activation, Function, activation_params
from pycompute._pycompute import as_integer

NANOSECONDS_PER_EXP = 0.35
COLUMN_GRANULE = 32  # whole vectors and cache lines


class Across(StrEnum):
    """Where `local_response_norm` finds an element's neighbours."""

    CHANNELS = "channels"
    WIDTH = "width"
    PLANE = "plane"


class ActivationGradients(NamedTuple):
    """What `activation_gradient` returns."""

    x: Output
    bias: Output


class BatchNormGradients(NamedTuple):
    """What `batch_norm_gradient` returns."""

    x: Output
    gamma: Output
    beta: Output


def _as_floats(name: str, value: object) -> Tensor:
    return as_tensor(name, value, (F32,), prefer=F32)


def _as_rows(name: str, value: object) -> Tensor:
    tensor = _as_floats(name, value)
    if not tensor.ndim:
        raise ValueError(f"{name} must have at least one axis; got shape ()")
    return tensor


def _per_channel(x: Tensor, **values: object) -> list[Read]:
    why = f"one for each channel of x of shape {x.shape}, channels last"
    return [Read(as_shaped(name, value, x.shape[-1:], why)) for name, value in values.items()]


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def _as_epsilon(value: object) -> float:
    epsilon = as_finite("epsilon", value)
    if epsilon < 0:
        raise ValueError(f"epsilon must not be negative; got {epsilon!r}")
    return epsilon


def _function_params(function: object) -> dict[str, Parameter]:
    if function is None:
        as_choice("function", function, Function)
    return activation_params("function", function)


def _cost(x: Tensor, arrays: int, exps: float = 0) -> float:
    return arrays * x.nbytes * NANOSECONDS_PER_BYTE + exps * x.size * NANOSECONDS_PER_EXP


def _exps_of(params: dict[str, Parameter]) -> int:
    """Only the first few functions are mere clamps."""
    return int(params["activation"] not in range(4))


def _read_lines(x: Tensor, axis: int | None, *, in_place: bool = True) -> Read:
    rows, columns = (SAME if each < x.ndim and each != axis else WHOLE for each in range(2))
    return Read(x, rows, columns, in_place=in_place)


def _rescale_lines(kernel: str, inputs: list[Tensor], axis: object, number: float) -> Tensor:
    x = inputs[0]
    along = as_axis(axis, x)
    cuts = [*(1,) * (x.ndim - 1), min(COLUMN_GRANULE, max(x.shape[-1], 1))]
    cuts[along] = max(x.shape[along], 1)
    return launch(
        kernel,
        [_read_lines(each, along, in_place=len(inputs) == 1) for each in inputs],
        [Write(x.shape, F32)],
        cost=_cost(x, len(inputs) + 2, kernel == "softmax"),
        cuts=tuple(cuts),
        axis=along,
        number=number,
    )[0]


@operation
def activation(x: Input, function: Activation | str, *, out: Output = None) -> Tensor:
    """An activation function of each element of a float32 array. `out` may be `x`.

    `function` is an `Activation`, or the name of one: `relu`, `relu6`, `leaky_relu`, `clip`,
    `sigmoid`, `tanh`, `softplus`, `softsign`, `elu`, `gelu`, `silu`, `hard_sigmoid`, `hard_swish`,
    `abs`, `square`, `sqrt` or `linear`. NaN stays NaN, and an infinity gives the function's limit.
    """
    source, params = _as_floats("x", x), _function_params(function)
    return launch(
        "activation",
        [local(_read_lines(source, None))],
        [Write(source.shape, F32)],
        cost=_cost(source, 2, _exps_of(params)),
        cuts=(1,) * source.ndim,
        forks=False,
        **params,
    )[0]


@operation
def softmax(x: Input, *, axis: int = -1, beta: float = 1, out: Output = None) -> Tensor:
    """exp(beta·x), divided by its sum along an axis. `out` may be `x`.

    Large values do not overflow, and -inf gives 0. A line that holds NaN or +inf, or nothing but
    -inf, becomes NaN.
    """
    return _rescale_lines("softmax", [_as_rows("x", x)], axis, as_finite("beta", beta))


@operation
def l2_normalize(x: Input, *, axis: int = -1, epsilon: float = 1e-12, out: Output = None) -> Tensor:
    """x / sqrt(max(Σx², epsilon)), with the sum along an axis. `out` may be `x`."""
    return _rescale_lines("l2_normalize", [_as_rows("x", x)], axis, _as_epsilon(epsilon))


@operation
def batch_norm(
    x: Input,
    mean: Input,
    variance: Input,
    gamma: Input | None = None,
    beta: Input | None = None,
    *,
    epsilon: float = 1e-5,
    activation: Activation | str | None = None,
    out: Output = None,
) -> Tensor:
    """activation(gamma·(x - mean) / sqrt(variance + epsilon) + beta). `out` may be `x`.

    The other inputs have one value for each channel, which is the last axis of `x`.
    """
    source, params = _as_rows("x", x), activation_params("activation", activation)
    numbers = _per_channel(source, mean=mean, variance=variance, **_given(gamma=gamma, beta=beta))
    return launch(
        "batch_norm",
        [_read_lines(source, source.ndim - 1), *numbers],
        [Write(source.shape, F32)],
        cost=_cost(source, 2, _exps_of(params)),
        cuts=(1,) * (source.ndim - 1),
        forks=False,
        epsilon=_as_epsilon(epsilon),
        has_gamma=int(gamma is not None),
        has_beta=int(beta is not None),
        **params,
    )[0]


@operation
def local_response_norm(
    x: Input,
    *,
    size: int = 5,
    alpha: float = 1e-4,
    beta: float = 0.75,
    bias: float = 1,
    across: Across | str = "channels",
    out: Output = None,
) -> Tensor:
    """x / (bias + alpha·mean(x²))^beta, with the mean over neighbours in an (N, H, W, C) array.

    They are `size` elements across `channels` or the `width`, or size² in the `plane`; those beyond
    an edge count as zeros. An even size reaches further forwards than back, as in ONNX.
    """
    source, size = as_nhwc("x", x), as_integer("size", size)
    if not 1 <= size <= MAX_EXTENT:
        raise ValueError(f"size must be from 1 to the limit of {MAX_EXTENT}; got {size}")
    axes = {Across.CHANNELS: [3], Across.WIDTH: [2], Across.PLANE: [1, 2]}[
        as_choice("across", across, Across)
    ]
    before, after = (
        tuple(min(reach, max(source.shape[axis] - 1, 0)) * (axis in axes) for axis in (1, 2, 3))
        for reach in ((size - 1) // 2, size // 2)
    )
    return launch(
        "local_response_norm",
        [read_nhwc(source)],
        [write_nhwc(source.shape)],
        cost=_cost(source, 2 + sum(before + after), 2),
        cuts=(1, 1),
        before=before,
        after=after,
        scale=as_finite("alpha", alpha) / size ** len(axes),
        beta=as_finite("beta", beta),
        bias=as_finite("bias", bias),
    )[0]


def _channel_gradients(
    kernel: str,
    gradient: Input,
    x: Tensor,
    numbers: list[Read],
    sums: int,
    params: dict[str, Parameter],
) -> tuple[Tensor, ...]:
    return launch(
        kernel,
        [Read(as_shaped("gradient", gradient, x.shape, "that of x")), Read(x), *numbers],
        [Write(x.shape, F32), *[Write(x.shape[-1:], F32)] * sums],
        cost=_cost(x, 1 + 2 * sums, _exps_of(params)),
        cuts=None,
        forks=True,
        **params,
    )


@operation
def activation_gradient(
    gradient: Input,
    x: Input,
    function: Activation | str,
    bias: Input | None = None,
    *,
    alpha: float = 1,
    out: Output = None,
) -> ActivationGradients:
    """The gradients `(x, bias)` of function(alpha·x + bias), given that of its result.

    `bias` has one value for each channel, which is the last axis. Its gradient sums over all other
    axes, and is returned without a `bias` too. Where a function clamps, a corner's slope is 0.
    """
    source = _as_rows("x", x)
    params = _function_params(function) | {"number": as_finite("alpha", alpha)}
    numbers = _per_channel(source, **_given(bias=bias))
    return ActivationGradients(
        *_channel_gradients("activation_gradient", gradient, source, numbers, 1, params)
    )


@operation
def softmax_gradient(
    gradient: Input, y: Input, *, axis: int = -1, beta: float = 1, out: Output = None
) -> Tensor:
    """The gradient of the input of `softmax`, given its result `y` and the gradient of that."""
    result = _as_rows("y", y)
    inputs = [as_shaped("gradient", gradient, result.shape, "that of y"), result]
    return _rescale_lines("softmax_gradient", inputs, axis, as_finite("beta", beta))


@operation
def batch_norm_gradient(
    gradient: Input,
    x: Input,
    mean: Input,
    variance: Input,
    gamma: Input | None = None,
    *,
    epsilon: float = 1e-5,
    out: Output = None,
) -> BatchNormGradients:
    """The gradients `(x, gamma, beta)` of `batch_norm`, given that of its result.

    As in training, `mean` and `variance` are those of `x` itself over all axes but the last, with
    no correction for bias.
    """
    source = _as_rows("x", x)
    params = activation_params("activation", None) | {"number": _as_epsilon(epsilon)}
    numbers = _per_channel(source, mean=mean, variance=variance, **_given(gamma=gamma))
    return BatchNormGradients(
        *_channel_gradients("batch_norm_gradient", gradient, source, numbers, 2, params)
    )
