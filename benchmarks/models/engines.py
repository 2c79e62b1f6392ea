"""Loading a model in each runtime. Run this module to measure one in a new process."""

import importlib
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Runner = Callable[[dict[str, np.ndarray]], list[Any]]
MODULES = {"ours": "pycompute.onnx", "onnxruntime": "onnxruntime", "OpenVINO": "openvino"}


def load(engine: str, path: Path, threads: int) -> Runner:
    module = importlib.import_module(MODULES[engine])
    if engine == "OpenVINO":
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
        request = module.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda feed: [*request.infer(feed, share_inputs=True, share_outputs=True).values()]
    if engine == "onnxruntime":
        options = module.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        model = module.InferenceSession(path, options, ["CPUExecutionProvider"])
    else:
        sys.modules["pycompute"].set_num_threads(threads)
        model = module.load(path)
    return lambda feed: model.run(None, feed)


def main(engine: str, path: Path, threads: int) -> None:
    """Prints the seconds from the path to the first result, and the peak of memory in MB."""
    importlib.import_module(MODULES[engine])
    feed, start = dict(np.load(path.with_suffix(".npz"))), time.perf_counter()
    run = load(engine, path, threads)
    run(feed)
    seconds = time.perf_counter() - start
    run(feed)
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(seconds, int(kibibytes) * 1024 / 1e6)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
