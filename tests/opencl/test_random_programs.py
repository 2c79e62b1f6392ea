"""The seeded programs of the host's tests, without their steps that need values."""

import traceback

import numpy as np
import pytest
from expressions.test_random_programs import STATEMENTS, Writer

import pycompute as pc
from support.device import sample, to_device, to_host
from support.numpy_oracle import DTYPES, assert_same, random_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SHAPES = [(67,), (5, 35), (6, 16, 3), (2, 3, 18)]
FOR_THE_HOST = ("np.asarray", "outer", "alias", "if (")


class DeviceWriter(Writer):
    def pick(self, options):
        return super().pick([x for x in options if not any(w in str(x) for w in FOR_THE_HOST)])


def outcome(statements, arrays, decorate):
    lines = ["def program(a, b, c, row):", "d, e = a.copy(), c.copy()", *statements]
    scope = {"np": np, "pc": pc}
    exec("\n  ".join([*lines, "return a, b, c, d, e"]), scope)
    return [*decorate(scope["program"])(*arrays), *arrays]


def check_program(seed):
    """A statement is left out once it has failed as in NumPy, or for want of a kernel."""
    rng = np.random.default_rng(seed)
    writer = DeviceWriter(rng)
    statements = [writer.filled(writer.pick(STATEMENTS), 3) for _ in range(rng.integers(2, 7))]
    shape, dtypes = writer.pick(SHAPES), [writer.pick(DTYPES), writer.pick(DTYPES), np.dtype("f4")]
    arrays = [random_values(rng, each, writer.pick(dtypes)) for each in [*[shape] * 3, shape[-1:]]]
    overlap = writer.pick([lambda a, b: b] * 4 + [lambda a, b: a, lambda a, b: a[::-1]])

    def attempt(place, decorate):
        """The arrays; or else the position of the statement that fails, and its error."""
        a, b, c, row = map(place, arrays)
        try:
            return outcome(statements, (a, overlap(a, b), c, row), decorate), None, None
        except (TypeError, ValueError, OverflowError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next(each.lineno for each in frames if each.name == "program")
            return None, line - 3, error

    while True:
        ours, position, error = attempt(to_device, pc.pipeline)
        theirs, their_position, their_error = attempt(np.copy, lambda function: function)
        context = "\n".join([f"seed {seed}: {error!r} and {their_error!r}", *statements])
        assert position == their_position or "needs the values" in str(error), context
        if error is None:
            break
        del statements[position]
    for mine, expected in zip(to_host(ours), theirs, strict=True):
        assert_same(mine, expected, context=context)


@pytest.mark.parametrize("seed", sample(range(40), paths=range(3)))
def test_programs_agree_with_numpy(seed):
    check_program(seed)
