"""Results whose number of rows depends on the values."""

from collections.abc import Iterable

from pycompute._graph.tensors import Tensor
from pycompute._pycompute import as_integer

MAX_SPARE_ROWS = 2**24  # a longer list is accepted only for an image that could fill it


class Limit:
    """The rows of a list, as the keyword option `name` asks for them."""

    __slots__ = ("capacity", "name", "unlimited")

    def __init__(self, name: str, value: object, possible: int, usual: int | None = None) -> None:
        """`possible` is the most rows that the input can give.

        Without a limit there is room for all of those, or else for `usual`. A call whose list turns
        out longer than that is made again, with its total as the limit.
        """
        self.name = name
        self.unlimited = value is None  # the call cuts the list short, so spare rows stay unwritten
        room = possible if usual is None else min(usual, possible)
        self.capacity = room if value is None else as_integer(name, value)
        most = max(possible, MAX_SPARE_ROWS)
        if value is not None and not 1 <= self.capacity <= most:
            raise ValueError(
                f"{name} must be None for no limit, or from 1 to {most}; got {value!r}"
            )

    def mark(self, lists: Iterable[Tensor], total: Tensor) -> None:
        """Declares that only the first `total` rows of these outputs are valid."""
        for rows in lists:
            rows.total, rows.unlimited = total, self.name if self.unlimited else None
