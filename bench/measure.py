"""Runs a command under GNU time."""

import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fixtures.cache import CACHE

WORK = CACHE / "bench"
OUTPUT = WORK / "wheelhouse"


@dataclass(order=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output_bytes: int
    stdout: str


def measure_once(
    command: Sequence[str | Path], environment: Mapping[str, str] | None
) -> Measurement:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir()
    timed = ["/usr/bin/time", "--format=%U %S %M", f"--output={WORK}/usage", *command]
    start = time.perf_counter()
    done = subprocess.run(
        timed, env=environment, input="", capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise ChildProcessError(f"{command[0]} failed:\n{done.stderr}")
    user, system, kibibytes = (WORK / "usage").read_text().split()
    size = sum(path.stat().st_size for path in OUTPUT.glob("*.whl"))
    return Measurement(
        seconds, float(user) + float(system), int(kibibytes) * 1024, size, done.stdout
    )


def measure(
    command: Sequence[str | Path], runs: int, environment: Mapping[str, str] | None = None
) -> Measurement:
    """The run with the median time, and the highest peak of all."""
    results = sorted(measure_once(command, environment) for _ in range(runs))
    median = results[runs // 2]
    median.peak_bytes = max(result.peak_bytes for result in results)
    return median
