"""Operations on Dask arrays, which may be larger than memory and spread over a cluster."""

try:
    import dask.array as _dask_array  # noqa: F401
except ImportError as error:
    raise ImportError(
        "pycompute.dask needs Dask, the extra 'dask': pip install 'dask[array,distributed]'"
    ) from error

from pycompute._backends.dask.apply import apply

__all__ = ["apply"]
