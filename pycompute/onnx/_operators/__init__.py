"""ONNX's operators, translated into symbols and definitions. Every module here is loaded."""

from pycompute._process.modules import import_all

import_all(__name__)
