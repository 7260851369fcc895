"""Whether time and output grow in step with the input. These wheels are generated."""

from collections.abc import Callable
from pathlib import Path

from bench.measure import OUTPUT, PROGRAM, Command, measure
from bench.table import MB, costs, print_header, print_row
from fixtures.cache import CONDA_PREFIX, cached
from fixtures.large_graphs import SHAPES, many_releases, many_wheels, ring, sibling_imports
from fixtures.real_torch import rewrite_wheel


def members(folder: Path, count: int) -> Path:
    """Each holds one of Python's own source files."""
    paths = sorted((CONDA_PREFIX / "Lib").glob("*.py"))
    texts = [path.read_bytes() for path in paths if path.stat().st_size < 20_000]
    files = {f"pkg/part{i // 50}/file{i}.h": texts[i % len(texts)] for i in range(count)}
    small = ring(folder, 2)
    return rewrite_wheel(small, folder / "large", files).replace(small)


def print_rows(name: str, make: Callable[[Path, int], Path], smallest: int, runs: int) -> None:
    for count in (smallest, 10 * smallest):
        folder = cached(f"bench-{name}-{count}", lambda new: make(new, count))  # noqa: B023
        target: list[str | Path] = [*folder.glob("*.whl"), "--add-path", folder / "libs", "-j", "2"]
        shown = measure(Command([PROGRAM, "show", "--json", *target], 1, {})).stdout
        result = measure(Command([PROGRAM, *target, "-w", OUTPUT, "--force"], runs, {}))
        print_row(f"{name}, {count:,}", *costs(result), f"{len(shown) / MB:.1f} MB")


def print_set(label: str, count: int, required: int, runs: int, *options: str) -> None:
    folder = cached(f"bench-set-{count}-{required}", lambda new: many_wheels(new, count, required))
    words: list[str | Path] = [PROGRAM, *sorted(folder.glob("*.whl")), *options, "-j", "2"]
    print_row(label, *costs(measure(Command([*words, "-w", OUTPUT], runs, {}))), "")


def print_index(count: int, runs: int) -> None:
    for label, make in {
        "one release": lambda new: many_wheels(new, count, 1),
        "releases of two": lambda new: many_releases(new, count // 2),
    }.items():
        folder = cached(f"bench-index-{label}-{count}", make)
        words: list[str | Path] = [PROGRAM, "index", folder / "*.whl", "-w", OUTPUT, "--force"]
        print_row(
            f"`index` of {count:,} wheels, {label}", *costs(measure(Command(words, runs, {}))), ""
        )


def scale(runs: int) -> None:
    print_header("Scale", "Time", "CPU", "Peak", "JSON of `show`")
    print_rows("members", members, 10_000, runs)
    for name, make in SHAPES.items():
        print_rows(name, make, 800, runs)
    print_rows("subpackages that import a sibling", sibling_imports, 100, runs)
    print_set("wheels that all require each other, 7", 7, 7, runs)
    for count in (100, 1000):
        print_set(f"wheels that require one, {count:,}", count, 1, runs)
        print_index(count, runs)
    for count in (200, 2000):
        options = [f"--require=q{i}" for i in range(count)]
        print_set(f"`--require`, {count:,}", 1, 0, runs, *options)
