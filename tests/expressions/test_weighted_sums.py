"""Weighted sums of two byte images become one loop, and keep their bytes."""

import numpy as np
import pytest

import pycompute as pc

PAIRS = np.indices((256, 256), np.uint8)  # every pair of bytes


def floats(x):
    return x.astype(np.float32)


def shorts(x):
    return x.astype(np.int16)


def rounded(x):
    return pc.convert(x, "uint8")


def clipped(x, most=255):
    return np.clip(x, 0, most).astype(np.uint8)


WHOLE, FRACTIONS = [2, -3, 0, 126, 127, 128, -200], [0.8, 0.5, -1.5, 0.0, 1e-40, 16383.9, 1e12]
SUMS = {
    "operations": lambda a, b, k: rounded(pc.add(pc.add(a, pc.subtract(a, b, dtype="int16")), k)),
    "integers": lambda a, b, k: clipped(k * shorts(a) - b),
    "an offset": lambda a, b, k: rounded((a.astype(np.int32) - b) * k + 128),
}
PRODUCTS = {
    "unsharp": lambda a, b, k: rounded(a + k * (floats(a) - b)),
    "truncated": lambda a, b, k: clipped(a - (floats(b) - a) * k),
    "two factors": lambda a, b, k: rounded(floats(a) * (1 + k) - floats(b) * k),
    "NumPy's scalars": lambda a, b, k: rounded(a * np.float32(k) - b * np.float32(0.3)),
    "one factor": lambda a, b, k: rounded(k * (floats(a) + b)),
    "a number": lambda a, b, k: rounded(127.5 - k * (floats(a) - b)),
}
OTHERS = {
    "wrapped bytes": lambda a, b, k: clipped(shorts(a - b) * k),
    "wrapped result": lambda a, b, k: pc.convert(shorts(a) * k - b, "uint8", overflow="wrap"),
    "scaled": lambda a, b, k: pc.convert(shorts(a) * k - b, "uint8", scale=0.5),
    "another bound": lambda a, b, k: clipped(k * shorts(a) - b, 200),
    "a product": lambda a, b, k: clipped(shorts(a) * b + k),
    "three products": lambda a, b, k: rounded(floats(a) * 0.3 + floats(b) * 0.7 + k),
    "two roundings": lambda a, b, k: rounded((floats(a) - b) * 0.1 * k),
    "float64": lambda a, b, k: rounded(a * 0.3 + b * 0.7 * k),
    "three images": lambda a, b, k: clipped(shorts(a) * k + b - (a ^ b) - pc.erode(a)),
}


def dense(function):
    """The rule takes images that an operation has made or read."""
    return lambda a, b, k: function(pc.add(a, 0), pc.lookup(b, np.arange(256, dtype="u1")), k)


@pytest.mark.parametrize(
    ("function", "numbers", "kernel"),
    [
        pytest.param(function, numbers, kernel, id=name)
        for group, numbers, kernel in [
            (SUMS, WHOLE, "weighted_sum_u8"),
            (PRODUCTS, FRACTIONS, "weighted_products_u8"),
            (OTHERS, WHOLE[:2], None),
        ]
        for name, function in group.items()
    ],
)
def test_every_pair_of_bytes_gives_what_the_steps_give(function, numbers, kernel, isa):
    fused = pc.pipeline(dense(function))
    report = str(fused.configure(*PAIRS, numbers[0]))
    assert kernel in report if kernel else "weighted" not in report
    for k in numbers:
        np.testing.assert_array_equal(fused(*PAIRS, k), function(*PAIRS, k), err_msg=str(k))


@pytest.mark.parametrize("shape", [(5000,), (700, 3), (37, 45, 3), (300, 1031)])
def test_any_shape_and_any_output(shape):
    a, b = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    function = PRODUCTS["truncated"]
    fused, expected = pc.pipeline(dense(function)), function(a, b, 0.8)
    spaced = np.zeros((*shape, 2), np.uint8)[..., 0]
    for out in spaced, np.zeros_like(a)[::-1], np.zeros_like(a, order="F"), a:
        kernel = fused.configure(a, b, 0.8, out=out)
        assert "weighted" in str(kernel)
        kernel.run()
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("shape", [(70, 331), (1, 2000), (600, 2), (37, 45, 3)])
def test_a_small_blur_joins_the_sum_with_its_source(size, shape, isa):
    def sharpen(x, border, k):
        soft = pc.gaussian_blur(x, size=size, border=border)
        return pc.bitwise_not(rounded(k * shorts(x) - soft))

    def softened(x, border, k):
        return pc.bitwise_not(
            rounded(k * shorts(pc.gaussian_blur(x, size=size, border=border)) - x)
        )

    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for function in sharpen, softened:
        fused = pc.pipeline(function)
        for border, k in ("reflect101", 2), ("reflect101", 3), ("constant", 2):
            np.testing.assert_array_equal(fused(x, border, k), function(x, border, k))
        kernel = fused.configure(x, "constant", 2)
        assert "sharpen_u8" in str(kernel)
        for window in kernel.window().split(3):
            kernel.run(window)
        np.testing.assert_array_equal(kernel.out, function(x, "constant", 2))
