"""The tiles in which products and convolutions are computed, and the choice among them."""

from typing import NamedTuple

from pycompute._backends.opencl.lowering.job import Job
from pycompute._backends.opencl.lowering.source import Define
from pycompute._backends.opencl.runtime.target import GPUTarget
from pycompute._graph.tensors import DType


class Tile(NamedTuple):
    """The sizes in `gemm_operands.cl`."""

    m: int
    n: int
    k: int
    item_m: int
    item_n: int

    @property
    def items(self) -> int:
        return self.m // self.item_m * (self.n // self.item_n)

    @property
    def defines(self) -> dict[str, Define]:
        return dict(zip(("TILE_M", "TILE_N", "TILE_K", "ITEM_M", "ITEM_N"), self, strict=True))

    def needed_for(self, rows: int, columns: int) -> int:
        return -(-rows // self.m) * -(-columns // self.n)

    def fill(self, job: Job, batch: int, rows: int, columns: int, together: int = 1) -> float:
        """The useful share of the work, if each compute unit makes tiles `together` at a time."""
        at_once = together * job.device.units
        rounds = -(-batch * self.needed_for(rows, columns) // at_once)
        return batch * rows * columns / max(rounds * at_once * self.m * self.n, 1)

    def fits(self, job: Job, dtype: DType) -> bool:
        local_bytes = 2 * self.k * (self.m + self.n + 8) * dtype.itemsize
        most_items = min(job.max_group, job.device.max_items[0])
        return self.items <= most_items and local_bytes <= job.device.local_bytes


# Each with its speed beside the first, when there are enough of them and they are full.
TILES = {
    Tile(64, 128, 8, 8, 8): 1.0,
    Tile(128, 128, 8, 16, 8): 0.99,  # the fastest only if both factors load in quads
    Tile(128, 128, 8, 8, 8): 0.95,
    Tile(64, 64, 8, 8, 8): 0.9,
    Tile(128, 64, 8, 8, 8): 0.88,
    Tile(64, 64, 16, 8, 4): 0.85,
    Tile(64, 64, 8, 4, 4): 0.68,
    Tile(32, 32, 16, 4, 4): 0.62,
    Tile(128, 16, 16, 4, 4): 0.45,
    Tile(16, 128, 16, 4, 4): 0.45,
    Tile(64, 8, 32, 4, 4): 0.3,
    Tile(8, 128, 16, 4, 4): 0.3,
    Tile(16, 32, 4, 4, 4): 0.25,
}
CPU_TILE = Tile(16, 32, 4, 4, 4)
LEAST_FILL = 0.85  # that repays a tile which is faster but coarser


def choose_tile(
    job: Job, dtype: DType, batch: int, rows: int, columns: int, *, favoured: Tile | None = None
) -> Tile | None:
    """None if the device is too small for any. A `favoured` tile replaces the estimate's."""
    most_sum_bytes = 512 if job.target is GPUTarget.NVIDIA else 256

    def cost(tile: Tile) -> float:
        if job.on_cpu and tile == CPU_TILE:
            return 0
        # A compute unit is busy from about 256 work-items on.
        rounds = max(
            -(-batch * tile.needed_for(rows, columns) // job.device.units), 256 / tile.items
        )
        return rounds * tile.m * tile.n / TILES[tile]

    legal = [
        tile
        for tile in sorted(TILES, key=cost)
        if tile.fits(job, dtype) and tile.item_m * tile.item_n * dtype.itemsize <= most_sum_bytes
    ]
    if not legal:
        return None
    # The products of one pass share a choice only if they share an estimate.
    default = favoured if favoured is not None and favoured in legal else legal[0]
    return Tile(*job.choose(f"tile_{legal[0].m}x{legal[0].n}", default, legal))
