"""Building the benchmarks' own C helpers."""

import os
import shlex
import subprocess
from pathlib import Path

BUILD = Path(__file__).parents[1] / "build"


def build_library(name: str, **definitions: str) -> Path:
    BUILD.mkdir(exist_ok=True)
    source = Path(__file__).with_name(f"{name}.c")
    target = BUILD / f"{'-'.join([name, *definitions.values()])}.so"
    flags = [
        "-O3",
        "-march=native",
        "-ffp-contract=fast",
        "-shared",
        "-fPIC",
        "-pthread",
        "-Wall",
        "-Werror",
    ]
    flags += [f"-D{key}={value}" for key, value in definitions.items()]
    subprocess.run(
        [*shlex.split(os.environ.get("CC", "cc")), *flags, source, "-o", target], check=True
    )
    return target
