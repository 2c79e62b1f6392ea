"""The Arm Compute Library's recorded outputs."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "data" / "acl"


def acl_cases(name):
    """A list of (params, inputs, outputs)."""
    with np.load(FOLDER / f"{name}.npz") as file:
        cases = [
            (
                case["params"],
                {name: file[key] for name, key in case["inputs"].items()},
                {name: file[key] for name, key in case["outputs"].items()},
            )
            for case in json.loads(str(file["cases"]))
        ]
    assert cases
    return cases
