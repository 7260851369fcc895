"""Any repaired wheel computes and passes `check`, and a second repair changes nothing."""

import random

import pytest

from fixtures.dlls import Dll, function_of
from fixtures.wheels import make_wheel
from support.judges import needs_of
from support.making import inside, place
from support.python import computes

NAMES = [f"d{i}.dll" for i in range(6)]
OPTIONS = [
    [["--mangle"], ["--no-mangle-all"], ["--no-mangle", "d1.dll;d4*"]],
    [["--ignore-existing"], ["--analyze-existing"]],
    [["--include", "d5.dll"]],
    [["-L", "_dlls"]],
    [["--keep-signed"]],
    [["-j", "1"], ["-j", "3"]],
]


def random_dll(chance, name, later, earlier):
    """It calls only DLLs after it, so its value is finite; links to earlier ones make cycles."""
    called = chance.sample(later, min(len(later), chance.randint(name.endswith(".pyd"), 2)))
    delayed = [dll for dll in called if chance.random() < 0.3]
    others = [dll for dll in [*later, *earlier] if dll not in called]
    back, forwarded = ([dll for dll in others if chance.random() < 0.08] for _ in range(2))
    return Dll(
        name,
        [chance.choice([dll, dll.upper()]) for dll in called if dll not in delayed],
        delay=delayed,
        symbols={dll: [function_of(dll)] for dll in back},
        exports=[f"to{i}={dll}.{function_of(dll)}" for i, dll in enumerate(forwarded)],
        load_flags=chance.choice([0, 0, 0, 0x800]),
        version="1.0.0.0",
        company=chance.choice(["Nobody"] * 5 + ["NVIDIA Corporation"]),
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_graph(native, tmp_path, seed):
    chance = random.Random(seed)
    dlls = {
        name: random_dll(chance, name, NAMES[i + 1 :], NAMES[:i]) for i, name in enumerate(NAMES)
    }
    module = random_dll(chance, "m.pyd", NAMES, [])
    home = chance.choice(["pkg/", "pkg/", "pkg/sub/", "pkg-1.0.data/platlib/pkg/", ""])
    files = {"pkg/__init__.py": b"", f"{home}m.pyd": module.build()}
    for dll in dlls.values():
        if chance.random() < 0.25:
            files |= inside(chance.choice(["pkg", "pkg/lib", "elsewhere"]), dll)
    tag = chance.choice(["cp311-cp311", "cp38-abi3"]) + "-win_amd64"
    wheel = make_wheel(tmp_path / "dist", files, tag=tag)
    options = ["--add-path", place(tmp_path / "libs", *dlls.values())]
    for alternatives in OPTIONS:
        options += chance.choice([*alternatives, [], []])

    repaired = native.repair(wheel, *options)
    assert set(native.check(repaired.wheel).problems) <= {"unanalysed-dll"}
    again = native.repair(repaired.wheel, *options, into="again")
    assert again.wheel.read_bytes() == repaired.wheel.read_bytes()

    present = {name.rpartition("/")[2].lower() for name in repaired.members}
    for member in repaired.added.values():
        assert {dll.lower() for dll in needs_of(repaired.members[member])} <= {
            *present,
            "kernel32.dll",
        }

    def value(dll):
        return 1 + sum(value(dlls[name.lower()]) for name in [*dll.imports, *dll.delay])

    name = home.removeprefix("pkg-1.0.data/platlib/").replace("/", ".") + "m"
    assert computes(f"import {name}; print({name}.value())", repaired.wheel) == str(value(module))
