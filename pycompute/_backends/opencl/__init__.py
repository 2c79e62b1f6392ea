"""Running a program's passes on an OpenCL device."""
