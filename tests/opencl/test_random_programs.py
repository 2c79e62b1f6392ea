"""The seeded programs of the host's tests, without their steps that need values."""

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


class Failures(dict):
    """Each failed statement's kind of error, by its number."""

    def note(self, number, error):
        kind = next(each for each in (TypeError, ValueError, Exception) if isinstance(error, each))
        self[number] = "no kernel" if "needs the values" in str(error) else kind


def outcome(statements, arrays, decorate):
    lines = ["def program(a, b, c, row):", "  d, e = a.copy(), c.copy()"]
    for number, statement in enumerate(statements):
        lines += ["  try:", f"    {statement}", "  except Exception as error:"]
        lines += [f"    failures.note({number}, error)"]
    scope = {"np": np, "pc": pc, "failures": Failures()}
    exec("\n".join([*lines, "  return a, b, c, d, e"]), scope)
    return [*decorate(scope["program"])(*arrays), *arrays], scope["failures"]


def check_program(seed):
    rng = np.random.default_rng(seed)
    writer = DeviceWriter(rng)
    statements, shape = (
        [writer.filled(writer.pick(STATEMENTS), 3) for _ in range(rng.integers(2, 6))],
        writer.pick(SHAPES),
    )
    dtypes = [writer.pick(DTYPES), writer.pick(DTYPES), np.dtype("f4")]
    arrays = [random_values(rng, each, writer.pick(dtypes)) for each in [*[shape] * 3, shape[-1:]]]
    overlap = writer.pick([lambda a, b: b] * 4 + [lambda a, b: a, lambda a, b: a[::-1]])

    def arguments(place):
        a, b, c, row = map(place, arrays)
        return a, overlap(a, b), c, row

    ours, failures = outcome(statements, arguments(to_device), pc.pipeline)
    if "no kernel" in failures.values():  # which must have changed nothing
        statements = [
            "1 / 0" if failures.get(k) == "no kernel" else x for k, x in enumerate(statements)
        ]
        failures = {k: Exception if x == "no kernel" else x for k, x in failures.items()}
    theirs, their_failures = outcome(statements, arguments(np.copy), lambda function: function)
    context = "\n".join([f"seed {seed}", *statements])
    assert failures == their_failures, context
    for mine, expected in zip(to_host(ours), theirs, strict=True):
        assert_same(mine, expected, context=context)
    return statements


@pytest.mark.parametrize("seed", sample(range(200), paths=range(4)))
def test_programs_agree_with_numpy(seed):
    check_program(seed)
