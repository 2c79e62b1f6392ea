"""Running a graph's steps on the chunks of Dask arrays."""
