"""Lowering an expression to the code of csrc/expression/machine.h."""

from pycompute._backends.cpu.expressions import lowering  # noqa: F401
