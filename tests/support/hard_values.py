"""Element-wise calls that are easy to get wrong, each with its right value, for any back end."""

import numpy as np

import pycompute as pc
from cases import Call

F, D = np.float32, np.float64
LARGEST = np.finfo(F).max

HARD_VALUES = [
    (pc.magnitude, Call(F([3e20, 3e-25, 0, 3e38]), F([4e20, 4e-25, 0, 1])), [5e20, 5e-25, 0, 3e38]),
    (
        pc.magnitude,
        Call(F([LARGEST, 2e38, np.inf]), F([0, -2e38, 1])),
        [LARGEST, 2.828427e38, np.inf],
    ),
    (pc.multiply, Call(F([3e20, 2, 0]), F([-3e20, 3, 1]), scale=1e-10), [-9e30, 6e-10, 0]),
    (pc.multiply, Call(F([3e-25, 0, 1]), F([2e-25, 3e38, 2]), scale=1e20), [6e-30, 0, 2e20]),
    (pc.multiply, Call(D([3e200, 1]), D([2e200, 1]), scale=1e-200), [6e200, 1e-200]),
    (pc.multiply, Call(D([3e-200]), D([2e-200]), scale=1e200), [6e-200]),
    (pc.multiply, Call(F([3e30]), F([2e30]), scale=1e-50), [6e10]),
    (pc.multiply, Call(F([1e-30, 0]), 1e40), [1e10, 0]),
    (pc.multiply, Call(1e-50, F([1e30])), [1e-20]),
    (pc.subtract, Call(F([2**24]), 2**24 + 1), [-1]),
    (pc.absdiff, Call(F([2**30]), D(2**30 + 0.25)), [0.25]),
    (pc.add, Call(F([-3e38]), 4e38), [1e38]),
    (pc.threshold, Call(F([0.1]), D(0.1)), [255]),
    (pc.threshold, Call(F([2**24 + 4]), 2**24 + 3), [255]),
    (pc.convert, Call(D([1700000000.25, 1700000001.5]), "f4", offset=-1700000000), [0.25, 1.5]),
    (pc.convert, Call(np.int32([1700000001]), "f4", offset=-1700000000), [1]),
    (pc.convert, Call(F([2**30]), "f4", offset=0.25 - 2**30), [0.25]),
    (pc.convert, Call(np.uint16([27316]), "f4", scale=0.01, offset=-273.15), [0.01]),
    (pc.convert, Call(np.uint8([0, 255]), "f4", scale=2 / 255, offset=-1), [-1, 1]),
    (pc.convert, Call(D([1e60, 1e30]), "f4", scale=1e-30), [1e30, 1]),
    (pc.convert, Call(F([1e30]), "f4", scale=1e-50), [1e-20]),
    (pc.blend, Call(np.uint8([200]), np.uint8([100]), 1.0), [200]),
    (pc.blend, Call(np.uint8([200]), np.uint8([100]), 0.5), [150]),
    (pc.blend, Call(np.uint8([255]), 0, F(0.2)), [51]),
    (pc.blend, Call(np.uint8([255]), 0, 1), [1]),
]
