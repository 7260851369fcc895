"""Prints the tables of docs/performance.md."""

import argparse
import shutil
from collections.abc import Callable

from bench import jobs
from bench.environment import environment
from bench.measure import WORK
from bench.scale import scale

PARTS: dict[str, Callable[[int], None]] = {
    "mkl": lambda runs: jobs.compare(jobs.torch_without_mkl(), runs),
    "cuda": lambda runs: jobs.compare(jobs.seed(), runs),
    "test": jobs.run_test_command,
    "scale": scale,
    "environment": environment,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="take the median of N")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    for name in arguments.only or PARTS:
        shutil.rmtree(WORK, ignore_errors=True)
        PARTS[name](arguments.runs)
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
