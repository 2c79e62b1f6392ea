"""What a launcher gets: one pass of a program, and the means to launch kernels for it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pycompute._backends.opencl.lowering.array_ref import (
    MAX_ALIGNMENT,
    SCRATCH,
    ArrayRef,
    dense_strides,
)
from pycompute._backends.opencl.lowering.by_value import ByValue
from pycompute._backends.opencl.lowering.launch import (
    Launch,
    in_whole_groups,
    is_legal_group,
    legal_group,
    padded,
    usual_groups,
)
from pycompute._backends.opencl.lowering.ptx import Ptx
from pycompute._backends.opencl.lowering.settings import (
    Choice,
    RowWiseReductionParameters,
    Settings,
)
from pycompute._backends.opencl.lowering.source import Define
from pycompute._backends.opencl.lowering.subnormals import refuse_if_flushed
from pycompute._backends.opencl.runtime.device import Device
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._backends.opencl.runtime.upload import Upload
from pycompute._graph.tensors import C128, F64, U8, DType, Shape
from pycompute._pycompute import Formula, RecipeBase, kernel_name, pinned

BYTES_PER_LAUNCH = 8192  # of its kernel and its Python objects, roughly
STORED_BYTES = 512  # by one launch; any device takes arguments of 1024 bytes in all


class GroupTooLargeError(Exception):
    """A compiled kernel allows fewer work-items than its device; the argument says how many."""


class Recipe(RecipeBase):
    """The launches of one window, for arrays of given strides and offsets."""

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.launches: list[Launch] = []
        self.chosen: dict[str, Choice] = {}
        self.candidates: dict[str, list[Choice]] = {}
        self.rows: RowWiseReductionParameters | None = None  # of its first row reduction
        self.nbytes = 0  # that it keeps alive, on the host and on the device

    def seal(self, launches: Sequence[Launch]) -> None:
        super().seal(launches)
        uploads = {upload for launch in launches for upload in launch.uploads()}
        self.nbytes = BYTES_PER_LAUNCH * len(launches) + sum(each.nbytes for each in uploads)


@dataclass
class Job:
    """A window of one pass. It is never empty, except for `gemv` and `reduce`."""

    primitive: str
    dtype: DType | None  # that it works in, unless it takes any
    attributes: Mapping[str, Any]  # any of them may be a `Number`: see by_value.py
    inputs: list[ArrayRef]
    outputs: list[ArrayRef]
    window: tuple[slice, ...]  # the part of the first output to write
    device: Device
    max_group: int  # the most work-items that a group may have
    settings: Settings
    recipe: Recipe
    _scratch_used: int
    _stored: dict[ByValue, int] = field(init=False, default_factory=dict)  # offsets in the scratch

    @property
    def tuning_name(self) -> str:
        """The name under which its tuning results are stored, such as `add_u8`."""
        return kernel_name(self.primitive, self.dtype)

    @property
    def target(self) -> GPUTarget:
        return self.settings.target or self.device.target

    @property
    def on_cpu(self) -> bool:
        return self.target is GPUTarget.CPU

    @property
    def ptx(self) -> Ptx:
        """Kernels see `basics` as `NVIDIA`, which also promises warps, and others as `PTX_*`."""
        return self.device.ptx if self.target is GPUTarget.NVIDIA else Ptx()

    @property
    def folding_items(self) -> int:
        """The size of a group that works together as statistics/groups.cl does: a power of two."""
        return self.group_up_to(32 if self.on_cpu else 256)

    def group_up_to(self, wanted: int) -> int:
        """The largest power of two that is neither more work-items than wanted nor than allowed."""
        return 1 << min(wanted, self.max_group, self.device.max_items[0]).bit_length() - 1

    def choose(self, name: str, default: Choice, candidates: Iterable[Choice]) -> Choice:
        """A parameter that `tune` may search. Each candidate must be legal on this device."""
        key, legal = f"{self.tuning_name}.{name}", list(dict.fromkeys([default, *candidates]))
        stored = (self.settings.choices or {}).get(key)
        choice = legal[legal.index(stored)] if stored in legal else default
        self.recipe.chosen.setdefault(key, choice)
        self.recipe.candidates.setdefault(key, legal)
        return choice

    def prefers(self, method: str, *, unless_tuned: str | tuple[str, ...]) -> bool:
        """Whether to use a method, unless a stored choice belongs to the one that it stands in for.

        The names of that one's choices start with `unless_tuned`. `tune` tries both methods.
        """
        keys = (key.partition(".") for key in self.settings.choices or {})
        is_tuned = any(
            owner == self.tuning_name and name.startswith(unless_tuned) for owner, _, name in keys
        )
        return self.choose(method, (int(not is_tuned),), [(0,), (1,)]) == (1,)

    def scratch(self, shape: Shape, dtype: DType) -> ArrayRef:
        """Dense working memory for this pass, with nothing in it."""
        offset = -(-self._scratch_used // MAX_ALIGNMENT) * MAX_ALIGNMENT
        self._scratch_used = offset + max(math.prod(shape), 1) * dtype.itemsize
        self.recipe.scratch_bytes = max(self.recipe.scratch_bytes, self._scratch_used)
        return ArrayRef(SCRATCH, offset, shape, dense_strides(shape, dtype), dtype)

    def table(self, values: np.ndarray[Any, Any]) -> ArrayRef:
        """A read-only copy of values that follow from shapes and options."""
        refuse_if_flushed(self.device, [values])
        strides = dense_strides(values.shape, values.dtype)
        return ArrayRef(Upload(self.device, values), 0, values.shape, strides, values.dtype)

    def table_of(self, numbers: Sequence[Any], dtype: DType) -> ArrayRef:
        """A vector of numbers, which may vary."""
        given = ByValue(tuple(numbers), dtype)
        if given.varies:
            return ArrayRef(given, 0, (len(numbers),), (dtype.itemsize,), dtype)
        return self.table(np.frombuffer(given.tobytes(), dtype))

    def in_memory(self, array: ArrayRef) -> ArrayRef:
        """Varying numbers that a kernel reads as an array are written by a launch before it."""
        given = array.base_data
        if not isinstance(given, ByValue) or array.is_by_value:
            return array
        if given not in self._stored:
            size = given.dtype.itemsize
            memory, count = self.scratch((len(given.numbers) * size,), U8), STORED_BYTES // size
            for start in range(0, len(given.numbers), count):
                block = ByValue(given.numbers[start : start + count], given.dtype)
                nbytes = len(block.numbers) * size
                args = [memory[start * size :], block.padded(STORED_BYTES), nbytes]
                grid = (nbytes,), (self.group_up_to(32),)
                self.launch("store_numbers.cl", "store_numbers", args, *grid, BYTES=STORED_BYTES)
            self._stored[given] = memory.offset
        return replace(array, base_data=SCRATCH, offset=self._stored[given] + array.offset)

    def require_float64(self) -> None:
        if not self.device.has_float64:
            raise TypeError(
                f"{self.tuning_name} needs float64 for these arguments, and"
                f" {self.device.name} has none"
            )

    def launch(
        self,
        file: str,
        name: str,
        args: Sequence[Any],
        size: Sequence[int],
        group: Sequence[int],
        /,
        *,
        any_group: bool = False,
        **defines: Define,
    ) -> None:
        """Add a launch of the kernel `name` in `families/<file>`, built with the `defines`.

        An `ArrayRef` among `args` is a `TENSORn`, a Python integer is a `long`, and a number that
        may vary is a `ByValue`. `size` counts work-items, fastest axis first, and is rounded up to
        whole groups. With `any_group`, the group is a default that hints, tuning and limits may
        change.
        """
        if 0 in size:
            return
        args = [self.in_memory(each) if isinstance(each, ArrayRef) else each for each in args]
        defines = {define: pinned(value) for define, value in defines.items()}
        dtypes = [getattr(each, "dtype", None) for each in args] + [*defines.values()]
        if any(isinstance(each, np.dtype) and each in (F64, C128) for each in dtypes):
            self.require_float64()
        refuse_if_flushed(self.device, args)
        ptx = self.ptx
        gates = {
            "NVIDIA": ptx.basics,
            "PTX_NO_ALLOCATE": ptx.no_allocate,
            "PTX_MMA_F64": ptx.mma_f64,
        }
        compiled = self.device.compiled(file, name, defines | gates)
        launch = Launch(compiled, args)
        limit = self.device.group_limit(launch.kernel())
        if any_group:
            group = self._free_group(name, group, limit)
        elif not is_legal_group(group, self.device, limit):
            raise GroupTooLargeError(min(limit, self.max_group // 2))
        launch.size, launch.group = in_whole_groups(size, group), tuple(group)
        self.recipe.launches.append(launch)

    def _free_group(self, name: str, default: Sequence[int], limit: int) -> Shape:
        axes, hint = len(default), self.settings.lws_hint
        if hint is not None and is_legal_group(hint, self.device, limit):
            return padded(hint, axes)
        legal = [each for each in usual_groups(axes) if is_legal_group(each, self.device, limit)]
        return self.choose(f"{name}_group", legal_group(default, self.device, limit), legal)
