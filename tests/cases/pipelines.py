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


@pc.pipeline
def strong(gx, gy, *, level):
    return pc.threshold(pc.magnitude(gx, gy), level)


@case(strong, lambda gx, gy, *, level: plain.threshold(plain.magnitude(gx, gy), level))
def strong_gradients(draw):
    for level in (-1, 0, 1, 80.5, 5000, 32766, 32767):
        yield Call(draw.array("int16"), draw.array("int16"), level=level)


def soften(ops, gray, blur, gradient):
    soft = blur(gray)
    return soft, ops.magnitude(*gradient(soft))


@pc.pipeline
def softened(gray):
    return soften(pc, gray, pc.gaussian_blur, pc.sobel)


@case(softened, lambda gray: soften(plain, gray, filters.gaussian_blur, filters.sobel))
def softenings(draw):
    yield Call(draw.array("uint8"))
