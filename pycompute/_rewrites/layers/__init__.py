"""Rules that merge the pieces of a network's layers. They may change how results are rounded."""

from pycompute._process.modules import import_all

import_all(__name__)
