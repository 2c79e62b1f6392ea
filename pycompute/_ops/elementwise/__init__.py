from pycompute._ops.elementwise.arithmetic import absdiff, add, subtract
from pycompute._ops.elementwise.bitwise import bitwise_and, bitwise_not, bitwise_or, bitwise_xor
from pycompute._ops.elementwise.conversion import convert, floor
from pycompute._ops.elementwise.masks import blend, threshold
from pycompute._ops.elementwise.multiply import PixelWiseMultiplicationKernel, multiply
from pycompute._ops.elementwise.polar import magnitude, phase

__all__ = [
    "PixelWiseMultiplicationKernel",
    "absdiff",
    "add",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "blend",
    "convert",
    "floor",
    "magnitude",
    "multiply",
    "phase",
    "subtract",
    "threshold",
]
