"""What a run's figures were taken on."""

import platform
import re
import sys
from pathlib import Path

from threadpoolctl import threadpool_info

import pycompute as pc

PEERS = {"numpy": "NumPy", "cv2": "OpenCV", "scipy": "SciPy", "torch": "torch"}
# A virtual machine's model name often says only "AMD EPYC".
GENERATIONS = {("25", "1"): "Zen 3", ("26", "2"): "Zen 5"}


def describe_machine(threads: int) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)", text, re.MULTILINE))
    cpu = fields.get("model name", platform.machine())
    if "cpu family" in fields:
        model = fields["cpu family"], fields["model"]
        cpu += f" ({GENERATIONS.get(model) or 'family {}, model {}'.format(*model)})"
    return f"{threads} core{'s' * (threads > 1)} of {cpu} with `{pc.isa()}`"


def describe_peers() -> str:
    peers = [
        f"{name} {sys.modules[key].__version__}"
        for key, name in PEERS.items()
        if key in sys.modules
    ]
    cores = {
        each["architecture"]
        for each in threadpool_info()
        if each["internal_api"] == "openblas" and "opencv" not in each["filepath"]  # unused here
    }
    return f"The peers are {', '.join(peers)} (OpenBLAS kernels: {', '.join(sorted(cores))})."
