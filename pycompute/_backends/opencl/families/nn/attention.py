"""Attention."""

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.numbers import power_of_two_from
from pycompute._backends.opencl.lowering.axes import in_few_axes
from pycompute._backends.opencl.lowering.by_value import scalar
from pycompute._backends.opencl.lowering.job import Job
from pycompute._graph.tensors import BOOL
from pycompute._ops.nn.attention import CLEARS_MASKED, MOST_MASKS

FEW_QUERIES = 8  # which would leave most of a tile empty
TILE_BYTES = 7 * 16  # of local memory, for each work-item and for its padding
NO_MASK, ADDS, HIDES_FALSE = range(3)


def _tile_side(job: Job) -> int:
    side = 4 if job.on_cpu else 16
    while side > 1 and (
        job.group_up_to(side * side) < side * side
        or TILE_BYTES * side * (side + 1) + 16 > job.device.local_bytes
    ):
        side //= 2
    return side


@launcher("attention")
def attention(job: Job) -> None:
    (q, k, v, *masks), (out,), attributes = job.inputs, job.outputs, job.attributes
    axis, keys = attributes["query_axis"], k.shape[-2]
    *batch, value_width = out.shape
    *window, _ = job.window
    count, rows = batch.pop(axis), window.pop(axis)
    views = [
        q.broadcast_to((*batch, *q.shape[-2:]))[(*window, rows)],
        *[each.broadcast_to((*batch, *each.shape[-2:]))[(*window, slice(None))] for each in (k, v)],
        out[job.window].moved_last(axis).moved_last(out.ndim - 2),
        *[each.broadcast_to((*batch, count, keys))[(*window, rows)] for each in masks],
    ]
    missing = MOST_MASKS - len(masks)
    kinds = [
        HIDES_FALSE + hides_where if mask.dtype == BOOL else ADDS
        for mask, hides_where in zip(masks, attributes["hides_where"], strict=True)
    ]
    defines = {f"MASK{n}": kind for n, kind in enumerate(kinds + [NO_MASK] * missing)}
    numbers = [*attributes["fills"], *[0.0] * missing, attributes["scale"]]
    queries = rows.stop - rows.start
    if count <= FEW_QUERIES:
        items = job.group_up_to(16 if job.on_cpu else 512)
        columns = items if job.on_cpu else min(max(power_of_two_from(value_width), 32), 128, items)
        name, group, each_group = "attend_by_rows", (items, 1, 1), 1
        defines |= {"SIDE": 0, "ITEMS": items, "COLUMNS": columns}
    else:
        side = _tile_side(job)
        columns = 4 * side * (2 if job.on_cpu or value_width > 4 * side else 1)
        name, group, each_group = "attend_by_tiles", (side, side, 1), 4 * side
        defines |= {"SIDE": side, "COLUMNS": columns}
    for piece in in_few_axes(views + views[:1] * missing, len(batch), 2):
        outer, depth = piece[0].shape[:2]
        sizes = queries, keys, q.shape[-1], value_width, depth, attributes["diagonal"] + rows.start
        job.launch(
            "nn/attention.cl",
            name,
            [
                *piece,
                *map(scalar, numbers),
                *sizes,
                attributes["clears"] if keys else CLEARS_MASKED,
            ],
            (
                -(-value_width // columns) * group[0],
                -(-queries // each_group) * group[1],
                outer * depth,
            ),
            group,
            any_group=False,
            **defines,
        )
