"""The jobs as people write them in OpenCV, Pillow and NumPy."""

from typing import Any

import cv2
import numpy as np
from PIL import Image

from examples.jobs.arrays import band_math, heat, life
from examples.jobs.augment import draw_augmentations

MEAN = np.float32([0.485, 0.456, 0.406])
STD = np.float32([0.229, 0.224, 0.225])


def classify_batch(
    images: Any, short: int = 256, crop: int = 224, resample: Any = Image.BILINEAR
) -> Any:
    """torchvision's Resize, CenterCrop, ToTensor and Normalize on PIL images, as NCHW."""
    batch = np.empty((len(images), 3, crop, crop), np.float32)
    for image, out in zip(images, batch, strict=True):
        h, w = image.shape[:2]
        nh, nw = (short, int(short * w / h)) if h <= w else (int(short * h / w), short)
        small = np.asarray(Image.fromarray(image).resize((nw, nh), resample))
        top, left = round((nh - crop) / 2), round((nw - crop) / 2)
        out[:] = small[top : top + crop, left : left + crop].transpose(2, 0, 1)
        out /= 255
        out -= MEAN[:, None, None]
        out /= STD[:, None, None]
    return batch


def letterbox(bgr: Any, size: int = 640) -> Any:
    """Ultralytics' letterbox: fit, pad with 114, BGR to RGB, 0..1, NCHW."""
    h, w = bgr.shape[:2]
    r = min(size / h, size / w)
    nh, nw = round(h * r), round(w * r)
    top, left = (size - nh) // 2, (size - nw) // 2
    x = cv2.resize(bgr, (nw, nh), interpolation=cv2.INTER_LINEAR)
    x = cv2.copyMakeBorder(
        x, top, size - nh - top, left, size - nw - left, cv2.BORDER_CONSTANT, value=(114,) * 3
    )
    x = np.ascontiguousarray(x[..., ::-1].transpose(2, 0, 1))[None].astype(np.float32)
    x /= 255
    return x


def preprocess(images: Any, frame: Any) -> Any:
    return classify_batch(images), letterbox(frame)


def largest_quad(edges: Any) -> Any:
    contours, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for c in sorted(contours, key=cv2.contourArea, reverse=True):
        q = cv2.approxPolyDP(c, 0.02 * cv2.arcLength(c, True), True)[:, 0]
        if len(q) == 4:
            s, d = q.sum(1), q[:, 1] - q[:, 0]
            return np.float32([q[s.argmin()], q[d.argmin()], q[s.argmax()], q[d.argmax()]])
    raise ValueError("no page found")


def scanner(rgb: Any, height: int = 2339, width: int = 1654) -> Any:
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(gray, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    edges = cv2.dilate(cv2.Canny(cv2.GaussianBlur(small, (5, 5), 0), 75, 200), None)
    target = np.float32([[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]])
    m = cv2.getPerspectiveTransform(largest_quad(edges) * 4, target)
    flat = cv2.warpPerspective(gray, m, (width, height))
    return cv2.adaptiveThreshold(
        flat, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY, 31, 10
    )


def cells(image: Any) -> Any:
    clean = cv2.medianBlur(image, 3)
    flat = cv2.morphologyEx(clean, cv2.MORPH_TOPHAT, np.ones((51, 51), np.uint8))
    level, mask = cv2.threshold(flat, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    mask = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, disc)
    n, labels, stats, centroids = cv2.connectedComponentsWithStats(mask)
    inside = mask > 0
    mean = np.bincount(labels[inside], flat[inside], n)[1:] / stats[1:, cv2.CC_STAT_AREA]
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return n - 1, stats[1:], centroids[1:], mean, distance, level


def motion(frames: Any, levels: Any, rate: float = 0.05) -> Any:
    background, boxes, square = None, [], np.ones((5, 5), np.uint8)
    for frame, level in zip(frames, levels, strict=True):
        gray = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (5, 5), 0)
        if background is None:
            background = gray.astype(np.float32)
        change = cv2.absdiff(gray, cv2.convertScaleAbs(background))
        cv2.accumulateWeighted(gray, background, rate)
        mask = cv2.threshold(change, level, 255, cv2.THRESH_BINARY)[1]
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, square)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        boxes.append([cv2.boundingRect(c) for c in contours if cv2.contourArea(c) > 200])
    return boxes


def photo(
    rgb: Any, overlay: Any, amount: float = 0.8, gamma: float = 0.8, saturation: float = 1.3
) -> Any:
    x = cv2.bilateralFilter(rgb, 7, 30, 3)
    x = cv2.addWeighted(x, 1 + amount, cv2.GaussianBlur(x, (0, 0), 2), -amount, 0)
    ramp = np.arange(256)
    x = cv2.LUT(x, np.rint(255 * (ramp / 255) ** gamma).astype(np.uint8))
    h, s, v = cv2.split(cv2.cvtColor(x, cv2.COLOR_RGB2HSV))
    s = cv2.convertScaleAbs(s, alpha=saturation)
    v = cv2.createCLAHE(2.0, (8, 8)).apply(v)
    x = cv2.cvtColor(cv2.merge([h, s, v]), cv2.COLOR_HSV2RGB)
    alpha = cv2.extractChannel(overlay, 3).astype(np.float32) / 255
    return cv2.blendLinear(cv2.cvtColor(overlay, cv2.COLOR_RGBA2RGB), x, alpha, 1 - alpha)


def arrays(bands: Any, plate: Any, board: Any) -> Any:
    return band_math.__wrapped__(bands), heat.__wrapped__(plate), life.__wrapped__(board)


def augment(batch: Any, size: int = 224, seed: Any = None) -> Any:
    """Without a seed it draws new options at each call, as training does."""
    out = np.empty((len(batch), size, size, 3), np.uint8)
    draws = draw_augmentations(np.random.default_rng(seed), len(batch), batch.shape[1], size)
    for image, result, (m, gain, bias, sigma) in zip(batch, out, draws, strict=True):
        x = cv2.warpAffine(image, m, (size, size), borderMode=cv2.BORDER_REFLECT_101)
        x = cv2.addWeighted(x, gain, x, 0, bias)
        cv2.GaussianBlur(x, (0, 0), sigma, dst=result)
    return out
