"""Real torch, repaired by us and by delvewheel."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.measure import EXE, OUTPUT, PROGRAM, WORK, Command, measure, measure_in_turns
from bench.table import MB, costs, print_header, print_row
from fixtures import real_torch
from fixtures.cache import cached
from fixtures.clean_python import clean_python
from fixtures.published import for_python, make_environment, published
from fixtures.wine import WINE, run_in_wine, to_windows, wine_environment

DELVEWHEEL = ["delvewheel==1.13.2", "pefile==2024.8.26"]
THEIRS, OURS, FIVE = "delvewheel 1.13.2", "wheelrepair", "five Pythons in one command"


@dataclass
class Job:
    name: str
    wheels: list[Path]  # For five Pythons; the first is the single job.
    machine: Mapping[str, Path]
    max_size: str = ""  # A limit that splits it.


def torch_without_mkl() -> Job:
    pins = [for_python(real_torch.TORCH_WITHOUT_MKL, minor) for minor in (11, 8, 9, 10, 12)]
    folder = cached("bench-mkl", real_torch.mkl_machine)
    machine = {"VIRTUAL_ENV": folder / "venv", "VCToolsRedistDir": folder / "Redist"}
    return Job("torch 2.3.0", [published(pin) for pin in pins], machine, "250MB")


def seed() -> Job:
    wheels = [real_torch.seed(real_torch.KEPLER, minor) for minor in (11, 9, 10, 12, 13)]
    return Job("The CUDA build", wheels, real_torch.seed_machine(real_torch.KEPLER), "1GB")


def on_linux(job: Job, runs: int, *arguments: str | Path) -> Command:
    environment = {name: str(path) for name, path in job.machine.items()}
    return Command([PROGRAM, *arguments, "-j", "2"], runs, environment)


def under_wine(job: Job, runs: int, *arguments: str | Path) -> Command:
    environment = {name: to_windows(path) for name, path in job.machine.items()}
    words = [*WINE, *map(to_windows, [EXE, *arguments]), "-j", "2"]
    return Command(words, runs, wine_environment() | environment)


def delvewheel(job: Job, runs: int, added: list[Path]) -> Command:
    """It knows neither our search folders nor what is opened at run time, so it is told both."""
    site = make_environment(WORK / "delvewheel", DELVEWHEEL)
    folders = os.pathsep.join(dict.fromkeys(str(path.parent) for path in added))
    words: list[str | Path] = [sys.executable, "-m", "delvewheel", "repair", job.wheels[0]]
    words += ["-w", OUTPUT, "--ignore-existing", "--analyze-existing", "--exclude", "nvcuda.dll"]
    words += ["--add-path", folders, "--include", os.pathsep.join(path.name for path in added)]
    return Command(words, runs, {"PYTHONPATH": str(site), "PATH": ""})


def compare(job: Job, runs: int) -> None:
    repair: list[str | Path] = ["--json", "-w", OUTPUT, job.wheels[0]]
    # This also warms the page cache.
    (result,) = json.loads(measure(on_linux(job, 1, *repair)).stdout)["results"]
    repaired = Path(shutil.move(result["output"], WORK / job.wheels[0].name))
    added = [Path(dll["source"]) for dll in result["added"]]
    split = ["--max-size", job.max_size]
    rows = measure_in_turns(
        {
            THEIRS: delvewheel(job, runs, added),
            OURS: on_linux(job, runs, *repair),
            FIVE: on_linux(job, runs, *repair, *job.wheels[1:]),
            f"`--max-size {job.max_size}`": on_linux(job, runs, *repair, *split),
            f"{FIVE}, split": on_linux(job, runs, *repair, *job.wheels[1:], *split),
            "`--mangle`": on_linux(job, runs, *repair, "--mangle"),
            "`--compression-level 1`": on_linux(job, runs, *repair, "--compression-level", "1"),
            "the executable, under Wine": under_wine(job, runs, *repair),
        }
    )
    gain = sum(path.stat().st_size for path in added)
    title = f"{job.name}, gaining {len(added)} DLLs and {gain / MB:,.0f} MB"
    print_header(title, "Time", "CPU", "Peak", "Speed", "Output")
    for label, row in rows.items():
        # delvewheel keeps nothing from one wheel to the next.
        speed = rows[THEIRS].seconds * (len(job.wheels) if FIVE in label else 1) / row.seconds
        print_row(label, *costs(row), f"{speed:.1f}×", f"{row.output_bytes / MB:,.1f} MB")
    for label, command in {
        "`show`": on_linux(job, runs, "show", job.wheels[0]),
        "`check` of the output": on_linux(job, runs, "check", repaired),
        "`check --cpu x86-64`": on_linux(job, runs, "check", repaired, "--cpu", "x86-64"),
    }.items():
        print_row(label, *costs(measure(command)), "", "")
    repaired.unlink()


def run_test_command(runs: int) -> None:
    pins = [real_torch.TORCH, real_torch.TORCHVISION]
    job = Job("torch 2.7.1 with torchvision", [*map(published, pins)], real_torch.visual_studio())
    measure(on_linux(job, 1, "-w", OUTPUT, *job.wheels))
    wheels = [Path(shutil.move(wheel, WORK / wheel.name)) for wheel in OUTPUT.glob("*.whl")]
    venv = WORK / "venv"
    run_in_wine([clean_python(), "-m", "venv", "--without-pip", venv], {}).check_returncode()
    make_environment(venv, real_torch.DEPENDENCIES)
    command = under_wine(job, runs, "test", "--python", venv, *wheels)
    command.environment = {**(command.environment or {}), "KMP_AFFINITY": "disabled"}
    print_header(f"`test` under Wine, on {job.name}", "Time")
    print_row("`test`", f"{measure(command).seconds:.1f} s")
