"""Ordering commands on any queues, without ever waiting on the host.

A read follows the last write, and a write follows the reads since then too. An array's `events`
list both, so that users can order their own commands. The list cannot say which is which, and
arrays from a memory pool share a buffer but no list, so each buffer has a `_History` as well.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import pyopencl as cl

OUT_OF_ORDER = 0  # the lane of any such queue
MOST_OTHERS_EVENTS = 8  # that a read leaves in an array's list
LEAST_SWEEP = 256  # so many histories are kept before the finished ones are looked for


def lane_of(queue: cl.CommandQueue) -> int:
    """Commands in one lane run in order, unless it is `OUT_OF_ORDER`."""
    unordered = queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    return OUT_OF_ORDER if unordered else queue.int_ptr


def is_pending(event: cl.Event) -> bool:
    """Neither complete nor failed."""
    return event.command_execution_status > 0


class _History:
    """This package's last write of one buffer, if any, and then its last read on each queue."""

    __slots__ = ("events", "lane", "readers")

    def __init__(self) -> None:
        self.events: list[cl.Event] = []
        self.readers: list[int] = []  # the queues of the last so many events
        self.lane: int | None = None  # the in-order one that has all the events

    def _split(self) -> tuple[list[cl.Event], dict[int, cl.Event]]:
        writes = len(self.events) - len(self.readers)
        return self.events[:writes], dict(zip(self.readers, self.events[writes:], strict=True))

    def before_read(self, listed: list[cl.Event]) -> list[cl.Event]:
        write, reads = self._split()
        made_by = [each for each in listed if each not in reads.values()]
        if any(each.command_execution_status < 0 for each in made_by):
            raise RuntimeError(
                "an input is undefined, since a command among its events has failed; compute it"
                " again, or clear its events"
            )
        return write + made_by

    def add_read(self, listed: list[cl.Event], event: cl.Event, turn: "Turn") -> None:
        write, reads = self._split()
        others = [each for each in listed if each not in self.events and is_pending(each)]
        if len(others) > MOST_OTHERS_EVENTS:
            write, others = [event], turn.not_replaced(others)
        earlier = reads.pop(turn.queue.int_ptr, None)
        if turn.lane == OUT_OF_ORDER and earlier is not None and is_pending(earlier):
            event = cl.enqueue_marker(turn.queue, [earlier, event])
        reads = {queue: each for queue, each in reads.items() if is_pending(each)}
        if self.lane != turn.lane:
            write = [each for each in write if each.command_execution_status]
            self.lane = None if write or reads else turn.lane or None
        reads[turn.queue.int_ptr] = event
        self.events, self.readers = [*write, *reads.values()], list(reads)
        listed[:] = others + self.events


_histories: defaultdict[int, _History] = defaultdict(_History)
_next_sweep = LEAST_SWEEP
_latest: object = None  # stands for the turn that ended last


def _sweep() -> None:
    """A failed read is remembered, or its event would pass for a failed write."""
    global _next_sweep
    for buffer, history in list(_histories.items()):
        if not any(each.command_execution_status for each in history.events):
            del _histories[buffer]
    _next_sweep = max(LEAST_SWEEP, 2 * len(_histories))


def _by_buffer(arrays: Sequence[Any]) -> list[tuple[int, list[cl.Event]]]:
    """An empty array has no buffer, and only its list to go by."""
    return [
        (
            getattr(each.base_data, "int_ptr", 0)
            or getattr(each.base_data, "svm_ptr", 0)
            or id(each.events),
            each.events,
        )
        for each in arrays
    ]


class Turn:
    """Work on one queue that reads and writes some arrays. Its callers hold the lock."""

    def __init__(self, queue: cl.CommandQueue, reads: Sequence[Any], writes: Sequence[Any]) -> None:
        self.queue, self.lane = queue, lane_of(queue)
        self._reads, self._writes = _by_buffer(reads), _by_buffer(writes)
        self._all = self._reads + self._writes
        self._waits: list[cl.Event] = []
        self._token = object()
        # While this turn repeats with nothing in between, its arrays' lists equal their histories,
        # and only the last event of each changes.
        self._lists: list[list[cl.Event]] = []
        self._copies: list[list[cl.Event]] | None = None
        self._tails: list[list[cl.Event]] = []  # both of those

    def begin(self) -> list[cl.Event]:
        """The events that the first command must wait for."""
        if _latest is self._token and self._lists == self._copies:
            return []
        self._copies = None
        for buffer, listed in self._all:
            history = _histories[buffer]
            if (history.lane != self.lane and history.events) or (
                listed != history.events and listed
            ):
                self._waits = self._find_waits()
                break
        else:  # the usual case: the queue's own order is enough
            self._waits = []
        return self._waits

    def end(self, event: cl.Event) -> None:
        """The event is that of the last command."""
        global _latest
        if self._copies is not None:
            for each in self._tails:
                each[-1] = event
            return
        self._record(event)
        if len(_histories) > _next_sweep:
            _sweep()
        if _latest is self._token and all(
            _histories[key].lane == self.lane for key, _ in self._all
        ):
            self._lists = [listed for _, listed in self._all]
            self._copies = [_histories[buffer].events for buffer, _ in self._all]
            self._tails = self._lists + self._copies
        _latest = self._token

    def _record(self, event: cl.Event) -> None:
        for buffer, listed in self._reads:
            history = _histories[buffer]
            if history.lane == self.lane and history.readers and listed == history.events:
                listed[-1] = history.events[-1] = event
            elif history.lane == self.lane and listed == history.events:
                listed.append(event)
                history.events.append(event)
                history.readers.append(self.lane)
            else:
                history.add_read(listed, event, self)
        for buffer, listed in self._writes:
            history = _histories[buffer]
            if listed == history.events or not listed:
                listed[:] = (event,)
            else:
                listed[:] = (
                    *self.not_replaced([e for e in listed if e not in history.events]),
                    event,
                )
            history.events, history.readers, history.lane = [event], [], self.lane or None

    def take(self, enqueue: Callable[[list[cl.Event]], cl.Event]) -> cl.Event:
        """For a single command, which `enqueue` makes wait for the events that it is given."""
        event = enqueue(self.begin())
        self.end(event)
        return event

    def not_replaced(self, events: list[cl.Event]) -> list[cl.Event]:
        """Those that another thread has just added, and transfers, which block when dropped."""
        return [
            each
            for each in events
            if (isinstance(each, cl.NannyEvent) or each not in self._waits) and is_pending(each)
        ]

    def _find_waits(self) -> list[cl.Event]:
        earlier = []
        for buffer, listed in self._reads:
            earlier += _histories[buffer].before_read(listed)
        for buffer, listed in self._writes:
            earlier += _histories[buffer].events + listed
        waits = []
        for event in filter(is_pending, dict.fromkeys(earlier)):
            queue = event.command_queue
            if queue is not None and queue != self.queue:
                if queue.context != self.queue.context:
                    continue  # it used a buffer that is gone, and whose address was reused
                queue.flush()  # or the driver need never start it
            waits.append(event)
        return waits
