"""A repair never breaks what worked, and every refusal has a way out that does."""

import pytest

from fixtures import odd_binaries as odd
from fixtures.dlls import Dll
from support.making import inside, package_wheel, place, torch_wheel
from support.proof import prove, run
from support.python import VALUE, computes, output_of

OPENS = "import ctypes, os\ndef load(): return ctypes.CDLL(os.path.dirname(__file__) + '/x.dll')\n"
STARTS = "import subprocess\ndef inject(): subprocess.run(['rundll32', 'x.dll'])\n"


@pytest.fixture
def libs(tmp_path):
    return place(tmp_path / "libs", Dll("a.dll", value=10))


@pytest.mark.wine
@pytest.mark.parametrize(
    "files",
    [
        {"pkg/use.py": OPENS, "pkg/inject.exe": None},
        {"pkg/use.py": OPENS + STARTS},
        {"pkg/use.py": OPENS + "if __name__ == '__main__': load()"},
    ],
    ids=["beside a program", "handed to one", "opened by a script"],
)
def test_a_dll_for_another_process_still_loads_there(native, tmp_path, libs, files):
    files = {
        n: text.encode() if text else odd.program("inject.exe", []) for n, text in files.items()
    }
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), Dll("x.dll", ["a.dll"]), extra=files)
    elsewhere = f"""
import ctypes, os
os.environ['PATH'] += ';Z:{libs}'
print(ctypes.CDLL(os.environ['PYTHONPATH'] + '/pkg/x.dll', winmode=0).value_x())
"""
    repaired = prove(native, wheel, VALUE, "11", "--add-path", libs)
    assert output_of(run(elsewhere, wheel)) == output_of(run(elsewhere, repaired.wheel)) == "11"


def test_one_that_only_the_package_opens_follows_a_new_name(native, tmp_path, libs):
    wheel = package_wheel(tmp_path, Dll("x.dll", ["a.dll"]), extra={"pkg/use.py": OPENS.encode()})
    assert native.repair(wheel, "--add-path", libs).added["a.dll"] != "pkg.libs/a.dll"


@pytest.mark.wine
@pytest.mark.parametrize(
    "opening",
    ["ctypes.CDLL('A')", "ctypes.cdll.a", "ctypes.windll['a']", "ctypes.CDLL({1: 'a'}[1])"],
)
def test_a_dll_that_python_opens_without_its_extension(native, tmp_path, libs, opening):
    use = {"pkg/use.py": f"import ctypes, pkg.m\ndef value(): return {opening}.value_a()".encode()}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=use)
    prove(native, wheel, "import pkg.use; print(pkg.use.value())", "10", "--add-path", libs)


@pytest.mark.wine
@pytest.mark.parametrize(
    ("module", "option"),
    [
        (Dll("n.pyd", ["tbb12.dll", "absent.dll"]), "--exclude"),
        (Dll("n.pyd", ["cudart64_12.dll"]), "--exclude"),
        (Dll("n.pyd", symbols={"a.dll": ["absent"]}), "--drop"),
        (Dll("n.pyd", arch="x86"), "--drop"),
        (Dll("n.pyd", ["python310.dll"]), "--drop"),
    ],
    ids=["missing", "of a toolkit", "export", "architecture", "python"],
)
def test_the_hint_for_an_optional_module_works(native, tmp_path, libs, module, option):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), module)
    way_out = native.repair(wheel, "--add-path", libs, status=1).ways_out[option]
    repaired = native.repair(wheel, "--add-path", libs, *way_out)
    native.check(repaired.wheel, "--strict")
    assert computes(VALUE, repaired.wheel) == "11"


def test_no_hint_drops_what_the_import_needs(native, tmp_path):
    init = {"pkg/__init__.py": b"from . import n"}
    wheel = package_wheel(tmp_path, Dll("m.pyd"), Dll("n.pyd", arch="x86"), extra=init)
    assert native.repair(wheel, status=1).ways_out == {}


@pytest.mark.wine
def test_the_hint_names_the_required_wheel(native, tmp_path):
    core = package_wheel(tmp_path, name="pkg_core", extra=inside("pkg", Dll("a.dll", value=10)))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), requires=["numpy", "pkg-core"])
    hint = native.repair(wheel, status=1).finding("missing-dll")["hint"]
    assert "(pkg-core, numpy), name that wheel" in hint
    native(wheel, core)
    assert computes(VALUE, *(tmp_path / "wheelhouse").iterdir()) == "11"


def test_an_extension_with_no_pin_is_told_how_to_get_one(native, tmp_path):
    torch = torch_wheel(tmp_path, Dll("c10.dll"))
    loose = package_wheel(tmp_path, Dll("m.pyd", ["c10.dll"]), requires=["torch>=2"])
    assert "`--require torch==2.7.1`" in native("check", "--strict", loose, torch).out
    pinned = native.repair(loose, "--require", "torch==2.7.1")
    assert pinned.subjects("unpinned-extension") == []
    assert b"torch==2.7.1" in pinned.members["pkg-1.0.dist-info/METADATA"]
    assert native.check(pinned.wheel, "--strict").subjects("unpinned-extension") == []
