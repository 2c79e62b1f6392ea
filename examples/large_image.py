"""Find the edges of a gigapixel image, on worker processes that have too little memory for it."""

import argparse
import resource
import sys
import time
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, progress
from numpy.typing import NDArray
from photos import add_photo_arguments, read_photo, write_picture

import pycompute as pc
from pycompute.dask import apply

WORKERS, WORKER_MIB = 2, 400
CHUNK, PREVIEW, SAMPLE = 2048, 1024, 100  # sides, in pixels


@pc.pipeline
def edges(gray: Any) -> Any:
    gx, gy = pc.sobel(pc.gaussian_blur(gray))
    return pc.threshold(pc.magnitude(gx, gy), 60)


def read_part(photo: NDArray[np.uint8], rows: Any, columns: Any) -> NDArray[np.uint8]:
    """Stands for a file: the photo, repeated without end."""
    height, width = photo.shape
    return photo.take(columns % width, axis=1)[rows % height]


def open_image(photo: NDArray[np.uint8], side: int) -> da.Array:
    """A program of your own would have `da.from_zarr` here."""
    places = da.arange(side, chunks=CHUNK)
    inputs = dask.delayed(photo), None, places, "y", places, "x"
    return da.blockwise(read_part, "yx", *inputs, meta=photo[:0, :0], align_arrays=False)


def peak_mib() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_photo_arguments(parser)
    parser.add_argument("--side", type=int, default=32768, help="of the image, in pixels")
    options = parser.parse_args()
    if options.side < CHUNK + SAMPLE:
        parser.error(f"--side must be at least {CHUNK + SAMPLE}")
    photo = pc.color_convert(read_photo(options.image), "rgb", "gray")

    image = open_image(photo, options.side)
    preview = found = apply(edges, image)
    while len(preview) > PREVIEW:
        preview = apply(pc.pyramid_down, preview).rechunk(PREVIEW)
    counts = apply(pc.histogram, found, bins=2)
    around = np.arange(CHUNK - SAMPLE, CHUNK + SAMPLE)  # where four chunks meet
    inner = slice(CHUNK - SAMPLE + 3, CHUNK + SAMPLE - 3)

    print(
        f"{options.side} × {options.side} pixels are {image.nbytes / 2**20:.0f} MiB;"
        f" {WORKERS} workers may use {WORKER_MIB} MiB each"
    )
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=WORKER_MIB * 2**20,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or it claims port 8787 even so
    )
    with cluster, Client(cluster) as client:
        start = time.perf_counter()
        futures = client.compute([preview, counts, found[inner, inner]])
        progress(futures, interval=0.5)
        preview, counts, sample = client.gather(futures)
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_mib).values())

    if not np.array_equal(sample, edges(read_part(photo, around, around))[3:-3, 3:-3]):
        raise SystemExit("the chunks differ from a call in memory")
    print(f"\n{counts[1] / image.size:.1%} of the pixels are edges")
    print("where chunks meet, they have the same bytes as a call in memory")
    print(f"it took {seconds:.1f} s, and no worker used more than {peak:.0f} MiB")
    write_picture(options.output / "large_image.png", preview)


if __name__ == "__main__":
    main()
