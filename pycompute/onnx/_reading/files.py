"""A model's file, whose weights are mapped rather than parsed.

Parsing would hold two more copies of every weight. So their bytes are left out of what `onnx`
reads, and they are described as external data, in the model's own file.
"""

import mmap
import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from pycompute.onnx._reading.errors import malformed, quoted

GRAPH, INITIALIZER, RAW_DATA = 7, 5, 9  # field numbers, each in the message before
LEAST_MAPPED_BYTES = 1024
OWN_FILE = ""
FIXED_SIZES = {1: 8, 5: 4}  # by protobuf's wire type


def _varint(data: Any, at: int) -> tuple[int, int]:
    if (value := data[at]) < 128:
        return value, at + 1
    value = 0
    for shift in range(0, 70, 7):
        value, at = value | (data[at] & 127) << shift, at + 1
        if data[at - 1] < 128:
            return value, at
    raise DecodeError("a number is too long")


def _split(data: Any, start: int, end: int, number: int) -> Iterator[tuple[int, int, bool]]:
    """A message as spans: the contents of each large field of this number, and the rest."""
    at = start
    while at < end:
        first = at
        tag, at = _varint(data, at)
        if tag & 7 in FIXED_SIZES:
            at += FIXED_SIZES[tag & 7]
        elif tag & 7 == 0:
            _, at = _varint(data, at)
        elif tag & 7 == 2 and tag >> 3:
            size, at = _varint(data, at)
            at += size
            if tag >> 3 == number and size >= LEAST_MAPPED_BYTES and at <= end:
                yield from ((start, first, False), (at - size, at, True))
                start = at
        else:
            raise DecodeError("a field is of no known kind")
    if at > end:
        raise DecodeError("it is cut short")
    yield start, end, False


def _parse(data: Any) -> onnx.ModelProto:
    """Protobuf merges a message that is read in parts."""
    model = onnx.ModelProto()
    for start, end, is_graph in _split(data, 0, len(data), GRAPH):
        if not is_graph:
            model.MergeFromString(data[start:end])
            continue
        for first, last, is_tensor in _split(data, start, end, INITIALIZER):
            if is_tensor:
                _parse_tensor(model.graph.initializer.add(), data, first, last)
            else:
                model.graph.MergeFromString(data[first:last])
    return model


def _parse_tensor(tensor: onnx.TensorProto, data: Any, first: int, last: int) -> None:
    place: dict[str, object] = {}
    for start, end, is_raw in _split(data, first, last, RAW_DATA):
        if is_raw:
            place = {"location": OWN_FILE, "offset": start, "length": end - start}
        else:
            tensor.MergeFromString(data[start:end])
    if place and tensor.data_location != tensor.EXTERNAL:
        tensor.data_location = tensor.EXTERNAL
        del tensor.external_data[:]
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))


def _mapped(path: Path) -> Any:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{quoted(str(path))} is not a regular file")
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if status.st_size else b""


class ModelFile:
    """It is needed only while the model is loaded."""

    def __init__(self, source: object) -> None:
        self._path: Path | None = None
        self._maps: dict[str, Any] = {}
        if isinstance(source, onnx.ModelProto):
            self.model = source
        elif isinstance(source, str | os.PathLike):
            self._path = Path(os.fsdecode(source)).absolute()
            self.model = self._read(_mapped(self._path), quoted(str(source)))
        elif isinstance(source, bytes | bytearray):
            self.model = self._read(bytes(source), "the data")
        else:
            kind = type(source).__name__
            raise TypeError(f"a model is a path, an onnx.ModelProto or its bytes; got {kind}")
        if not self.model.HasField("graph") or not self.model.opset_import:
            raise malformed("it lacks a graph or its operator sets; the file may be cut short")

    def _read(self, data: Any, name: str) -> onnx.ModelProto:
        self._maps[OWN_FILE] = data
        try:
            return _parse(data)
        except (DecodeError, IndexError) as error:
            reason = "it is cut short" if isinstance(error, IndexError) else error
            raise ValueError(f"{name} is not a whole ONNX model: {reason}") from None

    def external_bytes(self, tensor: onnx.TensorProto, size: int) -> memoryview:
        """`size` is what the tensor's shape needs."""
        name, place = quoted(tensor.name), {each.key: each.value for each in tensor.external_data}
        location = place.get("location", OWN_FILE)
        if location not in self._maps:
            self._maps[location] = _mapped(self._beside(location, name))
        data = memoryview(self._maps[location])
        try:
            offset, length = int(place.get("offset", 0)), int(place.get("length", size))
        except ValueError:
            raise malformed(f"the offset or the length of {name} is no integer") from None
        if offset < 0 or length < 0 or offset + length > len(data):
            raise malformed(f"the data of {name} lies beyond the end of {quoted(location)}")
        return data[offset : offset + length]

    def _beside(self, location: Any, name: str) -> Path:
        if self._path is None:
            raise ValueError(f"{name} has external data, so the model must be loaded by its path")
        if isinstance(location, str) and location and "\0" not in location:
            path = Path(os.path.realpath(self._path.parent / location))
            # A hub's cache has links to both files, which lie together in another folder.
            folders = self._path.parent.resolve(), self._path.resolve().parent
            if not PurePath(location).anchor and any(map(path.is_relative_to, folders)):
                return path
        raise ValueError(
            f"the data of {name} is at {quoted(location)}, which is outside the model's folder"
        )

    def forget_pages(self) -> None:
        """Those that have been read count as the process's memory, until this."""
        for data in self._maps.values():
            if hasattr(data, "madvise"):
                data.madvise(mmap.MADV_DONTNEED)
