"""From a pass to the launches of OpenCL kernels."""
