"""Running ONNX models, alone or as a step of a pipeline."""

try:
    import onnx as _onnx  # noqa: F401
except ImportError as error:
    raise ImportError(
        "pycompute.onnx needs onnx, the extra 'onnx', to read the files: pip install onnx"
    ) from error

from pycompute.onnx import backend
from pycompute.onnx._model import Model, ValueInfo, load
from pycompute.onnx._reading.errors import UnsupportedModelError

__all__ = ["Model", "UnsupportedModelError", "ValueInfo", "backend", "load"]
