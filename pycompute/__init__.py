"""Compute kernels for NumPy arrays that are configured once and run on any window."""

import contextlib as _contextlib
import pkgutil as _pkgutil

# In a checkout's root, this folder hides the installed one, which has the compiled module.
__path__ = _pkgutil.extend_path(__path__, __name__)

from pycompute._core import settings as _settings
from pycompute._core.operation import operations
from pycompute._core.options import BorderMode, BorderSize, ConvertPolicy, Norm, RoundingPolicy
from pycompute._core.tensor import TensorInfo
from pycompute._ops.elementwise.arithmetic import absdiff, add, subtract
from pycompute._ops.elementwise.bitwise import bitwise_and, bitwise_not, bitwise_or, bitwise_xor
from pycompute._ops.elementwise.conversion import convert, floor
from pycompute._ops.elementwise.masks import blend, threshold
from pycompute._ops.elementwise.multiply import PixelWiseMultiplicationKernel, multiply
from pycompute._ops.elementwise.polar import magnitude, phase
from pycompute._pycompute import (
    Kernel,
    Window,
    available_isas,
    constant,
    get_num_threads,
    isa,
    set_isa,
    set_num_threads,
)

__version__ = "0.1.0"

__all__ = [
    "BorderMode",
    "BorderSize",
    "ConvertPolicy",
    "Kernel",
    "Norm",
    "PixelWiseMultiplicationKernel",
    "RoundingPolicy",
    "TensorInfo",
    "Window",
    "absdiff",
    "add",
    "available_isas",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "blend",
    "constant",
    "convert",
    "floor",
    "get_num_threads",
    "isa",
    "magnitude",
    "multiply",
    "operations",
    "phase",
    "set_isa",
    "set_num_threads",
    "subtract",
    "threshold",
]

_settings.apply_environment()
with _contextlib.suppress(ImportError):
    from pycompute._core import threadpool as _threadpool  # noqa: F401
