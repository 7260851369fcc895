"""Seeded sets of small wheels, each with two to five options of `repair`."""

import functools
import random
from dataclasses import dataclass, field
from pathlib import Path

from fixtures import torch_init
from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.odd_binaries import opener_fields, program
from fixtures.wheels import make_wheel
from support.signing import signing_tool

CUDART = "cudart64_110.dll"
MSVCP = "msvcp140.dll"
RUNTIME_PROJECT = "nvidia-cuda-runtime-cu11"
NAMES = ["d0.dll", "d1.dll", "d2.dll", "d3.dll", CUDART, MSVCP]
BATCH = 25  # The seeds of one test.
GRAPHS = 12  # Linking takes far longer than repairing, so the seeds share these.

# Each entry holds alternatives. "{top}" is the package's name.
OPTIONS = [
    [
        ["--mangle"],
        ["--no-mangle-all"],
        ["--no-mangle", "d1.dll;D3*"],
        ["--ignore-in-wheel", "--with-mangle"],
    ],
    [["--ignore-existing"]],
    [["--analyze-existing"]],
    [["--analyze-existing-exes"]],
    [["--include", "extra.dll"], ["--include", "d3.dll"]],
    [["--exclude", "absent.dll"]],
    [["--lib-sdir", "_dlls"]],
    [["--lib-dir", "{top}/lib"]],
    [["--keep-signed"]],
    [["--include-symbols"], ["--include-imports"]],
    [["--namespace-pkg", "{top}.sub"], ["--custom-patch"]],
    [["--drop", "*.lib"], ["--drop", "d2.dll"], ["--drop", "plugins"], ["--slim"]],
    [["--require", RUNTIME_PROJECT]],
    [["--max-size", "45kB"], ["--max-size", "70kB"]],
    [["--compression-level", "0"], ["--compression-level", "12"]],
    [["--local-version", "cu117.kepler"], ["--set-version", "{top}=2.0"]],
    [["--gpu", "3.5"], ["--windows", "7"], ["--cpu", "x86-64-v2"]],
    [["--mangle-existing", "d*.dll"], ["--mangle-existing", "d2.dll;msvcp140.dll"]],
    [["--sign", "{signer}"]],
]
# Those that describe the wheel or its machine, and so are given to `check` too.
OF_CHECK = {"--lib-dir", "--gpu", "--windows", "--cpu"}

REGISTERS = "import os\nos.add_dll_directory(os.path.join(os.path.dirname(__file__), 'lib'))\n"
OPENS = "import ctypes, os\nm = ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'm.dll'))\n"
# The package, its __init__.py, the root's member, and an expression for the root's value.
LAYOUTS = [
    ("pkg", "", "pkg/m.pyd", "value_of('pkg.m')"),
    ("pkg", "# delvewheel: patch\n", "pkg/sub/m.pyd", "value_of('pkg.sub.m')"),
    ("pkg", "", "pkg-1.0.data/platlib/pkg/m.pyd", "value_of('pkg.m')"),
    ("pkg", "", "m.pyd", "value_of('m')"),
    ("pkg", REGISTERS, "pkg/m.pyd", "value_of('pkg.m')"),
    ("pkg", OPENS, "pkg/m.dll", "import_module('pkg').m.value_m()"),
    ("torch", Path(torch_init.__file__).read_text(), "torch/m.pyd", "value_of('torch.m')"),
]
PROLOGUE = """
from importlib import import_module
def value_of(name): return import_module(name).value()
"""


@dataclass
class Graph:
    images: dict[str, bytes] = field(default_factory=dict)
    values: dict[str, int] = field(default_factory=dict)
    opener: str = ""  # It opens plug.dll beside itself.


@functools.cache
def graph(seed):
    chance, result = random.Random(seed), Graph()
    result.opener = chance.choice(["", "", "d0.dll", "d2.dll"])

    def add(name, imports=(), delay=(), **fields):
        bulk = {".bulk": chance.randbytes(20_000)} if name in [*NAMES, "extra.dll"] else {}
        dll = Dll(name, imports, delay, sections=bulk, **fields)
        result.images[name] = dll.build()
        result.values[name] = 1 + sum(result.values.get(other, 0) for other in [*imports, *delay])

    for name in ("plug.dll", "extra.dll"):
        add(name)
    add(CUDART, version="11.8.89.0", company="NVIDIA Corporation")
    add(MSVCP, version="14.44.0.0", company="Microsoft Corporation", linker=(14, 44))
    for i in reversed(range(4)):
        called = chance.sample(NAMES[i + 1 :], min(4 - i, chance.randint(1, 2)))
        delay = [name for name in called if chance.random() < 0.2]
        fields = opener_fields("plug.dll", beside=True) if NAMES[i] == result.opener else {}
        add(NAMES[i], [name for name in called if name not in delay], delay, **fields)
        result.values[NAMES[i]] += bool(fields)
    for root in ("m.pyd", "m.dll"):
        add(root, ["d0.dll", chance.choice(NAMES[1:])])
    add("e.pyd", ["d3.dll"])
    add("unreached.dll", [chance.choice(["d1.dll", "absent.dll", "extra.dll"])])
    called = chance.choice(["d2.dll", "d3.dll"])
    result.images["t.exe"] = program("t.exe", [called])
    result.values["t.exe"] = 1 + result.values[called]
    return result


@dataclass
class Combination:
    wheels: list[Path]
    beside: list[Path]  # Installed with the outputs, and not given to the command.
    search: list
    options: list[list[str]]
    later_options: list[list[str]]  # For a repair of the outputs.
    code: str
    prints: str
    program_exits_with: int


def draw_options(chance, top, loads_lib):
    """`--lib-dir` states a fact, so it is drawn only where that is true."""
    possible = [entry for entry in OPTIONS if loads_lib or entry[0][0] != "--lib-dir"]
    drawn = [chance.choice(entry) for entry in chance.sample(possible, chance.randint(2, 5))]
    return [[word.format(top=top, signer=signing_tool()) for word in option] for option in drawn]


def draw(folder, seed):
    chance = random.Random(seed)
    dlls = graph(chance.randrange(GRAPHS))
    top, init, root, expression = chance.choice(LAYOUTS)
    loads_lib = "lib" in init
    files = {f"{top}/__init__.py": init.encode(), root: dlls.images[Path(root).name]}

    def put(place, *names):
        files.update({f"{top}/{place}{name}": dlls.images[name] for name in names})

    held = [name for name in NAMES if chance.random() < 0.3]
    if loads_lib:
        put("lib/", "extra.dll")
    for name in held:
        place = "lib/" if loads_lib else chance.choice(["", "lib/"])
        put(place, name, *["plug.dll"] * (name == dlls.opener))
    if chance.random() < 0.3:
        put("plugins/", "unreached.dll")
    if chance.random() < 0.3:
        put(chance.choice(["", "bin/"]), "t.exe")
    if chance.random() < 0.5:
        files[f"{top}/lib/static.lib"] = b"!<arch>\n"
    tag = chance.choice(["cp311-cp311", "cp38-abi3"]) + "-win_amd64"
    wheels = [make_wheel(folder / "dist", files, top, tag=tag)]
    expressions, values = [expression], [dlls.values[Path(root).name]]
    if chance.random() < 0.35:
        extension = {
            "ext/__init__.py": f"import {top}\n".encode(),
            "ext/e.pyd": dlls.images["e.pyd"],
        }
        wheels.append(
            make_wheel(
                folder / "dist", extension, "ext", requires=[chance.choice([top, f"{top}==1.0"])]
            )
        )
        expressions.append("value_of('ext.e')")
        values.append(dlls.values["e.pyd"])

    options, beside = draw_options(chance, top, loads_lib), []
    if ["--require", RUNTIME_PROJECT] in options:
        runtime = {f"nvidia/cuda_runtime/bin/{CUDART}": dlls.images[CUDART]}
        wheel = make_wheel(folder / "dist", runtime, RUNTIME_PROJECT.replace("-", "_"), "11.8.89")
        chance.choice([wheels, beside]).append(wheel)
    libs = {name: dlls.images[name] for name in [*NAMES, "plug.dll", "extra.dll"]}
    search = ["--add-path", write_files(folder / "libs", libs | {"d0.pdb": b"x", "d1.lib": b"x"})]
    if dlls.opener and dlls.opener not in held:
        search += ["--include", "plug.dll"]
    code = f"{PROLOGUE}print({', '.join(expressions)})"
    prints = " ".join(map(str, values))
    later = draw_options(chance, top, loads_lib)
    if ["--require", RUNTIME_PROJECT] not in options:  # Its wheel is not there to be installed.
        later = [option for option in later if option[0] != "--require"]
    return Combination(wheels, beside, search, options, later, code, prints, dlls.values["t.exe"])
