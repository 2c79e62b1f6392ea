"""A weighted sum of two byte images that ends as bytes becomes one loop, with the same result.

Sharpening and cross-fading are such sums. Their wide values then stay in registers, which is
several times as fast on a CPU. A device's compiler needs no help with that.
"""

import contextlib
from typing import Any, NamedTuple

from pycompute._graph.expressions import Term
from pycompute._graph.nodes import NANOSECONDS_PER_BYTE, Layout
from pycompute._graph.tensors import F32, U8, DType, Tensor
from pycompute._ops.options import RoundingPolicy, code_of
from pycompute._pycompute import Node, broadcast_read, rewrite_graph

SUM_LIMIT = 128 * 255  # below it, a sum fits int16 and each weight int8
FACTOR_LIMIT = 2**14  # below it, two products fit int32
PRODUCTS_WORK = 0.1  # nanoseconds for each element


class UnfitError(Exception):
    """The value is no weighted sum that the kernels can make exactly."""


class Sum(NamedTuple):
    """Of bytes with whole weights. It is exact in every type that `_holds_sums`."""

    of_first: int
    of_second: int
    offset: int


class Product(NamedTuple):
    """Rounded to float32."""

    factor: float
    sum: Sum


ZERO, ONE = Sum(0, 0, 0), Sum(0, 0, 1)

Value = Sum | list[Product]  # one or two products, which are added in float32


def _require(condition: object) -> None:
    if not condition:
        raise UnfitError


def _holds_sums(dtype: DType) -> bool:
    return dtype.kind in "if" and dtype.itemsize >= (2 if dtype.kind == "i" else 4)


def _small(of_first: int, of_second: int, offset: int) -> Sum:
    _require(255 * (abs(of_first) + abs(of_second)) + abs(offset) < SUM_LIMIT)
    return Sum(of_first, of_second, offset)


def _products(value: Value) -> list[Product]:
    return [Product(1, value)] if isinstance(value, Sum) else value


def _number(number: Any, dtype: DType) -> Value:
    if dtype == F32:
        _require(isinstance(number, int | float) and abs(number) < FACTOR_LIMIT)
        return [Product(number, ONE)]
    _require(dtype.kind == "i" and _holds_sums(dtype) and isinstance(number, int))
    return _small(0, 0, number)


def _add(a: Value, sign: int, b: Value) -> Value:
    if isinstance(a, Sum) and isinstance(b, Sum):
        return _small(*[x + sign * y for x, y in zip(a, b, strict=True)])
    both = [*_products(a), *[Product(sign * factor, each) for factor, each in _products(b)]]
    _require(len(both) == 2)
    return both


def _multiply(a: Value, b: Value) -> Value:
    for x, y in (a, b), (b, a):
        if isinstance(x, Sum) and isinstance(y, list) and len(y) == 1 and y[0].sum is ONE:
            return [Product(y[0].factor, x)]
        if isinstance(x, Sum) and isinstance(y, Sum) and y.of_first == y.of_second == 0:
            return _small(*[each * y.offset for each in x])
    raise UnfitError


def _cast(value: Value, dtype: DType) -> Value:
    _require(_holds_sums(dtype) if isinstance(value, Sum) else dtype == F32)
    return value


def _apply(function: str, dtype: DType, values: list[Value]) -> Value:
    if function == "cast":
        return _cast(values[0], dtype)
    a, b = values
    sign = -1 if function == "subtract" else 1
    return _cast(_multiply(a, b) if function == "multiply" else _add(a, sign, b), dtype)


def _is_unscaled(convert: Node) -> bool:
    return bool(convert.attributes["scale"] == 1 and convert.attributes["offset"] == 0)


class Search:
    """Works back from a result to its two images."""

    def __init__(self) -> None:
        self.images: list[Tensor] = []
        self._known: dict[Tensor | tuple[Node, int], Value] = {}

    def of_tensor(self, tensor: Tensor) -> Value:
        if tensor not in self._known:
            self._known[tensor] = self._find(tensor)
        return self._known[tensor]

    def of_term(self, node: Node, position: int) -> Value:
        if (node, position) not in self._known:
            function, dtype, arguments = node.attributes["terms"][position]
            if function == "input":
                value = self.of_tensor(node.reads[arguments[0]].tensor)
            elif function == "number":
                value = _number(node.attributes["numbers"][arguments[0]], dtype)
            else:
                _require(function in ("cast", "add", "subtract", "multiply"))
                value = _apply(function, dtype, [self.of_term(node, each) for each in arguments])
            self._known[node, position] = value
        return self._known[node, position]

    def _find(self, tensor: Tensor) -> Value:
        node = tensor.producer
        if tensor.numbers is not None and not tensor.ndim:
            return _number(tensor.numbers[0], tensor.dtype)
        if tensor.dtype == U8:
            self.images.append(tensor)
            _require(len(self.images) <= 2)
            return Sum(1, 0, 0) if len(self.images) == 1 else Sum(0, 1, 0)
        if node is None:
            raise UnfitError
        if node.primitive == "expression":
            _require(node.attributes["reduction"] is None)
            return self.of_term(node, node.attributes["results"][node.outputs.index(tensor)])
        is_cast = node.primitive == "convert" and _is_unscaled(node)
        _require(is_cast or (node.primitive in ("add", "subtract") and node.dtype == tensor.dtype))
        values = [self.of_tensor(read.tensor) for read in node.reads]
        return _apply("cast" if is_cast else node.primitive, tensor.dtype, values)


def _before_clip(node: Node) -> int:
    """The position of x, if the result is `clip(x, 0, 255).astype(uint8)`."""
    terms: list[Term] = node.attributes["terms"]
    last: Term = terms[node.attributes["results"][0]]
    _require(last.function == "cast" and node.attributes["reduction"] is None)
    (position,) = last.arguments
    for function, bound in ("minimum", 255), ("maximum", 0):
        _require(terms[position].function == function)
        position, other = sorted(
            terms[position].arguments, key=lambda each: terms[each].function == "number"
        )
        _require(terms[other].function == "number")
        _require(node.attributes["numbers"][terms[other].arguments[0]] == bound)
    return position


def _has_dense_rows(image: Tensor) -> bool:
    """An expression is the quicker on other strides."""
    return image.base is None and (
        image.producer is not None
        or any(read.tensor is image and read.layout != Layout.ANY for _, read in image.readers)
    )


def _merge(node: Node) -> None:
    search, (result,), truncates = Search(), node.outputs, node.primitive == "expression"
    if truncates:
        value = search.of_term(node, _before_clip(node))
    else:
        rounds = node.attributes["rounding"] == code_of(RoundingPolicy.NEAREST_EVEN)
        _require(node.reads[0].tensor.producer and rounds and not node.attributes["wrap"])
        value = search.of_tensor(node.reads[0].tensor)
    _require(len(search.images) == 2 and (truncates or _is_unscaled(node)))
    _require(all(each.shape == result.shape and _has_dense_rows(each) for each in search.images))
    node.cost = 3 * result.size * NANOSECONDS_PER_BYTE
    if isinstance(value, Sum):
        node.primitive, node.attributes = "weighted_sum", {"first": tuple(value)}
    else:
        first, second = [*value, Product(0, ZERO)][:2]
        node.primitive, node.cost = "weighted_products", node.cost + result.size * PRODUCTS_WORK
        node.attributes = {
            "first": tuple(first.sum),
            "second": tuple(second.sum),
            "factors": (first.factor, second.factor),
            "truncates": truncates,
        }
    node.dtype = U8
    node.reads = [broadcast_read(each, result.shape, Layout.ANY, True) for each in search.images]


@rewrite_graph("convert")
@rewrite_graph("expression")
def merge_weighted_sums(nodes: list[Node]) -> list[Node]:
    ends = [
        node
        for node in nodes
        if node.primitive in ("convert", "expression")
        and len(node.outputs) == 1
        and node.outputs[0].dtype == U8
        and node.outputs[0].ndim
    ]
    if ends and not any(read.tensor.on_device for node in nodes for read in node.reads):
        for node in ends:
            with contextlib.suppress(UnfitError):
                _merge(node)
    return nodes


def _take_in_blur(node: Node, position: int) -> bool:
    """If the read at this position is a small blur of the other, which nothing else needs."""
    blurred, image = node.reads[position].tensor, node.reads[1 - position].tensor
    blur, (result,) = blurred.producer, node.outputs
    if blur is None or blur.primitive != "binomial" or blur.reads[0].tensor is not image:
        return False
    if blurred.is_output or len(blurred.readers) > 1:
        return False
    # The caller may give an element-wise output another layout, and cut it along more axes.
    if result.is_output and result.layout != blurred.layout:
        return False
    *weights, offset = node.attributes["first"]
    if offset != 0:  # which would cost the loop a register
        return False
    node.primitive, node.reads = "sharpen", [read.of(read.tensor) for read in blur.reads]
    node.attributes = blur.attributes | {"weights": (weights[1 - position], weights[position])}
    node.cuts, node.cost, result.layout = blur.cuts, blur.cost, blurred.layout
    return True


@rewrite_graph("weighted_sum")
def blur_in_the_same_loop(nodes: list[Node]) -> list[Node]:
    for node in nodes:
        if node.primitive == "weighted_sum" and not _take_in_blur(node, 0):
            _take_in_blur(node, 1)
    return nodes
