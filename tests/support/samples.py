"""What each release wrote, kept in tests/stored/VERSION.tar.xz. A stored file is never changed.

Usage: python -m support.samples PROGRAM SOURCE, with a release's Linux program and its source.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fixtures import torch_init
from fixtures.cache import ROOT, cached, write_files
from fixtures.dlls import Dll, fatbin
from fixtures.wheels import make_wheel
from support.making import mixed_bytes, package_wheel, place, simple_case, torch_wheel
from support.program import Program
from support.python import VALUE, unpack
from support.random_graphs import random_case
from support.recovery import LAYOUTS, Case, copy_exactly

STORED = ROOT / "tests/stored"
RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in STORED.glob("*.tar.xz"))
COMMANDS = (
    "repair",
    "show",
    "why",
    "check",
    "doctor",
    "test",
    "index",
    "needed",
    "replace-needed",
    "explain",
)
RANDOM_WHEELS = 40
CUDART = "cudart64_110.dll"
OPTIONS_FILE = b"""[tool.wheelrepair]
add-path = ["libs"]
no_mangle_all = true
exclude = ["b.dll"]
local-version = "cu118.kepler"
compression-level = 0
slim = true
wheel-dir = "configured"
"""


def samples(release):
    archive = STORED / f"{release}.tar.xz"
    name = f"samples-{release}-{hashlib.sha256(archive.read_bytes()).hexdigest()[:8]}"
    return cached(name, lambda f: subprocess.run(["tar", "xf", archive, "-C", f], check=True))


def options_of(program, command):
    return sorted(set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", program(command, "--help").out)))


def answer(program, arguments):
    """The exit code and the JSON, with no word of where it ran."""
    done = program(*arguments, "--json", status=None)
    return done.status, json.loads(done.out.replace(str(program.folder), ".") or "{}")


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1))


def store_wheel(program, wheel, options, code, prints):
    options = ["libs" if isinstance(word, Path) else word for word in options]
    program(wheel, *options, "--compression-level", "0")  # xz then finds what the wheels share.
    shutil.rmtree(wheel.parent)
    write_json(program.folder / "case.json", {"options": options, "code": code, "prints": prints})


def store_wheels(program_in, offered):
    search = ["--add-path", "libs"]
    for seed in range(RANDOM_WHEELS):
        program = program_in(f"random/{seed}")
        store_wheel(program, *random_case(program.folder, seed))

    program = program_in("wheels/plain")
    store_wheel(program, simple_case(program.folder)[0], search, VALUE, "111")

    program = program_in("wheels/torch")
    place(program.folder / "libs", Dll("a.dll", value=10))
    loader = {"torch/__init__.py": Path(torch_init.__file__).read_bytes()}
    loader["torch/m.pyd"] = Dll("m.pyd", ["torch_cpu.dll"]).build()
    wheel = torch_wheel(program.folder, Dll("torch_cpu.dll", ["a.dll"]), extra=loader)
    store_wheel(program, wheel, search, VALUE.replace("pkg", "torch"), "12")

    if "--max-size" in offered:
        program = program_in("wheels/companions")
        dlls = [Dll(f"{n}.dll", sections={".bulk": mixed_bytes(20_000)}) for n in "abc"]
        place(program.folder / "libs", *dlls)
        wheel = package_wheel(program.folder, Dll("m.pyd", [dll.name for dll in dlls]))
        store_wheel(program, wheel, [*search, "--max-size", "40kB"], VALUE, "4")
        assert len(list(program.folder.glob("wheelhouse/*"))) > 2
    if "--require" in offered:
        program = program_in("wheels/required")
        runtime = Dll(CUDART, value=10, version="11.8.89.0", company="NVIDIA Corporation")
        place(program.folder / "libs", runtime)
        wheel = package_wheel(program.folder, Dll("m.pyd", [CUDART]))
        store_wheel(program, wheel, [*search, "--require", "nvidia-cuda-runtime-cu11"], VALUE, "11")
        files = {f"nvidia/cuda_runtime/bin/{CUDART}": runtime.build()}
        make_wheel(program.folder / "beside", files, "nvidia_cuda_runtime_cu11", "11.8.89")


def store_answers(program):
    wheel = simple_case(program.folder)[0]
    gpu = package_wheel(program.folder, Dll("m.pyd", sections=fatbin("sm_50")), name="gpu")
    unpack(program.folder / "site", wheel)
    wheel, gpu, search = f"dist/{wheel.name}", f"dist/{gpu.name}", ["--add-path", "libs"]
    commands = [
        ["repair", wheel],
        ["repair", wheel, *search],
        ["repair", wheel, "--force"],
        ["repair", "absent.whl"],
        ["repair", wheel, "--with-mangle"],
        ["show", wheel, *search],
        ["show", wheel, gpu],
        ["why", "b", wheel, *search],
        ["why", "other", wheel],
        ["check", wheel],
        ["check", "site/pkg", "--exclude", "a.dll", "--strict"],
        ["check", gpu, "--gpu", "3.5", "--windows", "7"],
        ["doctor", "site/pkg"],
        ["needed", "libs/a.dll"],
        ["replace-needed", "-change", "x.dll", "y.dll", "libs/a.dll"],
    ]
    if program("explain", status=None).status == 0:
        commands += [["explain", "126"], ["doctor", "site", "--gpu", "6.1"]]
    write_json(program.folder / "answers.json", [[c, *answer(program, c)] for c in commands])
    shutil.rmtree(program.folder / "wheelhouse")


def store_journals(program, layout):
    case = Case(program, layout)
    copy_exactly(case.site, program.folder / "before")
    for count in case.killed_at_each_rename():
        copy_exactly(case.site, program.folder / f"killed.{count}")
    case.site.rename(program.folder / "after")
    (program.folder / "trace").unlink()


def store_index(program):
    """Its wheel was repaired by an options file, and remembers an `--exclude`."""
    write_files(program.folder, {"pyproject.toml": OPTIONS_FILE})
    program(simple_case(program.folder)[0])
    program("index", *program.folder.glob("configured/*"), "-w", "site")


def store(path, source, folder):
    def program_in(name):
        return Program(path, write_files(folder / name, {}))

    program = program_in(".")
    listing = program("--help").out
    commands = [c for c in COMMANDS if re.search(rf"^ +{c} ", listing, re.MULTILINE)]
    options = {command: options_of(program, command) for command in commands}
    write_json(folder / "options.json", options)
    shutil.copy(source / "include/wheelrepair/wheelrepair.hpp", folder)
    if "--catalog" in options["repair"]:
        catalog = {file.name: file.read_bytes() for file in source.glob("data/*.toml")}
        catalog.pop("findings.toml", None)
        write_files(folder / "catalog", catalog)
    store_wheels(program_in, options["repair"])
    store_answers(program_in("answers"))
    for layout in LAYOUTS:
        store_journals(program_in(f"journals/{layout}"), layout)
    if "index" in options:
        store_index(program_in("index"))

    archive = STORED / f"{program('--version').out.split()[1]}.tar.xz"
    with archive.open("xb") as file:
        command = ["tar", "cJ", "--format=posix", "--sort=name", "--numeric-owner", "."]
        subprocess.run(command, cwd=folder, stdout=file, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        store(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(name))
