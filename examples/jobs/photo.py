"""Editing a photo: denoise, sharpen, lighten, add colour and contrast, and lay a logo over it."""

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

Pixels = NDArray[np.uint8]


@pc.pipeline
def photo(
    rgb: Pixels, overlay: Pixels, amount: float = 0.8, gamma: float = 0.8, saturation: float = 1.3
) -> Pixels:
    clean = pc.bilateral_filter(rgb, size=7, sigma_color=30, sigma_space=3)
    sharp = clean * np.float32(1 + amount) - pc.gaussian_blur(clean, sigma=2) * np.float32(amount)
    curve = np.rint(255 * (np.arange(256) / 255) ** gamma).astype(np.uint8)
    hsv = pc.color_convert(pc.lookup(pc.convert(sharp, "uint8"), curve), "rgb", "hsv")
    h, s, v = (pc.channel_extract(hsv, channel) for channel in range(3))
    vivid = pc.channel_combine([h, pc.multiply(s, saturation), pc.clahe(v, clip_limit=2)])
    logo, alpha = pc.color_convert(overlay, "rgba", "rgb"), pc.channel_extract(overlay, 3)
    return pc.blend(logo, pc.color_convert(vivid, "hsv", "rgb"), alpha[..., None])
