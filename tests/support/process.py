"""Running a snippet in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap


def run_python(code, *, check=True, **environment):
    ours = ("PYCOMPUTE_ISA", "PYCOMPUTE_NUM_THREADS", "OMP_NUM_THREADS")
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    done = subprocess.run(
        [sys.executable, "-P", "-c", textwrap.dedent(code)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    if check:
        assert done.returncode == 0, done.stderr
    return done.stdout.strip() if check else done.stderr
