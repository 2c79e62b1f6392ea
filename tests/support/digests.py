"""Digests of each operation's integer results, which every machine and back end must reproduce.

`make digests` writes those that changed. A file has a line for each call of the case that gives
integers: the call's number, the digest of its arrays, and that of its integer results.
"""

import hashlib
from pathlib import Path

import numpy as np

from cases import CASES
from support.arrays import arrays_in
from support.calls import whole_result

FOLDER = Path(__file__).parents[1] / "data" / "digests"
SIZE = (37, 150)


def integers(result):
    return [each for each in arrays_in(result) if each.dtype.kind in "iub"]


def digest(arrays):
    summary = hashlib.sha256()
    for array in arrays:
        summary.update(f"{array.dtype.str}{array.shape}".encode())
        summary.update(np.ascontiguousarray(array).tobytes())
    return summary.hexdigest()[:12]


def line_for(number, call, result):
    if not integers(result):
        return None
    return f"{number} {digest(arrays_in((call.args, call.options)))} {digest(integers(result))}"


def path_of(case):
    return FOLDER / f"{case.operation.__name__}.txt"


def check_digest(case, number, call, result):
    """`call` is that one of the case's calls at SIZE."""
    path = path_of(case)
    lines = path.read_text().splitlines() if path.exists() else []
    kept = next((line for line in lines if line.startswith(f"{number} ")), None)
    found = line_for(number, call, result)
    same_inputs = found and kept and found.split()[1] == kept.split()[1]
    cause = "the integers changed" if same_inputs else "the case changed; run `make digests`"
    assert found == kept, f"{cause}: {call}"


def main():
    for case in CASES.values():
        calls = enumerate(case.at(*SIZE))
        lines = [line_for(number, call, whole_result(case, call)) for number, call in calls]
        if any(lines):
            path_of(case).write_text("".join(f"{line}\n" for line in lines if line))


if __name__ == "__main__":
    main()
