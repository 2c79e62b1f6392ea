"""Compute kernels for NumPy arrays that are configured once and run on any window.

`operations()` lists the operations. Each is called as `pc.add(a, b, out=None)`, checked without
memory as `pc.add.validate(a, b)`, or made into a `Kernel` as `pc.add.configure(a, b)`. `pipeline`
makes one operation of several. Import `pycompute.cl` for the classes of the OpenCL back end.
"""

import pkgutil as _pkgutil
import typing as _typing

# In a checkout's root, this folder hides the installed one, which has the compiled module.
__path__ = _pkgutil.extend_path(__path__, __name__)

from pycompute import _rewrites  # noqa: F401
from pycompute._backends import cpu as _cpu  # noqa: F401
from pycompute._graph.operation import operations as operations
from pycompute._graph.pipeline import pipeline as pipeline
from pycompute._graph.tensors import TensorInfo as TensorInfo
from pycompute._ops import *
from pycompute._process import settings as _settings
from pycompute._process import threadpool as _threadpool
from pycompute._pycompute import BorderSize as BorderSize
from pycompute._pycompute import Kernel as Kernel
from pycompute._pycompute import Window as Window
from pycompute._pycompute import available_isas as available_isas
from pycompute._pycompute import constant as constant
from pycompute._pycompute import get_num_threads as get_num_threads
from pycompute._pycompute import isa as isa
from pycompute._pycompute import set_isa as set_isa
from pycompute._pycompute import set_num_threads as set_num_threads

__version__ = "0.1.0"

if not _typing.TYPE_CHECKING:  # type checkers follow the imports above instead
    __all__ = [name for name in dir() if not name.startswith("_")]

_settings.apply_environment()
_threadpool.register_when_imported(__version__)
