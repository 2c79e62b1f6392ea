"""What the C and OpenCL sources must keep to, read from their text."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import pycompute as pc
from pycompute._ops.color.formats import Arrangement
from pycompute._ops.color.models import Formula
from pycompute._ops.color.planes import Storage
from pycompute._ops.indexing.combining import Combination
from pycompute._ops.nn.functions import Function
from pycompute._ops.nn.pooling import PoolKind
from pycompute._pycompute import DTYPES

ROOT = Path(__file__).parents[2]
CSRC, OPENCL = ROOT / "csrc", ROOT / "pycompute/_backends/opencl/families"


@pytest.fixture(scope="module")
def included_folders():
    """For each folder of csrc, the other folders whose headers it includes."""
    folders = defaultdict(set)
    for path in CSRC.rglob("*.[ch]"):
        own = path.parent.relative_to(CSRC)
        for header in re.findall(r'^\s*#\s*include "(.+)"', path.read_text(), re.MULTILINE):
            assert (CSRC / header).is_file(), f"{path} must name {header} from csrc"
            folders[own] |= {Path(header).parent} - {own}
    assert folders
    return folders


def test_includes_between_folders_have_no_circles(included_folders):
    TopologicalSorter(included_folders).prepare()  # its error names the circle


def test_kernels_and_the_runtime_meet_only_in_kernel_h(included_folders):
    for folder, others in included_folders.items():
        if folder.parts[:1] == ("runtime",):
            assert {each.parts[0] for each in others if each.parts} <= {"runtime", "platform"}
        else:
            assert not any(each.parts[:1] == ("runtime",) for each in others), folder


def names(choices):
    assert all(each == n for n, each in enumerate(choices) if isinstance(each, int))
    return [getattr(each, "name", each).upper() for each in choices]


def constant_names(holder):
    by_number = {n: name for name, n in vars(holder).items() if name.isupper()}
    return [by_number[n] for n in range(len(by_number))]


def dtype_name(dtype):
    return "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


# Python passes these to kernels as numbers: the names from 0 on, and the files that repeat them.
SHARED_ENUMS = {
    "dtype": ([dtype_name(each) for each in DTYPES], "kernel.h"),
    "rounding": (names(pc.RoundingPolicy), "elementwise/rounding.h common.cl"),
    "border": (names(pc.BorderMode), "image/image.h common.cl"),
    "interpolation": (names(pc.Interpolation), "image/resize/taps.h"),
    "arrangement": (constant_names(Arrangement), "image/color/formats.h color/convert.cl"),
    "colour formula": (constant_names(Formula), "image/color/models.c color/models.cl"),
    "storage": (constant_names(Storage), "image/color/planes.h"),
    "block norm": (names(pc.BlockNorm), "image/features/hog_descriptor.c features/hog.cl"),
    "reduction": (names(pc.ReduceOp), "dense/reduce/reduce.c"),
    "activation": (["NO_ACTIVATION", *names(Function)], "nn/activate.h nn/activate.cl"),
    "combination": (
        [f"COMBINE_{name}" for name in names(Combination)],
        "indexing/combine.h indexing/combine.cl",
    ),
    "pooling": (names(PoolKind), "nn/pool.c nn/pool.cl"),
}


def numbers_in(path):
    """The value of each member of the file's plain enums, and of each define that is a number."""
    text = re.sub(r"//.*|/\*.*?\*/", "", path.read_text())
    found = [
        (name, int(n)) for name, n in re.findall(r"#define (\w+) (\d+) *$", text, re.MULTILINE)
    ]
    for members in re.findall(r"enum \{([\w\s,]+)\}", text):
        found += [(name, n) for n, name in enumerate(re.findall(r"\w+", members))]
    return {without_prefix(name): n for name, n in found}


def without_prefix(name):
    return re.sub(r"^(PC|IN|PACKED)_", "", name)


def check_numbers(members, files):
    expected = {without_prefix(name): n for n, name in enumerate(members)}
    for file in files.split():
        found = numbers_in((OPENCL if file.endswith(".cl") else CSRC) / file)
        assert {name: found.get(name) for name in expected} == expected, file


@pytest.mark.parametrize("enum", SHARED_ENUMS)
def test_c_and_opencl_number_an_enum_as_python_does(enum):
    check_numbers(*SHARED_ENUMS[enum])


def test_opencl_numbers_the_launchers_own_enums_as_they_do():
    pytest.importorskip("pyopencl")
    from pycompute._backends.opencl.families.dense import row_parameters, rows
    from pycompute._backends.opencl.families.nn import normalisation

    check_numbers(names(normalisation.LINE_OPS), "nn/lines.cl")
    check_numbers(names(rows.LineFold), "dense/rows_folds.cl")
    check_numbers(names(row_parameters.POLICIES), "dense/rows_fetch.cl")
