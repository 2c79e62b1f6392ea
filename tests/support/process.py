"""Running a snippet or an example in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def run_stress(name, *arguments, **environment):
    """The output of a program in tests/stress, which must succeed."""
    code = f"""
        import sys
        sys.path.append({str(Path(__file__).parents[1])!r})
        sys.argv[1:] = {list(map(str, arguments))}
        from stress.{name} import main
        sys.exit(main())
    """
    return run_python(code, OPENBLAS_NUM_THREADS="1", **environment)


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
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip() if check else done.stderr
