from pathlib import Path

import numpy as np
from PIL import Image


def photo(channels=1, dtype="uint8"):
    """A real 399 × 597 picture."""
    pixels = np.array(Image.open(Path(__file__).parents[2] / "examples" / "coffee.jpg"))[1:, 3:]
    return np.array(pixels[..., 1 if channels == 1 else [0, 1, 2, 0][:channels]], dtype, order="C")
