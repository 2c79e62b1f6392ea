from pycompute._ops.features.fast import fast_corners

__all__ = ["fast_corners"]
