"""What an import is sure to open or register is there, fits and loads."""

import pytest

from fixtures.dlls import Dll
from support.making import inside, package_wheel, place
from support.proof import prove, run
from support.python import output_of

HERE = "import ctypes, os\nhere = os.path.dirname(__file__)\n"
OPENS = "x = ctypes.CDLL(os.path.join(here, 'lib', 'x.dll'))\n"
CALL = "import pkg; print(pkg.x.value_x())"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def wheel_with(folder, code, files=None, init="pkg/__init__.py"):
    return package_wheel(folder, Dll("m.pyd"), extra={init: (HERE + code).encode()} | (files or {}))


@pytest.fixture
def libs(tmp_path):
    return place(tmp_path / "libs", Dll("x.dll", ["b.dll"], value=10), Dll("b.dll", value=100))


@pytest.mark.wine
@pytest.mark.parametrize("options", [[], ["--include", "x.dll"]])
def test_a_path_with_no_file_gets_its_dll(native, tmp_path, libs, options):
    wheel = wheel_with(tmp_path, OPENS)
    for refused in (native.check(wheel, status=1), native.repair(wheel, *options, status=1)):
        assert "line 3 opens it as pkg/lib/x.dll" in refused.finding("missing-dll")["message"]
    repaired = prove(native, wheel, CALL, "110", "--add-path", libs, *options)
    assert repaired.added["x.dll"] == "pkg/lib/x.dll"


def test_a_namesake_elsewhere_is_not_that_file(native, tmp_path):
    wheel = wheel_with(tmp_path, OPENS, inside("pkg/bin", Dll("x.dll")))
    assert native.repair(wheel, status=1).subjects("missing-dll") == ["x.dll"]


@pytest.mark.parametrize(
    ("code", "content"),
    [
        ("wrong-architecture", Dll("x.dll", arch="x86")),
        ("missing-dll", Dll("x.dll", ["absent.dll"])),
        ("malformed-binary", POINTER),
    ],
)
def test_it_must_load_unless_the_import_can_do_without(native, tmp_path, code, content):
    files = {"pkg/lib/x.dll": content.build() if isinstance(content, Dll) else content}
    assert native.repair(wheel_with(tmp_path, OPENS, files), status=1).problems == [code]
    native.repair(wheel_with(tmp_path, f"try: {OPENS}except OSError: pass", files))


def test_a_file_of_another_name_that_is_no_dll(native, tmp_path):
    wheel = wheel_with(tmp_path, OPENS.replace("x.dll", "x.so"), {"pkg/lib/x.so": POINTER})
    assert native.check(wheel, status=1).subjects("malformed-binary") == ["pkg/lib/x.so"]


@pytest.mark.parametrize(
    ("code", "init"),
    [
        (f"if os.path.exists(here + '/lib/x.dll'): {OPENS}", "pkg/__init__.py"),
        (f"def later(): {OPENS}", "pkg/__init__.py"),
        (OPENS.replace("'lib'", "'..', 'other'"), "pkg/__init__.py"),
        (OPENS, "pkg/optional/__init__.py"),
        (f"import shutil\nshutil.copy('y', here + '/lib/x.dll')\n{OPENS}", "pkg/__init__.py"),
        ("os.makedirs(here + '/c')\nos.add_dll_directory(here + '/c')", "pkg/__init__.py"),
    ],
    ids=[
        "tested first",
        "not called",
        "another project's",
        "a subpackage",
        "copied first",
        "made first",
    ],
)
def test_a_path_that_the_package_does_not_depend_on(native, tmp_path, code, init):
    native.check(wheel_with(tmp_path, code, init=init), "--strict")


@pytest.mark.wine
def test_a_dll_of_the_wheel_that_is_opened_by_name(native, tmp_path):
    files = inside("pkg/lib", Dll("x.dll", value=10))
    wheel = wheel_with(tmp_path, "x = ctypes.CDLL('x.dll')", files)
    assert (
        "from pkg/__init__.py, line 3"
        in native.check(wheel, status=1).finding("unreachable-dll")["message"]
    )
    prove(native, wheel, CALL, "10")
    sound = wheel_with(
        tmp_path / "sound", "os.add_dll_directory(here + '/lib')\nx = ctypes.CDLL('x')", files
    )
    assert not native.repair(sound, into="sound").json["changed"]
    assert output_of(run(CALL, sound)) == "10"


@pytest.mark.wine
def test_the_plain_search_order_does_not_look_beside_it(native, tmp_path):
    files = inside("pkg/lib", Dll("x.dll", ["b.dll"], value=10), Dll("b.dll", value=100))
    native.check(wheel_with(tmp_path, OPENS, files), "--strict")
    wheel = wheel_with(tmp_path, OPENS.replace("))", "), winmode=0)"), files)
    assert native.check(wheel, status=1).subjects("unreachable-dll") == ["pkg/lib/b.dll"]
    prove(native, wheel, CALL, "110")


@pytest.mark.wine
def test_a_folder_that_is_not_there_is_created(native, tmp_path):
    wheel = wheel_with(tmp_path, "os.add_dll_directory(os.path.join(here, 'bin'))")
    assert native.check(wheel, status=1).subjects("missing-folder") == ["pkg/bin"]
    code = "import pkg.m; print(pkg.m.value())"
    assert "FileNotFoundError" in run(code, wheel).stderr
    repaired = native.repair(wheel)
    native.check(repaired.wheel, "--strict")
    assert output_of(run(code, repaired.wheel)) == "1"
