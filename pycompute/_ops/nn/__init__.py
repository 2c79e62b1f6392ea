from pycompute._ops.nn.functions import Activation

__all__ = ["Activation"]
