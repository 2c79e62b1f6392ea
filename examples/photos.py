"""Reading and writing pictures for the examples.

coffee.jpg is by Rachel Michetti, courtesy of Pikolo Espresso Bar, and is CC0.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

PHOTO = Path(__file__).with_name("coffee.jpg")


def add_photo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", nargs="?", type=Path, default=PHOTO, help="a photo")
    parser.add_argument("--output", type=Path, default=Path("build"), help="folder for pictures")


def read_photo(path: Path = PHOTO) -> NDArray[np.uint8]:
    """Upright RGB pixels."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
    except (OSError, Image.DecompressionBombError) as error:
        raise SystemExit(f"cannot read {path}: {error}") from None
    if image.mode.startswith("I;16"):  # which Pillow would clip, not scale
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGB"))


def write_picture(path: Path, pixels: NDArray[np.uint8]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    print(f"wrote {path}")
