"""The CPU's choices among the kernels of a primitive. One that has a single kernel needs none."""

from pycompute._process.modules import import_all

import_all(__name__)
