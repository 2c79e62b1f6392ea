"""ONNX models at changing batches and lengths: random ones to fuzz, and shared ones to soak."""

import pickle
import random

import numpy as np
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from pycompute.onnx import load
from pycompute.onnx._running.stretching import _shape_curve
from stress.checks import shuffle_settings
from stress.mutations import pick
from stress.watch import note, progress
from support.arrays import assert_identical
from support.models import model, node, small_classifier, small_encoder, tokens

PROBES = [(3, 7), (5, 12)]  # an axis is fixed if it is as long at both batches and lengths
MOST_ELEMENTS = 8000
END = 2**62


class Graph:
    """Its steps add nodes to a value, and may go wrong: `grow` takes those back."""

    def __init__(self, rng):
        self.rng, self.nodes, self.weights, self.width = rng, [], {}, pick(rng, [4, 8, 12, 18])
        self.probes = [self.feed(*each) for each in PROBES]
        self.values = ["x"]

    def feed(self, batch, length):
        return {"x": self.rng.standard_normal((batch, length, self.width), np.float32)}

    def pick(self, *options):
        return pick(self.rng, options)

    def add(self, operator, *inputs, **attributes):
        """An input that is no name becomes a weight."""
        names = [each if isinstance(each, str) else self._weight(each) for each in inputs]
        name = f"v{len(self.nodes)}"
        self.nodes.append(node(f"{name} = {operator} {' '.join(names)}", **attributes))
        return name

    def _weight(self, value):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.float32(value) if isinstance(value, float) else np.asarray(value)
        return name

    def floats(self, *shape):
        return np.asarray(self.rng.standard_normal(shape) / 2, np.float32)

    def shape(self, name):
        """With None for a length that changes."""
        shapes = [each[name].shape for each in self.probes]
        return [a if a == b else None for a, b in zip(*shapes, strict=True)]

    def axis(self, name):
        rank = len(self.shape(name))
        return int(self.rng.integers(-rank, rank))

    def like(self, name):
        return self.pick(*[each for each in self.values if self.shape(each) == self.shape(name)])

    def per_channel(self, name):
        return self.floats(*self.pick([], *[[self.shape(name)[-1] or 1]] * 3))

    def length(self, name, axis):
        return self.add("Gather", self.add("Shape", name), [axis])

    def grow(self, step):
        count, known = len(self.nodes), dict(self.weights)
        x = self.values[-1] if self.rng.random() < 0.8 else self.pick(*self.values)
        try:
            name = step(self, x)
            given = {key: self.probes[0][key] for key in self.values}
            part = model(self.nodes[count:], given, name, dynamic=True, **self.weights)
            evaluator = ReferenceEvaluator(part)
            results = [evaluator.run(None, each)[0] for each in self.probes]
        except Exception:
            results = None
        if results and all(
            e.ndim and 0 < e.size < MOST_ELEMENTS and abs(e).max() < 300 for e in results
        ):
            self.values.append(name)
            for probe, result in zip(self.probes, results, strict=True):
                probe[name] = result
        else:
            self.nodes, self.weights = self.nodes[:count], known


def function(g, x):
    names = ["Relu", "Sigmoid", "Tanh", "Erf", "Neg", "Abs", "Gelu", "HardSwish", "LeakyRelu"]
    return g.add("Clip", x, -0.5, 1.0) if g.rng.random() < 0.15 else g.add(g.pick(*names), x)


def arithmetic(g, x):
    other = g.pick(g.like(x), g.like(x), g.per_channel(x), g.per_channel(x), g.pick(*g.values))
    return g.add(g.pick("Add", "Add", "Sub", "Mul", "Mul", "Max"), *g.pick((x, other), (other, x)))


def gate(g, x):
    if g.pick(True, False):
        return g.add("Mul", x, g.add(g.pick("Sigmoid", "HardSigmoid"), g.pick(x, x, g.like(x))))
    curve = g.add("Add", g.add("Erf", g.add("Div", x, g.pick(2**0.5, 2**0.5, 1.5))), 1.0)
    return g.add("Mul", g.add("Mul", g.pick(x, x, g.like(x)), curve), g.pick(0.5, 0.5, 0.25))


def product(g, x):
    width = g.shape(x)[-1]
    if width is None or g.rng.random() < 0.2:
        return g.add("MatMul", x, _swapped(g, g.like(x)))
    made = g.add("MatMul", x, g.floats(width, g.pick(width, width, 1, 5, 20)))
    return g.pick(made, g.add("Add", made, x), g.add("Mul", made, 0.3))


def _swapped(g, x):
    rank = len(g.shape(x))
    return g.add("Transpose", x, perm=[*range(rank - 2), rank - 1, rank - 2])


def attention(g, x):
    scores = g.add("MatMul", x, _swapped(g, g.like(x)))
    for _ in range(g.pick(0, 1, 2)):
        if g.pick(True, False):
            scores = g.add(g.pick("Mul", "Div"), scores, g.pick(0.5, 2.0, -1.5))
        else:
            keys = g.add("ReduceMean", g.like(x), [-1], keepdims=0)
            mask = g.add("Unsqueeze", keys, [g.pick(-1, -2, -2)])
            scores = g.add(g.pick("Add", "Sub"), *g.pick((scores, mask), (mask, scores)))
    return g.add("MatMul", g.add("Softmax", scores, axis=g.pick(-1, -1, -2)), g.like(x))


def norm(g, x):
    axes = [g.pick(-1, -1, g.axis(x))]
    if g.rng.random() < 0.3:
        return g.add("LayerNormalization", x, g.floats(g.shape(x)[-1]), epsilon=0.01)
    centred = g.pick(x, g.add("Sub", x, g.add("ReduceMean", x, axes)))
    square = g.add("Pow", g.pick(centred, centred, x), 2.0)
    spread = g.add("ReduceMean", square, g.pick(axes, axes, [-1]))
    return g.add("Div", centred, g.add("Sqrt", g.add("Add", spread, 0.01)))


def along_an_axis(g, x):
    axis, name = g.axis(x), g.pick("Softmax", "ReduceMean", "ReduceSum", "ReduceMax", "CumSum")
    if name.startswith("Reduce"):
        return g.add(name, x, [axis], keepdims=g.pick(0, 1))
    return g.add(name, x, axis) if name == "CumSum" else g.add(name, x, axis=axis)


def transpose(g, x):
    return g.add("Transpose", x, perm=g.rng.permutation(len(g.shape(x))).tolist())


def reshape(g, x):
    kept = [0] * int(g.rng.integers(len(g.shape(x))))
    return g.add("Reshape", x, kept + g.pick([-1], [-1, 2], [2, -1], [1, -1], [-1, g.width]))


def cut(g, x):
    axis = g.axis(x)
    ends = [[0], [1], [2], [-1], [-3], [9], [END], g.length(g.pick(*g.values), g.pick(0, -1))]
    start, end, step = g.pick([0], g.pick(*ends)), g.pick(*ends), g.pick(1, 1, 1, 2)
    return g.add("Slice", x, *g.pick((start, end, [axis], [step]), ([-1], [-END], [axis], [-1])))


def gather(g, x):
    return g.add("Gather", x, g.pick(0, -1, [0], [0, -1], [-1, 0, 0], [[0], [-1]]), axis=g.axis(x))


def join(g, x):
    if g.pick(True, False):
        return g.add("Concat", x, g.pick(g.like(x), g.pick(*g.values)), axis=g.axis(x))
    widths = g.rng.integers(0, 3, 2)
    return g.add("Pad", x, widths, "_", [g.axis(x)], mode=g.pick("constant", "edge"))


def positions(g, x):
    """What exports work out from a length."""
    count = g.length(x, g.pick(-1, -2))
    if g.pick(True, False):
        return g.add(g.pick("Div", "Add"), x, g.add("Cast", count, to=TensorProto.FLOAT))
    ramp = g.add("Range", 0, g.add("Squeeze", g.length(x, -1)), 1)
    early = g.add("Less", ramp, g.add("Sub", count, g.pick(2, 5)))
    return g.add("Where", early, x, g.pick(0.0, g.like(x)))


def convolution(g, x):
    _, channels, *sides = g.shape(x)
    size, groups = g.pick(1, 3), g.pick(1, 1, channels)
    geometry = {"pads": [size // 2] * 2 * len(sides), "strides": [g.pick(1, 1, 2)] * len(sides)}
    if g.rng.random() < 0.25:
        return g.add("AveragePool", x, kernel_shape=[size] * len(sides), **geometry)
    weights = g.floats(channels, channels // groups, *[size] * len(sides))
    return g.add("Conv", x, weights, g.floats(channels), group=groups, **geometry)


def channels_first(g, x):
    made = g.add("Transpose", x, perm=[0, 2, 1])
    return g.pick(made, g.add("Unsqueeze", made, [g.pick(2, 3)]))


STEPS = [function, gate, attention, norm, along_an_axis, transpose, reshape, cut, gather, join]
STEPS += [positions, channels_first, *[arithmetic, product, convolution] * 2]


def _awkward(rng, array):
    locked = array.copy()
    locked.flags.writeable = False
    spaced, swapped = np.repeat(array, 2, -1)[..., ::2], array.astype(array.dtype.newbyteorder())
    return pick(
        rng, [*[array] * 5, locked, spaced, swapped, np.asfortranarray(array), array.tolist()]
    )


def random_model(rng):
    """Most lengths share a batch, so that the later ones get stretched traces."""
    shuffle_settings(rng)
    g = Graph(rng)
    for _ in range(pick(rng, [2, 4, 8, 14])):
        g.grow(pick(rng, STEPS))
    outputs = " ".join(dict.fromkeys([g.values[-1], g.pick(g.values[-1], *g.values)]))
    proto = model(g.nodes, g.feed(1, 1), outputs, dynamic=True, **g.weights)
    proto.graph.input[0].type.tensor_type.shape.dim[2].dim_value = g.width
    loaded, reference, batch = load(proto), ReferenceEvaluator(proto), g.pick(1, 2, 3)
    shapes = [(batch, int(each)) for each in rng.permutation(14)[:7] + 1]
    for shape in [*shapes, (batch, 37), (g.pick(1, 4), g.pick(2, 9))]:
        feed = g.feed(*shape)
        try:
            expected = reference.run(None, feed)
        except Exception:  # these shapes do not fit the graph
            continue
        note(shape, [(each.op_type, *each.input) for each in g.nodes])
        progress["calls"] += 1
        if rng.random() < 0.03:
            loaded = pickle.loads(pickle.dumps(loaded))
        results = loaded.run(None, {"x": _awkward(rng, feed["x"])})
        for got, wanted in zip(results, expected, strict=True):
            assert got.shape == wanted.shape
            largest = abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=2e-3 * largest)


class SharedModels:
    """They are loaded again now and then, so that threads also trace one at the same time."""

    def __init__(self):
        classifier, photo = small_classifier()
        self.protos = [classifier, small_encoder()]
        self.forget()
        feeds = [(0, photo), *[(1, tokens((2, length))) for length in range(1, 12)]]
        self.calls = [(at, feed, self.models[at].run(None, feed)) for at, feed in feeds]

    def run(self):
        at, feed, expected = random.choice(self.calls)
        assert_identical(self.models[at].run(None, feed), expected)

    def reload(self):
        at = random.randrange(len(self.protos))
        self.models[at] = load(self.protos[at])

    def forget(self):
        """What they have cached so far depends on chance, and would pass for a leak."""
        self.models = [load(each) for each in self.protos]
        _shape_curve.cache_clear()
