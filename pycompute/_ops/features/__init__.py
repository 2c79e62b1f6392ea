from pycompute._ops.features.fast import fast_corners
from pycompute._ops.features.flow import optical_flow

__all__ = ["fast_corners", "optical_flow"]
