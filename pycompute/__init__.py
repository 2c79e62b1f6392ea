"""Compute kernels for NumPy arrays that are configured once and run on any window.

`operations()` lists the operations. Each is called as `pc.add(a, b, out=None)`, checked without
memory as `pc.add.validate(a, b)`, or made into a `Kernel` as `pc.add.configure(a, b)`. `pipeline`
makes one operation of several. Import `pycompute.cl` for the classes of the OpenCL back end.
"""

import pkgutil as _pkgutil
import typing as _typing

# In a checkout's root, this folder hides the installed one, which has the compiled module.
__path__ = _pkgutil.extend_path(__path__, __name__)

from pycompute._core import forks as _forks  # noqa: F401
from pycompute._core import settings as _settings
from pycompute._core import threadpool as _threadpool
from pycompute._core.public import *
from pycompute._ops.color import *
from pycompute._ops.dense import *
from pycompute._ops.elementwise import *
from pycompute._ops.features import *
from pycompute._ops.filters import *
from pycompute._ops.geometry import *
from pycompute._ops.nn import *
from pycompute._ops.sparse import *
from pycompute._ops.statistics import *

__version__ = "0.1.0"

if not _typing.TYPE_CHECKING:  # type checkers follow the imports above instead
    __all__ = [name for name in dir() if not name.startswith("_")]

_settings.apply_environment()
_threadpool.register_when_imported()
