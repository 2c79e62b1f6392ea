from pycompute._ops.statistics.extremes import min_max_location
from pycompute._ops.statistics.sums import histogram, integral, mean_stddev

__all__ = ["histogram", "integral", "mean_stddev", "min_max_location"]
