"""ONNX's element types. float16 is float32 from a model's inputs to its outputs."""

from typing import Any

from onnx import TensorProto as Code

from pycompute._graph import tensors
from pycompute._graph.tensors import BOOL, F16, F32, F64, DType

DTYPES: dict[int, DType] = {
    Code.FLOAT: F32,
    Code.DOUBLE: F64,
    Code.FLOAT16: F16,
    Code.BOOL: BOOL,
    Code.UINT8: tensors.U8,
    Code.UINT16: tensors.U16,
    Code.UINT32: tensors.U32,
    Code.UINT64: tensors.U64,
    Code.INT8: tensors.I8,
    Code.INT16: tensors.I16,
    Code.INT32: tensors.I32,
    Code.INT64: tensors.I64,
}
FLOATS = F32, F64
INTEGERS = tuple([each for each in DTYPES.values() if each.kind in "iu"])
NUMBERS = FLOATS + INTEGERS
ALL = (*NUMBERS, BOOL)


class UnsupportedTypeError(NotImplementedError):
    pass


def dtype_of(code: int) -> DType:
    if code not in DTYPES:
        name = Code.DataType.Name(code).lower() if code in Code.DataType.values() else code
        raise UnsupportedTypeError(f"the type {name}")
    return DTYPES[code]


def working(dtype: DType) -> DType:
    return F32 if dtype == F16 else dtype


def widened(x: Any) -> Any:
    return x.astype(F32) if getattr(x, "dtype", None) is F16 else x
