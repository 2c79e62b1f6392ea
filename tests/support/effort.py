"""How much to test. An emulated CPU is 10 to 25 times slower, so it gets a sample."""

import os

import pycompute as pc

EMULATED = bool(os.environ.get("PYCOMPUTE_TEST_EMULATED"))

# The others are tested where they run natively.
ISAS = pc.available_isas()[-1:] if EMULATED else pc.available_isas()
WIDTHS = range(1, 131, 7 if EMULATED else 1)
SIZES = [(1, 1), (9, 67)] if EMULATED else [(1, 1), (2, 3), (5, 1), (3, 17), (9, 67), (33, 130)]
LARGE = (131, 1031) if EMULATED else (331, 1031)  # enough work for several threads
