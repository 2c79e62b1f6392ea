"""Seven everyday vision jobs, on pycompute and NumPy alone. benchmarks/jobs has them in OpenCV."""
