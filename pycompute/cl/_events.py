"""Keeping arrays' events as pyopencl does, but without ever waiting for one."""

from collections.abc import Sequence

import pyopencl as cl


def is_in_order(queue: cl.CommandQueue) -> bool:
    return not queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


def _would_block(event: cl.Event) -> bool:
    """Dropping the event of a transfer from the host waits for that transfer."""
    return isinstance(event, cl.NannyEvent) and event.command_execution_status > 0


class EventLists:
    """The `events` of the arrays that one run reads and writes. Views of an array share theirs."""

    def __init__(self, read: Sequence[list[cl.Event]], written: Sequence[list[cl.Event]]) -> None:
        own = {id(events): events for events in written}
        self.current = [*own.values(), *(events for events in read if id(events) not in own)]
        self.expected = [list(events) for events in self.current]
        # Both copies, so that they stay equal until someone else adds an event.
        self.written = self.current[: len(own)] + self.expected[: len(own)]

    def pending(self) -> list[cl.Event]:
        return [event for events in self.expected for event in events]

    def record(self, event: cl.Event) -> None:
        """The event waited for all that were pending, so it stands for them."""
        for events, seen in zip(
            self.current, self.expected[: len(self.written) // 2], strict=False
        ):
            events[: len(seen)] = seen[:] = [*filter(_would_block, seen), event]
