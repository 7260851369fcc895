"""Packages with no module, and DLLs that are opened by name."""

import pytest

from fixtures import odd_binaries as odd
from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.making import (
    ANY_PYTHON,
    OPENS,
    ctypes_wheel,
    inside,
    package_wheel,
    place,
    torch_wheel,
)
from support.proof import prove, run
from support.python import VALUE, output_of

CALL = "import pkg; print(pkg.value())"
ENGINE = Dll("engine.dll", ["b.dll"])


def mentioning(name, text, imports=()):
    return Dll(name, imports, code=f'const char* text = "{text}";')


@pytest.fixture
def libs(tmp_path):
    return place(tmp_path / "libs", Dll("b.dll", ["c.dll"], value=10), Dll("c.dll", value=100))


@pytest.mark.parametrize("tag", [ANY_PYTHON, "cp311-cp311-win_amd64"])
@pytest.mark.parametrize("options", ["", "winmode=0", "winmode=8"])
@pytest.mark.wine
def test_it_works_with_no_flag_under_any_winmode(native, tmp_path, libs, tag, options):
    wheel = ctypes_wheel(tmp_path, ENGINE, tag=tag)
    prove(native, wheel, f"import pkg; print(pkg.value({options}))", "111", env={"PATH": libs})


@pytest.mark.wine
def test_its_own_dlls_are_reached_too(tool, tmp_path, libs):
    engine = Dll("engine.dll", ["own.dll"], delay=["late.dll"])
    extra = inside("pkg/more", Dll("late.dll", ["c.dll"]))
    wheel = ctypes_wheel(tmp_path, engine, Dll("own.dll", ["b.dll"]), extra=extra)
    prove(tool, wheel, "import pkg; print(pkg.value(winmode=0))", "213", env={"PATH": libs})


@pytest.mark.parametrize(
    "files",
    [
        {"pkg.py": OPENS.encode(), "lib/engine.dll": ENGINE},
        {"pkg/__init__.py": OPENS.replace("engine.dll", "e.so").encode(), "pkg/lib/e.so": ENGINE},
        {
            "pkg/__init__.py": OPENS.encode(),
            "pkg/lib/engine.dll": ENGINE,
            "other/__init__.py": b"",
            "other/m.pyd": Dll("m.pyd"),
        },
        {"pkg/__init__.py": OPENS.encode(), "pkg-1.0.data/platlib/pkg/lib/engine.dll": ENGINE},
        {
            "pkg/__init__.py": OPENS.replace("'lib'", "'..', 'share'").encode(),
            "pkg-1.0.data/data/share/engine.dll": ENGINE,
        },
    ],
    ids=["top-level module", "extension", "beside a package with a module", "platlib", "data"],
)
@pytest.mark.wine
def test_other_shapes(native, tmp_path, libs, files):
    files = {name: data.build() if isinstance(data, Dll) else data for name, data in files.items()}
    prove(native, make_wheel(tmp_path / "dist", files), CALL, "111", env={"PATH": libs})


@pytest.mark.parametrize("opener", ["engine.dll", "m.pyd"])
@pytest.mark.wine
def test_a_plugin_that_native_code_opens_by_its_path(native, tmp_path, opener):
    dlls = [
        Dll(opener, **odd.opener_fields("cpu-fast.dll", beside=True)),
        Dll("cpu-fast.dll", ["libomp.dll"], value=10),
    ]
    is_module = opener == "m.pyd"
    wheel = (package_wheel if is_module else ctypes_wheel)(tmp_path, *dlls)
    libs = place(tmp_path / "libs", Dll("libomp.dll", value=100))
    prove(native, wheel, VALUE if is_module else CALL, "111", env={"PATH": libs})


@pytest.mark.wine
def test_an_optional_back_end_that_cannot_load_is_a_warning(native, tmp_path, libs):
    wheel = ctypes_wheel(tmp_path, ENGINE, Dll("gpu.dll", ["absent.dll"]))
    repaired = prove(native, wheel, CALL, "111", env={"PATH": libs}, problems=["missing-dll"])
    assert "only if the package opens pkg/lib/gpu.dll" in str(repaired.finding("missing-dll"))


def test_it_is_an_error_if_nothing_could_load(native, tmp_path):
    wheel = ctypes_wheel(tmp_path, ENGINE, Dll("tools.dll", ["engine.dll"]), Dll("msvcp140.dll"))
    assert native.repair(wheel, status=1).subjects("missing-dll") == ["b.dll"]
    native.check(wheel, status=1)


@pytest.mark.parametrize(
    ("dll", "requires"),
    [
        ("vcruntime140.dll", []),
        ("vcruntime140_1.dll", []),
        ("host.exe", []),
        ("cublas64_12.dll", ["nvidia-cublas-cu12"]),
    ],
)
def test_what_the_process_may_have_does_not_stop_a_repair(native, tmp_path, dll, requires):
    wheel = ctypes_wheel(tmp_path, Dll("engine.dll", [dll]), requires=requires)
    assert native.repair(wheel).finding("missing-dll")["severity"] == "warning"
    native.check(wheel)


def test_a_package_that_has_all_it_needs_is_left_alone(native, tmp_path):
    others = inside("pkg/lib/x86", Dll("engine.dll", ["absent.dll"], arch="x86"))
    wheel = ctypes_wheel(tmp_path, ENGINE, Dll("b.dll"), extra=others)
    assert not native.repair(wheel).json["changed"]
    native.check(wheel, "--strict")


@pytest.mark.wine
def test_a_build_for_another_architecture_does_not_hide_the_right_one(native, tmp_path, libs):
    wheel = ctypes_wheel(tmp_path, ENGINE, extra=inside("pkg/x86", Dll("b.dll", arch="x86")))
    prove(native, wheel, CALL, "111", env={"PATH": libs})


def test_dlls_that_only_other_projects_open_keep_their_imports(native, tmp_path, libs):
    repaired = native.repair(package_wheel(tmp_path, ENGINE), env={"PATH": libs})
    assert repaired.members["pkg/engine.dll"] == ENGINE.build()
    assert repaired.added["b.dll"] == "pkg.libs/b.dll"


@pytest.mark.wine
def test_a_known_dll_that_is_opened_by_name(native, tmp_path):
    name = "cublas64_12.dll"
    wheel = package_wheel(tmp_path, Dll("m.pyd", **odd.opener_fields(name)))
    libs = place(tmp_path / "libs", Dll(name, value=10))
    warned = native.repair(wheel, "--add-path", libs, into="warned")
    assert (warned.problems, warned.subjects("mentioned-dll")) == (["mentioned-dll"], [name])
    assert f"--include {name}" in warned.finding("mentioned-dll")["hint"]
    assert native.check(warned.wheel).problems == ["mentioned-dll"]
    native.check(wheel, "--strict", "--exclude", name)
    prove(native, wheel, VALUE, "11", "--add-path", libs, "--include", "CUBLAS64_*.dll")


@pytest.mark.wine
def test_a_dll_that_an_import_opens_by_name(native, tmp_path):
    init = b"import ctypes\nvalue = ctypes.CDLL('plug').value_plug"
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/__init__.py": init})
    libs = place(tmp_path / "libs", Dll("plug.dll", value=10))
    assert "line 2 opens it" in native.check(wheel, status=1).finding("missing-dll")["message"]
    native.check(wheel, "--strict", "--exclude", "plug.dll")
    prove(native, wheel, CALL, "10", "--add-path", libs)
    optional = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/sub/__init__.py": init})
    assert native.check(optional).subjects("mentioned-dll") == ["plug.dll"]


@pytest.mark.parametrize(
    "code",
    [
        "try: CDLL('plug.dll')\nexcept OSError: pass",
        "if os.environ.get('PLUG'): CDLL('plug.dll')",
        "def later(): CDLL('plug.dll')",
        "if os.name != 'nt': CDLL('plug')",
        "CDLL('Kernel32'), CDLL('msvcrt'), CDLL('nvcuda.dll')",
    ],
)
def test_a_dll_that_an_import_can_do_without(native, tmp_path, code):
    init = f"import os\nfrom ctypes import CDLL\n{code}\n".encode()
    native.check(package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/__init__.py": init}), "--strict")


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("mkl_rt.2.dll", "warning"),
        ("C:/cuda/bin/CUDNN64_8.DLL", "warning"),
        ("cannot open nvrtc64_120_0.dll", "warning"),
        ("nvrtc-builtins64_134.dll", None),
        ("libiomp5md.dll", "note"),
        ("tbbmalloc.dll", None),
        ("nvcuda.dll", None),
        ("kernel32.dll", None),
        ("unknown.dll", None),
    ],
)
def test_what_an_added_dll_mentions(native, tmp_path, text, severity):
    libs = place(tmp_path / "libs", mentioning("a.dll", text), "tbbmalloc.dll", "unknown.dll")
    repaired = native.repair(package_wheel(tmp_path, Dll("m.pyd", ["a.dll"])), "--add-path", libs)
    found = [f["severity"] for f in repaired.json["findings"] if f["code"] == "mentioned-dll"]
    assert (found, list(repaired.added)) == ([severity] if severity else [], ["a.dll"])


def test_what_torchs_own_dlls_mention_is_a_note(native, tmp_path):
    wheel = torch_wheel(tmp_path, mentioning("torch_cuda.dll", "cublas64_12.dll"))
    assert native.check(wheel, "--strict").subjects("mentioned-dll") == ["cublas64_12.dll"]


def test_a_wildcard_includes_every_match_and_must_have_one(native, tmp_path):
    x86 = Dll("plug32.dll", arch="x86")
    libs = place(tmp_path / "libs", "plug1.dll", Dll("PLUG2.DLL", ["dep.dll"]), "dep.dll", x86)
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    repaired = native.repair(wheel, "--add-path", libs, "--include", "plug*")
    assert repaired.added.keys() == {"plug1.dll", "PLUG2.DLL", "dep.dll"}
    failed = native.repair(wheel, "--add-path", libs, "--include", "z*.dll", into="no", status=1)
    assert failed.subjects("missing-dll") == ["z*.dll"]


def test_a_path_into_a_search_folder_gets_a_note(native, tmp_path):
    prefix = tmp_path / "env"
    place(prefix / "Library/bin", mentioning("proj.dll", f"{prefix}/Library/share/proj"))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["proj.dll"]))
    repaired = native.repair(wheel, env={"CONDA_PREFIX": prefix})
    note = repaired.finding("build-machine-path")
    assert (note["severity"], note["subject"]) == ("note", "proj.dll")
    assert "Library/share/proj" in note["details"][0]

    moved = write_files(
        tmp_path / "moved", {"proj.dll": repaired.members[repaired.added["proj.dll"]]}
    )
    assert native.repair(wheel, "--add-path", moved).subjects("build-machine-path") == []


@pytest.mark.wine
def test_ggml_brings_its_back_ends(native, tmp_path):
    libs = place(
        tmp_path / "libs",
        Dll("ggml.dll", **odd.opener_fields("ggml-cpu-haswell.dll", beside=True)),
        Dll("ggml-cpu-haswell.dll", ["b.dll"], value=10),
        Dll("ggml-cuda.dll", ["cudart64_12.dll"]),
        Dll("b.dll", value=100),
    )
    wheel = ctypes_wheel(tmp_path, Dll("engine.dll", ["ggml.dll"]))
    repaired = prove(native, wheel, CALL, "112", "--add-path", libs, problems=["missing-dll"])
    assert repaired.added["ggml-cuda.dll"] == "pkg.libs/ggml-cuda.dll"


@pytest.mark.parametrize("name", ["libfoo.so", "foo.drv", "foo.dll.1"])
@pytest.mark.parametrize("is_in_wheel", [True, False])
@pytest.mark.wine
def test_a_dll_with_another_extension(native, tmp_path, libs, name, is_in_wheel):
    dll = Dll(name, ["b.dll"])
    wheel = package_wheel(tmp_path, Dll("m.pyd", [name]), *[dll] * is_in_wheel)
    repaired = prove(native, wheel, VALUE, "112", "--add-path", place(libs, dll))
    assert (name in repaired.added) != is_in_wheel


@pytest.mark.parametrize(
    "member", ["pkg/plugin.node", "pkg-1.0.data/data/x/plugin.dll", "pkg-1.0.data/scripts/p.bin"]
)
@pytest.mark.wine
def test_renaming_breaks_no_file_that_nothing_imports(native, tmp_path, libs, member):
    plugin = Dll("plugin.dll", ["b.dll"]).build()
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["b.dll"]), extra={member: plugin})
    repaired = native.repair(wheel, "--add-path", libs)
    code = f"""
import ctypes, pathlib, pkg
(path,) = pathlib.Path(pkg.__file__).parents[1].rglob({member.rpartition("/")[2]!r})
print(ctypes.CDLL(str(path)).value_plugin())
"""
    assert output_of(run(code, repaired.wheel)) == "111"


@pytest.mark.parametrize("kind", ["packed", "described", "assembly"])
@pytest.mark.wine
def test_odd_dlls_compute(native, tmp_path, libs, kind):
    images = {
        "packed": lambda: odd.packed_dll("a.dll", "b.dll"),
        "described": lambda: odd.described_dll("a.dll", ["b.dll"], ["b.dll"]),
        "assembly": Dll("a.dll", ["b.dll"]).build,
    }
    write_files(libs, {"a.dll": images[kind]()})
    x86 = write_files(tmp_path / "x86", {"a.dll": odd.dotnet_dll("a.dll", odd.REQUIRES_32_BITS)})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    added = prove(native, wheel, VALUE, "112", "--add-path", [x86, libs]).added
    assert added["a.dll"] != "pkg.libs/a.dll"
    assert (added["b.dll"] == "pkg.libs/b.dll") == (kind == "packed")
