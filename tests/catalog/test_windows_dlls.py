"""Windows' own DLLs, and the interpreter's."""

import tomllib

import pytest

from fixtures.cache import ROOT, write_files
from fixtures.dlls import Dll
from support.making import inside, package_wheel, place
from support.proof import prove
from support.python import VALUE


def exporting(name, symbol, **fields):
    return Dll(name, code=f"int {symbol}(void) {{ return 1; }}", exports=[symbol], **fields)


def test_the_lists_are_sorted_and_apart():
    lists = tomllib.loads((ROOT / "data/windows_dlls.toml").read_text()).values()
    assert all(names == sorted(name.lower() for name in names) for names in lists)
    assert len({name for names in lists for name in names}) == sum(map(len, lists))


@pytest.mark.parametrize(("arch", "platform"), [("x64", "win_amd64"), ("x86", "win32")])
def test_which_names_are_windows_own(native, tmp_path, arch, platform):
    own = ["query.dll", "magnification.dll", "winbio.dll", "bthprops.cpl", "hhctrl.ocx"]
    absent, only_x86 = (
        ["mqrt.dll", "oledb32.dll", "qutil.dll", "sapi.dll"],
        ["crtdll.dll", "d3d8.dll"],
    )
    module = Dll("m.pyd", [*own, *absent, *only_x86], arch=arch)
    checked = native.check(package_wheel(tmp_path, module, tag=f"cp311-cp311-{platform}"), status=1)
    assert checked.subjects("missing-dll") == sorted(absent + only_x86 * (arch == "x64"))


@pytest.mark.wine
def test_a_listed_name_yields_to_the_wheels_copy(native, tmp_path):
    module, dll = Dll("m.pyd", ["DirectML.dll"]), Dll("DirectML.dll", ["b.dll"], value=10)
    libs = place(tmp_path / "libs", Dll("b.dll", value=100))
    prove(native, package_wheel(tmp_path, module, dll), VALUE, "111", env={"PATH": libs})
    # Out of reach, Windows' copy serves instead.
    apart = package_wheel(tmp_path, module, extra=inside("pkg/lib", Dll("DirectML.dll")))
    assert native.check(apart).finding("unreachable-dll")["severity"] == "warning"


@pytest.mark.wine
def test_a_listed_name_yields_only_to_a_named_folder(tool, tmp_path):
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["DirectML.dll"], symbols={"version.dll": ["VerQueryValueA"]})
    )
    libs = place(
        tmp_path / "libs", Dll("DirectML.dll", value=10), exporting("version.dll", "VerQueryValueA")
    )
    assert tool.repair(wheel, env={"PATH": libs}).added == {}
    assert list(prove(tool, wheel, VALUE, "11", "--add-path", libs).added) == ["DirectML.dll"]


@pytest.mark.parametrize("name", ["icuuc.dll", "unlisted.dll"])
@pytest.mark.parametrize("is_named", [False, True])
def test_windows_copy_beats_one_that_lacks_the_export(native, tmp_path, name, is_named):
    place(
        tmp_path / "Windows/System32",
        exporting(name, "ucnv_open", version="1.0.0.0", company="Microsoft Corporation"),
    )
    other = place(tmp_path / "env/Library/bin", exporting(name, "ucnv_open_75"))
    environment = {"SystemRoot": tmp_path / "Windows", "CONDA_PREFIX": tmp_path / "env"}
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols={name: ["ucnv_open"]}))
    repaired = native.repair(wheel, *["--add-path", other] * is_named, env=environment)
    is_listed = name == "icuuc.dll"
    assert (repaired.added, repaired.problems) == ({}, [] if is_listed else ["assumed-system"])
    native.check(repaired.wheel, "--strict", *["--exclude", name] * (not is_listed))

    versioned = package_wheel(tmp_path, Dll("m.pyd", symbols={name: ["ucnv_open_75"]}))
    assert native.check(versioned, status=1).subjects("missing-dll") == [name]
    assert native.repair(versioned, env=environment).sources == {name: other}


@pytest.mark.parametrize(
    "name", ["python.exe", "libpypy3.10-c.dll", "libpython3.11.dll", "python313t_d.dll"]
)
def test_the_interpreters_other_names(native, tmp_path, name):
    wheel = package_wheel(tmp_path, Dll("m.pyd", [name]), tag="py3-none-win_amd64")
    shown = native.show(wheel, "--add-path", place(tmp_path / "libs", name), status=None)
    assert (shown.dll(name)["origin"], shown.sources) == ("interpreter", {})


def test_a_source_tree_for_a_debug_python(native, tmp_path):
    module = Dll("m.pyd", ["python311_d.dll"], symbols={"ucrtbased.dll": ["malloc"]})
    tree = write_files(tmp_path / "src", {"pkg/__init__.py": b""} | inside("pkg", module))
    assert native.check(tree / "pkg", "--strict").problems == []
