"""Seeded programs, with and without the decorator. Everything in them is exact."""

import numpy as np
import pytest

import pycompute as pc
from support.effort import EMULATED
from support.numpy_oracle import DTYPES, assert_same, random_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PROGRAMS = 10 if EMULATED else 80
SHAPES = [(20_011,), (131, 131), (61, 97, 3), (2, 90, 101), (410, 333)]
NUMBERS = ["2", "3", "1", "0.5", "-1.25", "True", "np.float32(3)", "np.int16(-7)"]
OPERATORS = [
    "+",
    "+",
    "+",
    "-",
    "-",
    "*",
    "*",
    "*",
    "/",
    "//",
    "%",
    "&",
    "|",
    "^",
    ">>",
    "<",
    ">=",
    "==",
    "!=",
]
# Each gives as many elements as the others of its list.
SHIFTS = [["1:", ":-1", ":0:-1"], ["..., 1:", "..., :-1"], [":", "::-1", "..., ::-1"]]
FORMS = [
    *["({} OP {})"] * 8,
    *["({} OP NUMBER)", "(NUMBER OP {})"] * 2,
    *["abs({})", "np.square({})", "np.floor({})", "({} ** 2)", "np.logical_not({})"],
    *[
        "np.where({} > {}, {}, NUMBER)",
        "{}.astype('f4')",
        "{}.copy()",
        "{}.astype(float, copy=False)",
        "{}.clip(min=2)",
        "np.clip({}, 1, 50)",
    ],
    *["({} * row)", "({} + {}[..., :1])", "({} * {}[:1])", "{}[::-1]", "({}.T * 2).T"],
    *["({} + ({} > 1).sum())", "({} * ({} > 2).sum(axis=-1, keepdims=True))"],
    *["({} - {}.argmax(axis=0))", "np.roll({}, 1)", "np.asarray({})"],
    *["np.flip({}, 0)", "{}.ravel().reshape(a.shape)", "np.expand_dims({}, 0).squeeze(0)"],
    *["np.moveaxis({}, 0, -1).swapaxes(0, -1).reshape(a.shape)", "np.split({}, 1)[0]"],
    *["np.roll({}, (2, -1), (0, -1))", "np.zeros_like({})", "np.full_like({}, NUMBER)"],
    *["np.concatenate([{}[1:], {}[:1]])", "np.stack([{}, {}], -1)[..., 1]"],
    *["np.pad({}[1:], [(1, 0)] + [(0, 0)] * (a.ndim - 1))", "({} + ({} > 1).sum(0, where={} > 2))"],
    *["np.broadcast_to({}[:1], a.shape)", "({} > 2).view('i1')", "(({} > 1) - 2).view('u8')"],
    *["({}.T + {}.T).T", "np.where({}.T > 1, {}.T, 2).astype('f4').T"],
    "pc.absdiff(({} > 1).astype('u1') * 9, ({} < 3).astype('u1'))",
]
STATEMENTS = [
    *["NAME = {}"] * 6,
    *["NAME += {}", "NAME *= {}", "NAME[SHIFT] -= {}[SHIFT]", "NAME[SHIFT] = ({} > 0)[SHIFT]"],
    *["NAME[...] = {} > 4", "NAME[{} > 3] = 7", "np.multiply({}, NAME, out=NAME)"],
    *["outer += {} > 1", "NAME = outer * {}", "seen.append(int(alias[0].argmax()))"],
    *["NAME = NAME", "NAME = NAME[::-1]", "if ({} > 60).any(): NAME = {}"],
]


UPDATES = ["NAME += {}", "NAME *= {}", "NAME[...] = {} > 4", "NAME = NAME + {}[(1,) * a.ndim]"]
# A program that has none of these is sealed, so its writes wait for each other.
OPEN_NAMES = ("pc.", "outer", "alias", "asarray")


class Writer:
    def __init__(self, rng):
        self.rng = rng
        self.is_sealed = rng.random() < 0.4

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def form(self, forms):
        while True:
            form = self.pick(forms)
            if not self.is_sealed or not any(name in form for name in OPEN_NAMES):
                return form

    def filled(self, form, depth):
        shifts = self.pick(SHIFTS)
        choices = {"NAME": "abcde", "OP": OPERATORS, "NUMBER": NUMBERS, "SHIFT": shifts}
        for word, options in choices.items():
            while word in form:
                form = form.replace(word, self.pick(options), 1)
        return form.format(*[self.expression(depth) for _ in range(form.count("{}"))])

    def expression(self, depth):
        if not depth or self.rng.random() < 0.3:
            return self.pick("abcde")
        return self.filled(self.form(FORMS), depth - 1)

    def program(self):
        """A statement that fails must fail alike, and the program then goes on."""
        lines = ["def program(a, b, c, row):", "  d, e = a * 1, b + c"]
        for _ in range(self.rng.integers(2, 14)):
            if self.is_sealed:
                forms = [self.form(UPDATES * 4 + STATEMENTS) for _ in range(3)]
                lines += ["  try:", *[f"    {self.filled(form, 1)}" for form in forms]]
                lines += ["  except: d = d + 1"]
            else:
                lines += ["  try:", f"    {self.filled(self.pick(STATEMENTS), 3)}"]
                lines += ["  except Exception as error: seen.append(type(error))"]
        return "\n".join([*lines, f"  return {self.pick(['a, d', 'b, c, e', 'a, b, c, d, e'])}"])


def outcome(source, arrays, decorate, overlap):
    arrays = [each.copy() for each in arrays]
    arrays[1] = overlap(*arrays[:2])
    scope = {"np": np, "pc": pc, "seen": [], "outer": arrays[0] * 1.0, "alias": arrays[0]}
    exec(source, scope)
    results = decorate(scope["program"])(*arrays)
    sharing = [[np.may_share_memory(x, y) for y in (*results, *arrays)] for x in results]
    return [*results, *arrays, scope["outer"]], (scope["seen"], sharing)


def check_program(seed):
    rng = np.random.default_rng(seed)
    writer = Writer(rng)
    source, shape = writer.program(), writer.pick(SHAPES)
    dtypes = [writer.pick(DTYPES), writer.pick(DTYPES), np.dtype("f4")]
    arrays = [random_values(rng, each, writer.pick(dtypes)) for each in [*[shape] * 3, shape[-1:]]]
    overlap = writer.pick([lambda a, b: b] * 4 + [lambda a, b: a, lambda a, b: a[::-1]])
    pc.set_num_threads(1 + seed % 3)
    theirs, their_effects = outcome(source, arrays, lambda function: function, overlap)
    ours, our_effects = outcome(source, arrays, pc.pipeline, overlap)
    context = f"seed {seed}\n{source}"
    assert our_effects == their_effects, context
    for mine, expected in zip(ours, theirs, strict=True):
        assert_same(mine, expected, context=context)


def test_programs_agree_with_numpy(isa):
    first = 1000 * pc.available_isas().index(isa)
    for seed in range(first, first + PROGRAMS):
        check_program(seed)
