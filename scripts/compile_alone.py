#!/usr/bin/env python3
"""Check that each source compiles alone, which the build's joining of a folder's files can hide.

Parsing headers is most of the time. So a file starts from the precompiled form of the largest
common header that it includes anyway, which shows it nothing that it would not see.
"""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILER = "clang++-19"
WORTH_PRECOMPILING = 4  # Files that start from one header.


@functools.cache
def headers_of(file: Path) -> frozenset[Path]:
    """Ours, directly or not."""
    names = re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)
    places = [top / name for name in names for top in (file.parent, ROOT / "src", ROOT / "include")]
    direct = {path for path in places if path.exists()}
    return frozenset(direct.union(*map(headers_of, direct)))


def choose_starts(sources: list[Path]) -> dict[Path, Path]:
    """The header to start from, for each source that has one."""
    starts: dict[Path, Path] = {}
    users = Counter(header for source in sources for header in headers_of(source))
    for header in sorted(users, key=lambda path: (-len(headers_of(path)), -users[path], path)):
        waiting = [s for s in sources if s not in starts and header in headers_of(s)]
        if len(waiting) >= WORTH_PRECOMPILING:
            starts |= dict.fromkeys(waiting, header)
    return starts


def flags() -> list[str]:
    commands = json.loads((ROOT / "build/release/compile_commands.json").read_text())
    command = next(entry["command"] for entry in commands if "audit_lief" in entry["file"])
    return [*shlex.split(command.partition(" -o ")[0])[1:], "-w"]


def main() -> None:
    sources = [*ROOT.glob("src/*/*.cpp"), *ROOT.glob("tests/unit/*.cpp")]
    # The build for Windows compiles each of those alone.
    sources = sorted(path for path in sources if not path.stem.endswith("_win32"))
    starts, compiler = choose_starts(sources), [COMPILER, *flags()]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:

        def precompile(header: Path) -> tuple[Path, str]:
            output = f"{folder}/{header.parent.name}-{header.stem}.pch"
            # Included from another file, so that its `#pragma once` counts.
            Path(f"{output}.hpp").write_text(f'#include "{header}"\n')
            options = ["-xc++-header", "-fpch-instantiate-templates", f"{output}.hpp", "-o", output]
            subprocess.run([*compiler, *options], check=True)
            return header, output

        def compiles(source: Path) -> bool:
            start = ["-include-pch", precompiled[starts[source]]] if source in starts else []
            command = [*compiler, "-fsyntax-only", *start, str(source)]
            return subprocess.run(command, check=False).returncode == 0

        precompiled = dict(pool.map(precompile, set(starts.values())))
        failures = list(pool.map(compiles, sources)).count(False)
    if failures:
        sys.exit(f"error: {failures} of {len(sources)} files do not compile alone")


if __name__ == "__main__":
    main()
