import numpy as np

import pycompute as pc
from cases import Call, case


def bilateral_filter(src, *, size, sigma_color, sigma_space):
    """Unrounded."""
    image, radius = np.atleast_3d(src).astype(float), max(size // 2, 1)
    if not image.size:
        return src
    padded = np.pad(image, [(radius, radius), (radius, radius), (0, 0)], "reflect")
    sums, total = np.zeros_like(image), np.zeros_like(image[..., :1])
    for y, x in np.ndindex(2 * radius + 1, 2 * radius + 1):
        squared = (y - radius) ** 2 + (x - radius) ** 2
        if squared <= radius**2:
            with np.errstate(all="ignore"):
                change = padded[y : y + image.shape[0], x : x + image.shape[1]] - image
                distance = abs(change).sum(2, keepdims=True) / sigma_color
                weight = np.exp(-(distance**2 + squared / sigma_space / sigma_space) / 2)
                sums += np.where(weight > 0, weight * change, 0)
                total += np.where(weight > 0, weight, 0)
    return (image + sums / np.maximum(total, 1)).reshape(src.shape)


@case(pc.bilateral_filter, bilateral_filter)
def _(draw):
    for dtype, channels, size, sigma, tolerance in [
        ("uint8", (3,), 7, 130.0, 0.75),
        ("uint8", (), 4, 30.0, 0.75),
        ("uint8", (2,), 3, 70.0, 0.75),
        ("uint8", (4,), 5, 300.0, 0.75),
        ("uint8", (5,), 3, 300.0, 0.501),
        ("uint16", (3,), 5, 20000.0, 0.55),
        ("float32", (), 5, 100.0, 1e-3),
        ("float64", (4,), 3, 300.0, 1e-9),
    ]:
        src = draw.array(dtype, (*draw.shape, *channels))
        call = Call(src, size=size, sigma_color=sigma, sigma_space=2.5)
        yield call.within(tolerance, relative=1e-6 * (dtype == "float32"))
