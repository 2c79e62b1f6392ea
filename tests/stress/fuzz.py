"""Seeded trials of every operation, with strange arguments: `make fuzz SECONDS=60`.

`make fuzz ARGS="--seed 7 --trials 1"` replays one trial, given the same instruction sets.
Under AddressSanitizer, add `SANITIZER_OPTIONS` to `ASAN_OPTIONS`.
"""

import argparse
import math
import secrets
import sys
import warnings

import numpy as np

from stress.trials import TRIALS, TURNS
from stress.watch import cpu_seconds, progress, supervise

# A huge allocation must fail as it would without the sanitizer.
SANITIZER_OPTIONS = "allocator_may_return_null=1:max_allocation_size_mb=256"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbits(40), help="the first one")
    parser.add_argument("--trials", type=int, default=math.inf)
    parser.add_argument("--seconds", type=float, default=math.inf, help="of CPU time")
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=TURNS, metavar="OPERATION")
    given = parser.parse_args()

    def trial(seed):
        TRIALS[given.only[seed % len(given.only)]](np.random.default_rng(seed))

    warnings.simplefilter("ignore")  # making strange inputs overflows on purpose
    warnings.filterwarnings("error", module="pycompute")
    supervise(trial, given.seed, given.seed + given.trials, given.seconds)
    print(
        f"{progress['seed'] - given.seed} trials from seed {given.seed}, with {progress['calls']}"
        f" calls in {cpu_seconds():.0f} s of CPU time: {progress['failures']} failed"
    )
    return int(progress["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
