"""Frozen programs. PyInstaller runs under Wine; of Nuitka, only what it does to the snippet."""

import builtins
import os
import re
import types
from unittest import mock

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.odd_binaries import opener_fields
from fixtures.wheels import make_wheel
from support.freezing import freeze, run_frozen
from support.making import OPENS, inside, mixed_bytes, package_wheel, place, simple_case
from support.python import output_of, unpack

RUNTIME = "nvidia-cuda-runtime-cu11"
CUDART = Dll("cudart64_110.dll", value=5, version="11.8.89.0", company="NVIDIA Corporation")
OWN_HOOKS = {
    "hooked/hooks/__init__.py": b"def folders(): return list(__path__)",
    "hooked/hooks/hook-hooked.py": b"hiddenimports = ['hooked.hidden']",
    "hooked/hidden.py": b"value = 1000",
    "hooked-1.0.dist-info/entry_points.txt": b"[pyinstaller40]\r\nhook-dirs=hooked.hooks:folders",
}
PROGRAM = """
import importlib, plain.m, mangled.m, split.m, lent.m, by_name.m, delayed.m, own.m, hooked.m, opens
for module in (plain.m, mangled.m, split.m, lent.m, by_name.m, delayed.m, own.m, hooked.m, opens):
    print(module.value(), end=" ")
import top
print(top.value(), importlib.import_module("hooked." + "hidden".lower()).value)
"""


def bulky(name):
    return Dll(name, sections={".bulk": mixed_bytes(60_000, name)})


def runtime_wheel(folder):
    files = inside("nvidia/cuda_runtime/bin", CUDART)
    return make_wheel(folder / "dist", files, RUNTIME.replace("-", "_"), "11.8.89")


@pytest.mark.heavy
@pytest.mark.wine
def test_pyinstaller_freezes_every_kind_of_output(native, tmp_path):
    libs = place(tmp_path / "libs", "p.dll", "q.dll", "d.dll", "e.dll", "h.dll", "n.dll", "k.dll")
    place(libs, bulky("s1.dll"), bulky("s2.dll"), Dll("o.dll", **opener_fields("k.dll", True)))

    def repair(name, module, *options, extra=None):
        native(
            package_wheel(tmp_path, module, name=name, extra=extra), *options, "--add-path", libs
        )

    repair("plain", Dll("m.pyd", ["p.dll"]), "--no-mangle-all")
    repair("mangled", Dll("m.pyd", ["q.dll"]))
    repair("split", Dll("m.pyd", ["s1.dll", "s2.dll"]), "--max-size", "50kB")
    repair("lent", Dll("m.pyd", [CUDART.name]), runtime_wheel(tmp_path), "--require", RUNTIME)
    repair("by_name", Dll("m.pyd", ["o.dll"]), "--include", "k.dll")
    repair("delayed", Dll("m.pyd", delay=["d.dll"]))
    registers = b"import os\nos.add_dll_directory(__path__[0] + '/lib')\n"
    own = {"own/__init__.py": registers, "own/lib/.keep": b""}
    repair("own", Dll("m.pyd", delay=["n.dll"]), "--lib-dir", "own/lib", extra=own)
    repair("hooked", Dll("m.pyd", delay=["h.dll"]), extra=OWN_HOOKS)
    opens = {"opens/__init__.py": OPENS.encode()} | inside(
        "opens/lib", Dll("engine.dll", ["e.dll"])
    )
    native(make_wheel(tmp_path / "dist", opens, "opens"), "--add-path", libs)

    place(libs, "j.dll", Dll("t.dll", **opener_fields("j.dll", True)))
    top = make_wheel(tmp_path / "dist", {"top.pyd": Dll("top.pyd", ["t.dll"]).build()}, "top")
    native(top, "--include", "j.dll", "--add-path", libs)

    program = freeze(tmp_path, PROGRAM, *(tmp_path / "wheelhouse").iterdir())
    assert output_of(run_frozen(program)) == "2 2 3 6 3 2 2 2 2 3 1000"
    next(program.parent.glob("_internal/by_name.libs/k.dll")).unlink()
    assert output_of(run_frozen(program)).split()[4] == "-998"


def test_a_wheel_whose_imports_show_all_gets_no_hook(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    members = native.repair(wheel, "--add-path", libs).members
    assert not [name for name in members if re.search("_wheelrepair_|entry_points", name)]
    assert members["pkg-1.0.dist-info/DELVEWHEEL"].startswith(b"Version: 1.12.1\n")


def test_a_later_drop_leaves_the_hook_that_an_entry_point_names(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", delay=["a.dll"]), extra={"pkg/freezing.py": b""})
    first = native.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll"))
    members = native.repair(first.wheel, "--drop", "*freezing*", into="again").members
    assert "pkg/freezing.py" not in members
    hook = "_wheelrepair_pkg/hook-_wheelrepair_pkg.freezing.py"
    assert {"_wheelrepair_pkg/freezing.py", hook} <= set(members)


def folder_for_nuitka(init):
    """As its plugin for delvewheel's wheels does: the function alone, with one name replaced."""
    code = re.search(r"def (_delvewheel_patch_[\d_]+)\(\):\n.*?\1\(\)", init.read_text(), re.S)[0]
    folders, kernel32 = [], mock.Mock(**{"GetModuleHandleW.return_value": 0})
    modules = {
        "os": types.SimpleNamespace(name="nt", path=os.path, pardir="..", add_dll_directory=None),
        "ctypes": types.SimpleNamespace(WinDLL=lambda _: kernel32, c_wchar_p=str),
        "sys": types.SimpleNamespace(path=[], prefix="/", version_info=(3, 11)),
    }
    scope = {"__file__": str(init), "add_dll_directory": folders.append}
    scope["__builtins__"] = vars(builtins) | {"__import__": lambda name, *_: modules[name]}
    exec(code.replace("os.add_dll_directory", "add_dll_directory"), scope)
    first = folders[-1]
    # It does so for each package, in one process, where the DLLs are loaded by then.
    kernel32.GetModuleHandleW.return_value = 1
    folders.clear()
    exec(code.replace("os.add_dll_directory", "add_dll_directory"), scope)
    assert folders
    return first


@pytest.mark.parametrize(
    ("imports", "options", "folder"),
    [
        (["s1.dll"], [], "pkg.libs"),
        (["s1.dll", CUDART.name], ["--require", RUNTIME], "pkg.libs"),
        ([CUDART.name], ["--require", RUNTIME], "nvidia/cuda_runtime/bin"),
        (["s1.dll"], ["--max-size", "39kB"], "pkg.dlls-*"),
    ],
)
def test_the_snippet_names_a_folder_to_nuitka(native, tmp_path, imports, options, folder):
    libs = place(tmp_path / "libs", bulky("s1.dll"))
    filling = {"pkg/data.bin": mixed_bytes(12_000)}
    wheel = package_wheel(tmp_path, Dll("m.pyd", imports), extra=filling)
    native(wheel, runtime_wheel(tmp_path), "--add-path", libs, *options)
    site = unpack(write_files(tmp_path / "site", {}), *(tmp_path / "wheelhouse").iterdir())
    assert [folder_for_nuitka(site / "pkg/__init__.py")] == list(map(str, site.glob(folder)))
