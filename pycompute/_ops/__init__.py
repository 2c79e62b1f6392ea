"""The definitions of the operations, by family. Every module here is loaded."""

from pycompute._graph.operation import public_names
from pycompute._process.modules import import_all

import_all(__name__)
globals().update(public_names)
__all__ = sorted(public_names)
