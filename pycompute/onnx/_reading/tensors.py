"""ONNX's tensors as arrays."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

from pycompute._graph.tensors import BOOL, MAX_DIMS
from pycompute.onnx._reading.errors import malformed, quoted
from pycompute.onnx._reading.files import ModelFile
from pycompute.onnx._types import dtype_of


def array_of(tensor: TensorProto, file: ModelFile) -> Any:
    """It may be a view of the file, so what is kept must be a copy."""
    dtype, shape, name = dtype_of(tensor.data_type), tuple(tensor.dims), quoted(tensor.name)
    if len(shape) > MAX_DIMS or min(shape, default=0) < 0:
        raise malformed(f"{name} must have at most {MAX_DIMS} axes of no negative length")
    size = math.prod(shape) * dtype.itemsize
    if tensor.data_location == TensorProto.EXTERNAL:
        data: Any = file.external_bytes(tensor, size)
    elif tensor.HasField("raw_data"):
        data = tensor.raw_data
    else:
        try:
            return onnx.numpy_helper.to_array(tensor)
        except (ValueError, OverflowError):
            raise malformed(f"the values of {name} do not fit its shape {shape}") from None
    if len(data) != size:
        raise malformed(f"{name} has {len(data)} bytes, but {dtype} of shape {shape} needs {size}")
    array = np.frombuffer(data, dtype).reshape(shape)
    return np.asarray(array.view(np.uint8) != 0) if dtype == BOOL else array
