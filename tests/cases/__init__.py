"""One case for each operation: the calls to try, and a plain NumPy reference.

Every module here is loaded, and tests/test_contract.py holds each case to the contract.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from support.arrays import arrays_in, map_arrays

CASES = {}


class Call:
    """The arguments of one call, and how close its result must be to the reference."""

    def __init__(self, *args, **options):
        self.args, self.options = args, options
        self.absolute = self.relative = 0
        self.period = None
        self.reads_transposed = False

    def within(self, absolute=0, *, relative=0, period=None):
        self.absolute, self.relative, self.period = absolute, relative, period
        return self

    def in_any_order(self):
        """A transposed view is read where it lies, so its sums may be rounded differently."""
        self.reads_transposed = True
        return self

    def __call__(self, function, layout=None, **extra):
        args, options = self.args, self.options
        if layout:
            args, options = map_arrays(layout, (args, options))
        return function(*args, **options, **extra)

    def __repr__(self):
        described = map_arrays(lambda a: f"{a.dtype}{list(a.shape)}", (self.args, self.options))
        return f"Call{described}"

    def check(self, actual, expected):
        """A reference that has a tolerance may be in a wider type than the result."""
        expected = [
            np.asarray(e) for e in (expected if isinstance(expected, tuple) else [expected])
        ]
        for got, wanted in zip(arrays_in(actual), expected, strict=True):
            if not (self.absolute or self.relative):
                if not (got.dtype == wanted.dtype and np.array_equal(got, wanted)):
                    np.testing.assert_array_equal(got, wanted, strict=True, err_msg=repr(self))
                continue
            assert got.shape == wanted.shape, self
            got = got.astype(np.result_type(got, np.float64))
            if self.period:
                got = got - np.nan_to_num(np.round((got - wanted) / self.period)) * self.period
            np.testing.assert_allclose(
                got, wanted, self.relative, self.absolute, err_msg=repr(self)
            )


class Draw:
    """Seeded inputs of about a given size."""

    def __init__(self, height, width):
        self.height, self.width = self.shape = height, width
        self.rng = np.random.default_rng([height, width])

    def array(self, dtype, shape=None, *, special=True):
        """Random values; with `special`, also the type's extremes, infinities and NaN."""
        shape = self.shape if shape is None else shape
        dtype = np.dtype(dtype)
        if dtype.kind == "f":
            values = np.array(self.rng.standard_normal(shape) * 100, dtype)
            extremes = [0, -0.0, 0.5, 1.5, -2.5, 3e9, -3e9, np.inf, -np.inf, np.nan]
        else:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            values = self.rng.integers(low, high, shape, dtype, endpoint=True)
            if special and dtype.itemsize > 1:
                values >>= self.rng.integers(0, dtype.itemsize * 8, shape, dtype)
            values, extremes = np.array(values), [low, high, 0, 1, low + 1, high - 1]
        if special:
            flat = values.reshape(-1)
            places = self.rng.integers(0, flat.size or 1, (flat.size + 4) // 5)
            flat[places] = self.rng.choice(np.array(extremes, dtype), places.size)
        return values

    def choice(self, options):
        return options[self.rng.integers(len(options))]


@dataclass
class Case:
    operation: Callable
    reference: Callable
    calls: Callable

    def at(self, height, width):
        return list(self.calls(Draw(height, width)))


def case(operation, reference):
    """Register a generator of `Call`s, which gets a `Draw`."""

    def register(calls):
        CASES[operation.__name__] = Case(operation, reference, calls)
        return calls

    return register


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
