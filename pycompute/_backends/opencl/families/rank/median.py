"""The median."""

import numpy as np

from pycompute._backends.opencl.families import launcher
from pycompute._backends.opencl.families.rank.keys import GROUP, neighbourhoods_of, padded_keys
from pycompute._backends.opencl.lowering.job import Job

LARGEST_NETWORK = 5
# Rows for each item. A histogram must serve enough of them to pay for filling it.
NETWORK_ROWS = 4
LEAST_HISTOGRAM_ROWS = 32


@launcher("median")
def median(job: Job) -> None:
    around = neighbourhoods_of(job, greatest=True)
    side, (rows, columns) = around.size[0], around.out.shape
    if side <= LARGEST_NETWORK:
        method, each = "network", NETWORK_ROWS
    elif around.source.dtype.itemsize == 1:
        method, each = "histogram", max(side, LEAST_HISTOGRAM_ROWS)
    else:
        method, each = "bisection", 1
    keys = padded_keys(job, around, replicates=True)
    job.launch(
        "rank/median.cl",
        f"median_by_{method}",
        [keys, around.out, rows, columns, *map(np.int32, (around.channels, side, each))],
        (columns, -(-rows // each)),
        GROUP,
        any_group=True,
        SIDE=side if method == "network" else 0,
        **around.defines,
    )
