cdef enum:
    MOST_PARTS = 1 << 24  # of a split


@cython.final
cdef class Window:
    """An immutable half-open box: `Window((start, stop), ...)`, one pair for each axis.

    `w[a:b, c:d]` is the part of `w` that those slices take, counted from its own start. `steps`
    is 1 for each axis by default; in a `CLKernel` of your own, a work-item covers one step.
    """

    cdef pc_window box
    cdef readonly tuple steps
    """The granule that each axis may be cut at: its whole length where it cannot be cut."""

    def __cinit__(self, *bounds, steps=None):
        if len(bounds) > PC_MAX_DIMS:
            raise ValueError(f"a window has at most {PC_MAX_DIMS} axes; got {len(bounds)}")
        for axis, pair in enumerate(bounds):
            try:
                start, stop = map(operator.index, pair)
            except (TypeError, ValueError):
                raise TypeError(
                    f"axis {axis} of a window must be two integers, (start, stop); got {pair!r}"
                ) from None
            if not 0 <= start <= stop <= INT64_MAX:
                raise ValueError(
                    f"axis {axis} of a window needs 0 <= start <= stop < 2**63; got {pair!r}"
                )
            self.box.start[axis], self.box.stop[axis] = start, stop
        self.box.ndim = len(bounds)
        if steps is None:
            self.steps = (1,) * len(bounds)
            return
        self.steps = tuple([as_integer("each of steps", step) for step in steps])
        if len(self.steps) != len(bounds) or min(self.steps, default=1) < 1:
            raise ValueError(f"steps must have a positive entry for each axis; got {steps!r}")

    cdef list bounds(self):
        return [(self.box.start[axis], self.box.stop[axis]) for axis in range(self.box.ndim)]

    @property
    def shape(self):
        """The length of each axis."""
        return tuple([stop - start for start, stop in self.bounds()])

    @property
    def slices(self):
        """The index of what the window writes: `out[w.slices]`."""
        return tuple([slice(start, stop) for start, stop in self.bounds()])

    def __getitem__(self, index):
        parts = list(index) if isinstance(index, tuple) else [index]
        for position, part in enumerate(parts):
            if part is Ellipsis:
                parts[position:position + 1] = [slice(None)] * (self.box.ndim - len(parts) + 1)
                break
        if len(parts) > self.box.ndim:
            raise ValueError(f"{self!r} has {self.box.ndim} axes; got {len(parts)} slices")
        bounds = self.bounds()
        for axis, part in enumerate(parts):
            if not isinstance(part, slice):
                raise TypeError(f"a window is cut by slices, as in w[2:3]; got {part!r}")
            kept = range(*bounds[axis])[part]
            if kept.step != 1:
                raise ValueError(f"a window has no gaps, so a slice's step must be 1; got {part!r}")
            bounds[axis] = kept.start, max(kept.start, kept.stop)
        return window_with_steps(bounds, self.steps)

    def split(self, n):
        """A list of at most `n` legal windows that tile this one."""
        count = as_integer("n", n)
        if count < 1:
            raise ValueError(f"n must be at least 1; got {count}")
        if 0 in self.shape:
            return [self]
        if min(count, count_granules(self.bounds(), self.steps)) > MOST_PARTS:
            raise ValueError(f"n must be at most 2**24 for a window this large; got {count}")
        return [
            window_with_steps(bounds, self.steps)
            for bounds in tile(self.bounds(), self.steps, count)
        ]

    def __eq__(self, other):
        if not isinstance(other, Window):
            return NotImplemented
        return self.bounds() == (<Window>other).bounds()

    def __hash__(self):
        return hash(tuple(self.bounds()))

    def __reduce__(self):
        return window_with_steps, (self.bounds(), self.steps)

    def __repr__(self):
        return f"Window({', '.join(map(str, self.bounds()))})"

    cdef int check_part(self, Window part) except -1:
        """Raises unless `part` is a legal window of this largest one."""
        cdef int64_t start, stop, length, step
        if part.box.ndim != self.box.ndim:
            raise ValueError(f"window must have the {self.box.ndim} axes of {self!r}; got {part!r}")
        for axis in range(self.box.ndim):
            start, stop, length = part.box.start[axis], part.box.stop[axis], self.box.stop[axis]
            if stop > length:
                raise ValueError(f"window must lie inside {self!r}; got {part!r}")
            step = self.steps[axis]
            if step > 1 and (start % step and start != length or stop % step and stop != length):
                raise ValueError(
                    f"window may cut axis {axis} only at multiples of {step}; got {part!r}"
                )
        return 0


cpdef Window window_with_steps(list bounds, tuple steps):
    cdef Window window = Window(*bounds)
    window.steps = steps
    return window


cdef count_granules(list bounds, tuple steps):
    count = 1
    for (start, stop), step in zip(bounds, steps):
        count = count * ((stop - 1) // step + 1 - start // step)
    return count


cdef list tile(list bounds, tuple steps, count):
    """Cuts the first axis, and later ones only when it has too few granules."""
    if count == 1 or not bounds:
        return [bounds]
    (start, stop), step = bounds[0], steps[0]
    first = start // step
    granules = count_granules(bounds[:1], steps)
    pieces = min(count, granules)
    edges = [(first + granules * index // pieces) * step for index in range(1, pieces)]
    return [
        [cut, *rest]
        for index, cut in enumerate(zip([start, *edges], [*edges, stop]))
        for rest in tile(bounds[1:], steps[1:], (count + index) // pieces)
    ]


cdef inline bint covers(const pc_window *part, const pc_window *whole) noexcept:
    cdef size_t size = whole.ndim * sizeof(int64_t)
    return (
        part.ndim == whole.ndim
        and memcmp(part.start, whole.start, size) == 0
        and memcmp(part.stop, whole.stop, size) == 0
    )


cdef inline bint is_empty(const pc_window *box) noexcept:
    cdef int axis
    for axis in range(box.ndim):
        if box.start[axis] == box.stop[axis]:
            return True
    return False
