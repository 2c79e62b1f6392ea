"""Photos to the tensors that networks take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import pycompute as pc

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
MEAN = np.float32([0.485, 0.456, 0.406])
STD = np.float32([0.229, 0.224, 0.225])


@pc.pipeline
def centre_crop(image: Pixels, short: int = 256, crop: int = 224) -> Floats:
    """torchvision's Resize, CenterCrop, ToTensor and Normalize. Only the crop is computed."""
    h, w = image.shape[:2]
    h, w = (short, int(short * w / h)) if h <= w else (int(short * h / w), short)
    top, left = round((h - crop) / 2), round((w - crop) / 2)
    small = pc.resize(image, (h, w))[top : top + crop, left : left + crop]
    return ((small / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)


@pc.pipeline
def letterbox(bgr: Pixels, size: int = 640) -> Floats:
    """As detectors are trained: fit, pad with gray, and give RGB from 0 to 1, channels first."""
    ratio = size / max(bgr.shape[:2])
    h, w = (round(side * ratio) for side in bgr.shape[:2])
    top, left = (size - h) // 2, (size - w) // 2
    small = pc.resize(bgr, (h, w), antialias=False)
    framed = pc.pad(small, (top, left, size - h - top, size - w - left), border_value=114)
    return (framed[..., ::-1] / np.float32(255)).transpose(2, 0, 1)[None].copy()


def preprocess(images: Sequence[Pixels], frame: Pixels) -> tuple[Floats, Floats]:
    batch = np.empty((len(images), 3, 224, 224), np.float32)
    for image, tensor in zip(images, batch, strict=True):
        centre_crop(image, out=tensor)
    return batch, letterbox(frame)
