"""A short run of the fuzzer, with fixed seeds. `make fuzz` runs it for longer."""

import os

from stress.fuzz import SANITIZER_OPTIONS
from stress.trials import TURNS
from support.process import run_stress


def test_strange_arguments_give_a_clear_refusal_or_one_result():
    options = f"{os.environ.get('ASAN_OPTIONS', '')}:{SANITIZER_OPTIONS}"
    printed = run_stress("fuzz", "--seed", 0, "--trials", len(TURNS), ASAN_OPTIONS=options)
    assert printed.startswith(f"{len(TURNS)} trials")
    assert printed.endswith(": 0 failed")
