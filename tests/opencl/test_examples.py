import re

from support.process import run_example


def test_the_custom_kernel_agrees_with_numpy(tmp_path):
    done = run_example("custom_opencl_kernel.py", "--output", tmp_path)
    assert re.search("^vignette on .*: within [01] of NumPy", done.stdout), done.stderr
