"""What a launcher gets: one pass of a program, and the means to launch kernels for it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pycompute._backends.opencl.lowering.array_ref import (
    MAX_ALIGNMENT,
    SCRATCH,
    ArrayRef,
    dense_strides,
)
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
from pycompute._graph.tensors import C128, F64, DType, Shape
from pycompute._pycompute import kernel_name


class GroupTooLargeError(Exception):
    """A compiled kernel allows fewer work-items than its device; the argument says how many."""


@dataclass
class Recipe:
    """The launches of one window, for arrays of given strides and offsets."""

    scratch_bytes: int
    launches: list[Launch] = field(default_factory=list)
    chosen: dict[str, Choice] = field(default_factory=dict)
    candidates: dict[str, list[Choice]] = field(default_factory=dict)
    rows: RowWiseReductionParameters | None = None  # of its first row reduction
    owner: object = None  # whose buffers the kernels' arguments hold


@dataclass
class Job:
    """A window of one pass. It is never empty, except for `gemv` and `reduce`."""

    primitive: str
    dtype: DType | None  # that it works in, unless it takes any
    attributes: Mapping[str, Any]
    inputs: list[ArrayRef]
    outputs: list[ArrayRef]
    window: tuple[slice, ...]  # the part of the first output to write
    device: Device
    max_group: int  # the most work-items that a group may have
    settings: Settings
    recipe: Recipe
    _scratch_used: int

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
        """Kernels see `basics` as `NVIDIA`, which also promises warps, and `PTX_NO_ALLOCATE`."""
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
        return ArrayRef(self.device.upload(values), 0, values.shape, strides, values.dtype)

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
        """Add a launch of the kernel `name` in `kernels/<file>`, built with the `defines`.

        A view among `args` is a `TENSORn`, a Python integer is a `long`, and other numbers are
        NumPy scalars. `size` counts work-items, fastest axis first, and is rounded up to whole
        groups. With `any_group`, the group is a default that hints, tuning and limits may change.
        """
        if 0 in size:
            return
        dtypes = [getattr(each, "dtype", None) for each in args] + [*defines.values()]
        if any(isinstance(each, np.dtype) and each in (F64, C128) for each in dtypes):
            self.require_float64()
        refuse_if_flushed(self.device, args)
        gates = {"NVIDIA": self.ptx.basics, "PTX_NO_ALLOCATE": self.ptx.no_allocate}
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
