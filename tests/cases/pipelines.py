"""Pipelines are operations like any other, so they get the same contract."""

import pycompute as pc
from cases import Call, case, filters
from cases import elementwise as plain


def relight(ops, photo, mask):
    dark = ops.multiply(photo, 90, scale=1 / 255)
    bright = ops.threshold(mask, 100)
    return ops.blend(photo, dark, bright[..., None]), bright


@pc.pipeline
def relit(photo, mask):
    return relight(pc, photo, mask)


@case(relit, lambda photo, mask: relight(plain, photo, mask))
def relightings(draw):
    yield Call(draw.array("uint8", (*draw.shape, 3)), draw.array("uint8"))


def longer(ops, gradient, level, norm):
    length = ops.magnitude(*gradient, norm=norm)
    return length if level is None else ops.threshold(length, level)


@pc.pipeline
def strong(gx, gy, *, level, norm):
    return longer(pc, (gx, gy), level, norm)


@case(strong, lambda gx, gy, **options: longer(plain, (gx, gy), **options))
def strong_gradients(draw):
    for level in (-1, 0, 1, 80.5, 5000, 32766, 32767):
        for norm in ("l1", "l2"):
            yield Call(draw.array("int16"), draw.array("int16"), level=level, norm=norm)


SMOOTHING = {"sobel": [1, 2, 1], "scharr": [3, 10, 3], "derivative": [0, 1, 0]}


@pc.pipeline
def outlined(image, *, taps, level, norm, border=None, border_value=None):
    gradient = getattr(pc, taps) if str(taps) in SMOOTHING else pc.sobel  # for the fuzzer
    return longer(pc, gradient(image, border=border, border_value=border_value), level, norm)


def outline(image, *, taps, level, norm, **border):
    gradient = filters.gradient(SMOOTHING[taps], [-1, 0, 1], image, **border)
    return longer(plain, gradient, level, norm)


@case(outlined, outline)
def outlines(draw):
    for taps, smoothing in SMOOTHING.items():
        for norm in ("l1", "l2"):
            for level in (None, 90 * sum(smoothing)):
                border = draw.choice(filters.BORDERS)
                yield Call(draw.array("uint8"), taps=taps, level=level, norm=norm, **border)


def soften(ops, gray, blur, gradient):
    soft = blur(gray)
    return soft, ops.magnitude(*gradient(soft))


@pc.pipeline
def softened(gray):
    return soften(pc, gray, pc.gaussian_blur, pc.sobel)


@case(softened, lambda gray: soften(plain, gray, filters.gaussian_blur, filters.sobel))
def softenings(draw):
    yield Call(draw.array("uint8"))
