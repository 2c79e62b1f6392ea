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


def _as_bytes(levels: NDArray[np.number]) -> Image.Image:
    """Pillow would clip deep pixels. Their usual range is widened to hold all that they use."""
    values = levels.astype(np.float64)
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=0), finite.max(initial=1 if levels.dtype.kind == "f" else 65535)
    scaled = np.nan_to_num((values - low) / (high - low)).clip(0, 1) * 255
    return Image.fromarray(scaled.round().astype(np.uint8))


def read_photo(path: Path = PHOTO) -> NDArray[np.uint8]:
    """Upright RGB pixels, with white behind any that are transparent."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
        if image.mode.startswith(("I", "F")):
            image = _as_bytes(np.asarray(image))
        if image.mode.endswith("A") or "transparency" in image.info:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return np.array(image.convert("RGB"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise SystemExit(f"cannot read {path}: {error}") from None


def write_picture(path: Path, pixels: NDArray[np.uint8]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    print(f"wrote {path}")
