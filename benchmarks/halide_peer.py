"""Halide as a peer. It is compiled for this CPU and for the image's exact size."""

import time
from collections.abc import Callable
from typing import Any

import halide as hl
import numpy as np

import pycompute as pc

x, y, strip = hl.Var("x"), hl.Var("y"), hl.Var("strip")
STRIP_ROWS = 64


class Schedule:
    """Vectors along each row, and a strip of rows for each task."""

    def __init__(self, image: np.ndarray, vectors: int) -> None:
        self.source, (self.height, self.width) = hl.Buffer(image), image.shape
        self.lanes = vectors * hl.get_host_target().natural_vector_size(hl.UInt(8))
        self.result = hl.Func("result")
        self.stages: list[Any] = []

    def pixel(self, column: Any, row: Any) -> Any:
        """Rows outside the image are reflected."""
        last = self.height - 1
        row = hl.max(row, -row)
        return self.source[column, hl.clamp(hl.min(row, 2 * last - row), 0, last)]

    def stage(self, value: Any) -> Any:
        """Stored a row at a time, in a window that slides down the strip."""
        stage = hl.Func()
        stage[x, y] = value
        self.stages.append(stage.vectorize(x, self.lanes))
        return stage

    def padded_stage(self, value: Callable[[Any], Any], reach: int) -> Any:
        """A stage with reflected ends. This is faster than Halide's boundary conditions."""
        stage, inside, last = hl.Func(), hl.RDom([(0, self.width)]), self.width - 1
        stage[x, y] = hl.undef(value(x).type())
        stage[inside.x, y] = value(inside.x)
        stage.update(0).vectorize(inside.x, self.lanes, hl.TailStrategy.GuardWithIf)
        for step in range(1, reach + 1):
            for outer, inner in (-step, step), (last + step, last - step):
                stage[outer, y] = stage[inner, y]
                stage.update(stage.num_update_definitions() - 1).unscheduled()
        self.stages.append(stage.align_storage(x, self.lanes))
        return stage

    def compile(self, value: Any, *, parallel: bool) -> Any:
        result = self.result
        result[x, y] = value
        output = result.output_buffer()
        output.dim(0).set_bounds(0, self.width)
        output.dim(1).set_bounds(0, self.height).set_stride(self.width)
        result.split(y, strip, y, STRIP_ROWS if parallel else self.height).vectorize(x, self.lanes)
        if parallel:
            result.parallel(strip)
        for stage in self.stages:
            stage.store_at(result, strip).compute_at(result, y)
        target = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
        return result.compile_to_callable([], target)


def blurred(schedule: Schedule, reach: int = 0) -> Any:
    """The 5×5 Gaussian, which may be read up to `reach` columns outside the image."""

    def weighed(tap: Callable[[int], Any]) -> Any:
        a, b, c, d, e = (hl.u16(tap(offset)) for offset in range(-2, 3))
        return (a + e) + (b + d) * 4 + c * 6

    down = schedule.padded_stage(
        lambda column: weighed(lambda offset: schedule.pixel(column, y + offset)), 2 + reach
    )
    return hl.u8((weighed(lambda offset: down[x + offset, y]) + 128) >> 8)


def edges(schedule: Schedule, level: int) -> Any:
    soft = schedule.stage(blurred(schedule, 1))

    def slope(across: int, down: int) -> Any:
        return hl.i16(soft[x + across, y + down]) - hl.i16(soft[x - across, y - down])

    gx = slope(1, 1) + slope(1, -1) + 2 * slope(1, 0)
    gy = slope(1, 1) - slope(1, -1) + 2 * slope(0, 1)
    # Any slope over the level is an edge, so the squares can stay in 16 bits.
    a, b = (hl.min(hl.i16(hl.abs(each)), level + 1) for each in (gx, gy))
    return hl.select(a * a + b * b > level * level + level, hl.u8(255), hl.u8(0))


def sharpened(schedule: Schedule) -> Any:
    doubled = 2 * hl.i16(schedule.source[x, y]) - hl.i16(blurred(schedule))
    return hl.u8(hl.clamp(doubled, 0, 255))


def unsharp_mask(schedule: Schedule, amount: float) -> Any:
    pixel = hl.f32(schedule.source[x, y])
    sharp = pixel + hl.f32(amount) * (pixel - hl.f32(blurred(schedule)))
    return hl.u8(hl.clamp(hl.i32(hl.round(sharp)), 0, 255))


class Peer:
    """Runs on one thread when we do, and otherwise on all. A step makes this many `vectors`."""

    def __init__(
        self, algorithm: Callable[[Schedule], Any], image: np.ndarray, out: np.ndarray, vectors: int
    ) -> None:
        self.out, self.buffer, self.compiled, seconds = out, hl.Buffer(out), {}, []
        for parallel in False, True:
            start, schedule = time.perf_counter(), Schedule(image, vectors)
            self.compiled[parallel] = schedule.compile(algorithm(schedule), parallel=parallel)
            seconds.append(time.perf_counter() - start)
        self.compile_seconds = min(seconds)

    def __call__(self) -> np.ndarray:
        self.compiled[pc.get_num_threads() > 1](self.buffer)
        return self.out
