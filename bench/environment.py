"""How long `doctor` reads an environment."""

import functools
from pathlib import Path

from bench.measure import PROGRAM, WORK, Command, measure
from bench.table import MB, costs, print_header, print_row
from fixtures.cache import cached
from fixtures.dlls import Dll
from fixtures.published import make_environment, newest
from fixtures.real_environment import SOUND, make_real_environment
from fixtures.wheels import make_wheel

# What makes a real environment large.
LARGE = [
    "nvidia-cublas-cu12", "nvidia-cudnn-cu12", "nvidia-cufft-cu12", "nvidia-cusolver-cu12",
    "nvidia-cusparse-cu12", "nvidia-cuda-nvrtc-cu12", "nvidia-cublas-cu11", "mkl", "cupy-cuda11x",
    "bitsandbytes", "xgboost", "opencv-python", "onnxruntime", "numba", "matplotlib",
]  # fmt: skip


def many_packages(count: int, prefix: Path) -> None:
    """Each has a module, and its own copy of a DLL that all name alike."""
    files = {"__init__.py": b"from . import m", "z.dll": Dll("z.dll").build()}
    files["m.pyd"] = Dll("m.pyd", ["z.dll"]).build()
    for i in range(count):
        members = {f"p{i}/{name}": content for name, content in files.items()}
        make_environment(prefix, [make_wheel(prefix / "wheels", members, f"p{i}")])


def print_reading(label: str, prefix: Path, runs: int) -> None:
    size = sum(path.stat().st_size for path in prefix.glob("Lib/site-packages/**/*"))
    count = len(list(prefix.glob("Lib/site-packages/*.dist-info")))
    result = measure(Command([PROGRAM, "doctor", prefix, "--gpu", "8.6"], runs, {}))
    print_row(f"{count:,} {label} packages, {size / MB:,.0f} MB", *costs(result))


def environment(runs: int) -> None:
    print_header("`doctor` on an environment", "Time", "CPU", "Peak")
    real = make_real_environment(WORK / "environment", [*SOUND, *map(newest, LARGE)])
    print_reading("published", real, runs)
    for count in (200, 2000):
        prefix = cached(f"bench-environment-{count}", functools.partial(many_packages, count))
        print_reading("generated", prefix, runs)
