"""Saying what to install when OpenCL is missing."""

from pycompute._core import forks


def check_installed() -> None:
    try:
        import pyopencl as cl
    except ImportError as error:
        raise ImportError(
            "pycompute.cl needs pyopencl, the extra 'opencl': pip install pyopencl"
        ) from error
    try:
        found = forks.opencl_lost or bool(cl.get_platforms())
    except cl.Error:
        found = False
    if not found:
        raise ImportError(
            "pycompute.cl found no OpenCL platform; install your GPU's OpenCL driver, or for the"
            " CPU: pip install 'pyopencl[pocl]'"
        )
