"""The public names that belong to no family."""

from pycompute._core.operation import operations
from pycompute._core.options import BorderMode, BorderSize, ConvertPolicy, Norm, RoundingPolicy
from pycompute._core.pipeline import pipeline
from pycompute._core.tensor import TensorInfo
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

__all__ = [
    "BorderMode",
    "BorderSize",
    "ConvertPolicy",
    "Kernel",
    "Norm",
    "RoundingPolicy",
    "TensorInfo",
    "Window",
    "available_isas",
    "constant",
    "get_num_threads",
    "isa",
    "operations",
    "pipeline",
    "set_isa",
    "set_num_threads",
]
