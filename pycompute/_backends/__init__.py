"""Lowering graphs for the CPU, for OpenCL and for Dask."""
