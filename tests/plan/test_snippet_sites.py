"""The snippet runs, and harms nothing."""

import py_compile
import shutil

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from fixtures.wine import run_in_wine
from support.making import inside, package_wheel, place
from support.proof import prove, run
from support.python import VALUE, WINDOWS, output_of, run_installed, unpack

MODULE = Dll("m.pyd", ["a.dll"])
MARKER = b"# start delvewheel patch"
CACHED = "pkg/__pycache__/__init__.cpython-311.pyc"
LIBS = "os.path.abspath(os.path.join(os.path.dirname(__file__), os.pardir, 'pkg.libs'))"
# The statements that matter, as delvewheel's releases have spelled them.
DELVEWHEEL_BODIES = {
    "walrus": f"if os.path.isdir(libs_dir := {LIBS}):\n        os.add_dll_directory(libs_dir)",
    "assignment": f"libs_dir = {LIBS}\n    os.add_dll_directory(libs_dir)",
    "legacy": f"""import sys
    libs_dir = {LIBS}
    if sys.version_info[:2] >= (3, 8):
        os.add_dll_directory(libs_dir)
    else:
        order = os.path.join(libs_dir, '.load-order-pkg-1.0')""",
}


@pytest.fixture
def libs(tmp_path):
    return place(tmp_path / "libs", Dll("a.dll", value=10))


def compiled(folder, source):
    """For the Windows Python, which never compares it with its source."""
    write_files(folder, {"source.py": source.encode()})
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    code = f"from py_compile import *; compile('source.py', 'out.pyc', invalidation_mode={mode})"
    output_of(run_in_wine([clean_python(), "-c", code], WINDOWS, folder))
    return (folder / "out.pyc").read_bytes()


def delvewheel_output(folder, opening, body):
    mangled = Dll("a-" + "0" * 32 + ".dll", value=10)
    init = f"{opening}{MARKER.decode()}\ndef _patch():\n    import os\n    {body}\n\n\n"
    init += "_patch()\ndel _patch\n# end delvewheel patch\n\nrest = 1\n"
    extra = {"pkg/__init__.py": init.replace("\n", "\r\n").encode()} | inside("pkg.libs", mangled)
    extra["pkg-1.0.dist-info/DELVEWHEEL"] = b"Version: 1.12.1\n"
    return package_wheel(folder, Dll("m.pyd", [mangled.name]), extra=extra)


@pytest.mark.wine
def test_a_package_of_bytecode_keeps_its_code(native, tmp_path, libs):
    files = {"pkg/__init__.pyc": compiled(tmp_path, "own = 5"), "pkg/m.pyd": MODULE.build()}
    code = "import pkg.m; print(pkg.own, pkg.m.value())"
    repaired = prove(native, make_wheel(tmp_path, files), code, "5 11", "--add-path", libs)
    assert "pkg/__init__.py" not in repaired.members


@pytest.mark.wine
def test_a_package_of_bytecode_that_opens_a_dll(native, tmp_path, libs):
    source = "import ctypes; value = ctypes.CDLL(__path__[0] + '/engine.dll').value_engine()"
    files = {"pkg/__init__.pyc": compiled(tmp_path, source), "other/__init__.py": b""}
    wheel = make_wheel(tmp_path, files | inside("pkg", Dll("engine.dll", ["a.dll"])))
    code = "import pkg; print(pkg.value)"
    prove(native, wheel, code, "11", "--add-path", libs, problems=["dlls-duplicated"])


@pytest.mark.wine
def test_stale_bytecode_does_not_hide_the_snippet(native, tmp_path, libs):
    wheel = package_wheel(tmp_path, MODULE, extra={CACHED: compiled(tmp_path, "")})
    prove(native, wheel, VALUE, "11", "--add-path", libs)
    site = unpack(tmp_path / "site", wheel)
    native(site / "pkg", "--add-path", libs)
    assert output_of(run_installed(VALUE, site)) == "11"
    native.check(site / "pkg", "--strict")


@pytest.mark.parametrize("folder", ["host", "host/plugins"])
@pytest.mark.parametrize("kind", ["imports", "delay"])
@pytest.mark.wine
def test_a_required_projects_package_gets_no_init(native, tmp_path, libs, folder, kind):
    host = make_wheel(tmp_path, {"host/__init__.py": b"own = 5"}, "host")
    module = Dll("m.pyd", **{kind: ["a.dll"]})
    wheel = make_wheel(tmp_path, inside(folder, module), "plugin", requires=["Host >=1"])
    name = folder.replace("/", ".")
    code = f"import {name}.m; print(host.own, {name}.m.value())"
    repaired = prove(native, wheel, code, "5 11", "--add-path", libs, beside=[host])
    created = [member for member in repaired.members if member.endswith("__init__.py")]
    assert created == [f"{folder}/m/__init__.py"] * (kind == "delay")


@pytest.mark.wine
def test_python_3_7_has_no_dll_folders(native, tmp_path):
    other = inside("pkg/core", Dll("base.pyd", value=10))
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["base.pyd"]), extra=other, tag="cp37-cp37m-win_amd64"
    )
    prove(native, wheel, VALUE, "11", python="win64-py37")


@pytest.mark.parametrize(
    ("opening", "body"),
    [('"""""" ', "walrus"), ('\n\n""""""', "assignment"), ('"""Text."""\n\n\n', "legacy")],
)
@pytest.mark.wine
def test_what_delvewheel_writes(native, tmp_path, libs, opening, body):
    wheel = delvewheel_output(tmp_path, opening, DELVEWHEEL_BODIES[body])
    native.check(wheel, "--strict")
    assert not native.repair(wheel).json["changed"]
    more = native.repair(
        wheel,
        "--add-path",
        libs,
        "--include",
        "b.dll",
        env={"PATH": place(tmp_path / "more", "b.dll")},
    )
    assert more.members["pkg/__init__.py"].count(MARKER) == 1
    assert output_of(run(VALUE + "; print(pkg.rest)", more.wheel)).split() == ["11", "1"]


def test_doctor_loads_what_delvewheel_wrote(exe, tmp_path):
    wheel = delvewheel_output(tmp_path, '"""""" ', DELVEWHEEL_BODIES["walrus"])
    site = unpack(tmp_path / "site", wheel)
    exe("doctor", site / "pkg", "--strict", env={"PATH": clean_python().parent})
    shutil.rmtree(site / "pkg.libs")
    exe("doctor", site / "pkg", env={"PATH": clean_python().parent}, status=1)


def test_symbols_and_import_libraries_follow_every_copy(native, tmp_path, libs):
    write_files(libs, {"a.pdb": b"symbols", "a.lib": b"!<arch>\n"})
    wheel = make_wheel(tmp_path, inside("ns/one", MODULE) | inside("ns/two", MODULE))
    options = ["--namespace-pkg", "ns.one,ns.two", "--include-symbols", "--include-imports"]
    members = native.repair(wheel, "--add-path", libs, "--no-mangle-all", *options).members
    folders = [name.removesuffix("a.dll") for name in members if name.endswith("a.dll")]
    assert len(folders) > 1
    assert all(f"{folder}a.{kind}" in members for folder in folders for kind in ("pdb", "lib"))


@pytest.mark.wine
def test_no_package_is_put_in_front_for_a_python_before_3_5(native, tmp_path):
    files = {"m.pyd": Dll("m.pyd", delay=["a.dll"]).build()}
    options = ["--add-path", place(tmp_path / "libs", "a.dll")]
    wheel = make_wheel(tmp_path / "old", files, tag="py3-none-win_amd64")
    assert "cannot be arranged for Python 3.0" in native(wheel, *options, status=1).err
    metadata = b"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\nRequires-Python: >=3.5\n"
    files["pkg-1.0.dist-info/METADATA"] = metadata
    wheel = make_wheel(tmp_path / "new", files, tag="py3-none-win_amd64")
    prove(native, wheel, "import m; print(m.value())", "2", *options, problems=["broad-tags"])
