"""Each vector word on each ISA, against NumPy.

The words are wrapped in functions and compiled with $CC, which may be a cross-compiler.
"""

import ctypes
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from cases import Draw
from support.effort import EMULATED, ISAS
from support.words import DOMAINS, MEMORY_WORDS, REFERENCES, TOLERANCES

CSRC = Path(__file__).parents[2] / "csrc"
NARROW = "-narrow"  # as files are built that ask for 32-byte vectors
BUILDS = [*ISAS, *(isa + NARROW for isa in ISAS if isa == "avx512")]
FLAGS = {
    "sse4": ["-msse4.1"],
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-march=skylake-avx512", "-mavx512vbmi"],
    "avx512" + NARROW: ["-march=skylake-avx512", "-DPC_AVX2"],
}
ROUNDS = 8 if EMULATED else 24


def words_in(*headers):
    text = "".join((CSRC / "simd" / header).read_text() for header in headers)
    found = re.findall(r"^WORD (\w+) (\w+)\(([^)]*)\)", text, re.MULTILINE)
    return {
        name: (result, [re.sub(r"\w+$", "", each).strip() for each in params.split(",")])
        for result, name, params in found
    }


WORDS = words_in("scalar.h", "simd.h")


def wrapper(name, result, parameters):
    arguments = ", ".join(
        f"in[{i}]" if "*" in kind else f"*({kind} *)in[{i}]"
        for i, kind in enumerate(parameters)
        if kind
    )
    target = "" if result == "void" else f"*({result} *)out = "
    return f"void call_{name}(void *out, void **in) {{ {target}{name}({arguments}); }}"


def aligned(array=None):
    memory = np.zeros(320, np.uint8)
    block = memory[-memory.ctypes.data % 64 :][:256]
    if array is not None:
        block[: array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)
    return block


@pytest.fixture(scope="module", params=BUILDS)
def library(request, tmp_path_factory):
    build, folder = request.param, tmp_path_factory.mktemp("words")
    lines = ['#include "simd/simd.h"', "int vector_bytes(void) { return VECTOR_BYTES; }"]
    lines += [wrapper(name, *signature) for name, signature in WORDS.items()]
    lines.append("vint select_unless(vint m, vint a, vint b) { return v_select(v_not(m), a, b); }")
    lines.append(wrapper("select_unless", "vint", ["vint"] * 3))
    (folder / "words.c").write_text("\n".join(lines))
    isa = build.removesuffix(NARROW)
    options = f"-O2 -shared -fPIC -ffp-contract=off -fno-strict-aliasing -Werror -DPC_{isa.upper()}"
    compiler = [*shlex.split(os.environ.get("CC", "cc")), *options.split(), *FLAGS.get(build, [])]
    subprocess.run(
        [*compiler, "-I", CSRC, "words.c", "-o", "words.so", "-lm"], cwd=folder, check=True
    )
    return ctypes.CDLL(str(folder / "words.so"))


def call(library, name, *blocks):
    out = aligned()
    pointers = (ctypes.c_void_p * 8)(*(block.ctypes.data for block in blocks))
    getattr(library, f"call_{name}")(ctypes.c_void_p(out.ctypes.data), pointers)
    return out


def test_a_selection_by_an_inverted_mask(library):
    """GCC 12 got this wrong in the AVX-512 build of the files that keep 32-byte vectors."""
    mask, a, b = np.uint8([255, 0] * 32), np.full(64, 1, np.uint8), np.full(64, 2, np.uint8)
    out = call(library, "select_unless", *map(aligned, (mask, a, b)))
    assert out[:16].tolist() == [2, 1] * 8


def test_every_word_has_a_reference():
    assert set(WORDS) == set(REFERENCES) | MEMORY_WORDS


@pytest.mark.parametrize(
    "headers",
    [
        ("sse4.h", "x86_blends.h", "x86.h"),
        ("avx2.h", "x86_blends.h", "x86.h"),
        ("avx512.h", "x86.h"),
        ("neon.h",),
    ],
    ids=str,
)
def test_every_isa_has_the_same_words(headers):
    assert words_in(*headers) == words_in("scalar.h")


def draw_argument(draw, kind, lane_type, size):
    if kind == "int":
        return np.int32(draw.rng.integers(np.dtype(lane_type).itemsize * 8))
    if kind.endswith("_t") or kind in ("float", "double"):
        return draw.array(lane_type, (5,))[0]
    size = 256 if "*" in kind else size
    return draw.array(lane_type, (size // np.dtype(lane_type).itemsize,))


def check_word(library, name, draw):
    size = library.vector_bytes()
    lane_type, result_type, reference = REFERENCES[name]
    arguments = [draw_argument(draw, kind, lane_type, size) for kind in WORDS[name][1] if kind]
    if len(arguments) > 1 and WORDS[name][1][0] == WORDS[name][1][1]:
        ties = draw.rng.random(arguments[0].size) < 0.2
        arguments[1] = np.where(ties, arguments[0], arguments[1])
    arguments = DOMAINS.get(name, lambda *given: given)(*arguments)
    out = call(library, name, *map(aligned, arguments))[:size].view(result_type)
    exact = [each.astype(np.int64) if each.dtype.kind in "iu" else each for each in arguments]
    expected = np.asarray(reference(*exact)).astype(result_type)
    actual = out[0] if WORDS[name][0] == "bool" else out
    expected = expected[: out.size] if expected.ndim else expected
    if name in TOLERANCES:
        np.testing.assert_allclose(actual, expected, *TOLERANCES[name], err_msg=name)
        return
    np.testing.assert_array_equal(actual, expected, err_msg=f"{name}{arguments}")
    assert ((np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)).all(), name


def test_words_match_numpy(library):
    draw, names = Draw(1, 1), list(REFERENCES)
    if library.vector_bytes() == 64 and "avx512vbmi" not in Path("/proc/cpuinfo").read_text():
        names.remove("u8_translate")  # no kernel runs it on such a CPU
    with np.errstate(all="ignore"):
        for name in names:
            for _ in range(ROUNDS):
                check_word(library, name, draw)


@pytest.mark.parametrize("name", sorted(MEMORY_WORDS - {"v_fence"}))
def test_stores_write_one_vector(library, name):
    size, target, value = library.vector_bytes(), aligned(), np.arange(1, 65, dtype=np.uint8)
    size = 16 if name == "v_store_block" else size
    call(library, name, target, aligned(value))
    call(library, "v_fence")
    assert target.tolist() == [*value[:size], *[0] * (256 - size)]
