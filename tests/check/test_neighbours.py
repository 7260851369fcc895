"""A wheel in a process that other packages have come to first."""

import pytest

from fixtures.cache import CONDA_BIN
from fixtures.dlls import Dll
from fixtures.odd_binaries import program
from fixtures.published import make_environment, published
from fixtures.real_torch import visual_studio
from fixtures.torch_wheel import CPP_RUNTIME
from fixtures.wheels import make_wheel
from support.judges import needs_of
from support.making import inside, package_wheel, place, torch_wheel
from support.proof import assert_settled, run
from support.python import VALUE, output_of, unpack
from support.witnesses import OLD_RUNTIME

MSVCP = "msvcp140.dll"


def runtime(minor, value):
    fields = {"version": f"14.{minor}.0.0", "company": "Microsoft Corporation"}
    return Dll(MSVCP, value=value, linker=(14, minor), **fields)


OLD, NEW = runtime(26, 100), runtime(44, 10)
MODULE = Dll("m.pyd", [MSVCP], linker=(14, 42))


def after(folder, dll, code=VALUE):
    """As if another package had loaded its own copy."""
    path = place(folder / "neighbour", dll) / dll.name
    return f"import ctypes; ctypes.CDLL('Z:{path}')\n{code}"


@pytest.mark.wine
def test_a_module_gets_its_own_runtime_beside_an_unanalysed_dll(native, tmp_path):
    wheel = package_wheel(tmp_path, MODULE, Dll("other.dll", [MSVCP]))
    search = ["--add-path", place(tmp_path / "libs", NEW)]
    repaired = native.repair(wheel, *search)
    assert repaired.problems == []
    assert_settled(native, repaired, *search)
    assert output_of(run(after(tmp_path, OLD), repaired.wheel)) == "11"
    plain = native.repair(wheel, *search, "--no-mangle-all", into="plain")
    assert "--mangle" in plain.finding("shared-runtime")["hint"]
    assert output_of(run(after(tmp_path, OLD), plain.wheel)) == "101"


def test_a_forced_plain_name_is_a_warning_that_names_its_cause(native, tmp_path):
    vendors = Dll("v.dll", [MSVCP], linker=(14, 42), version="1.0.0.0", company="Intel Corporation")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["v.dll"]))
    repaired = native.repair(wheel, "--add-path", place(tmp_path / "libs", NEW, vendors))
    finding = repaired.finding("shared-runtime")
    assert finding["severity"] == "warning"
    assert "the name is kept because v.dll" in finding["message"]


@pytest.mark.wine
def test_mangle_renames_a_runtime_that_the_wheel_holds(native, tmp_path):
    wheel = package_wheel(tmp_path, MODULE, NEW)
    assert output_of(run(after(tmp_path, OLD), wheel)) == "101"
    assert not native.repair(wheel, into="same").json["changed"]
    repaired = native.repair(wheel, "--mangle")
    assert_settled(native, repaired, "--mangle")
    assert output_of(run(after(tmp_path, OLD), repaired.wheel)) == "11"


@pytest.mark.wine
def test_mangle_existing_renames_any_dll(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["z.dll"]), Dll("z.dll", value=10))
    code = after(tmp_path, Dll("z.dll", value=100))
    assert output_of(run(code, wheel)) == "101"
    assert "pkg/z.dll to pkg/z-" in native("show", wheel, "--mangle-existing", "z.dll").out
    repaired = native.repair(wheel, "--mangle-existing", "Z.DLL")
    assert "pkg/z.dll" not in repaired.members
    assert output_of(run(code, repaired.wheel)) == "11"


@pytest.mark.parametrize(
    ("dll", "init", "reason"),
    [
        (Dll("z.dll", version="1.0.0.0", company="NVIDIA Corporation"), "", "vendor"),
        (Dll("z.dll"), "import ctypes\nctypes.CDLL(__path__[0] + '/z.dll')", "opens it by name"),
    ],
)
def test_mangle_existing_obeys_the_safety_rules(native, tmp_path, dll, init, reason):
    extra = {"pkg/__init__.py": init.encode()}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["z.dll"]), dll, extra=extra)
    repaired = native.repair(wheel, "--mangle-existing", "z.dll")
    assert reason in repaired.finding("option-ignored")["message"]
    assert repaired.members["pkg/z.dll"] == dll.build()


@pytest.mark.parametrize(
    ("keeps", "plugins"), [(["--include", "z.dll"], []), ([], [Dll("plug.dll", ["z.dll"])])]
)
def test_a_programs_copy_changes_no_name_in_a_second_repair(native, tmp_path, keeps, plugins):
    extra = {"pkg/bin/t.exe": program("t.exe", ["z.dll"])} | inside("pkg/bin", *plugins)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["z.dll"]), extra=extra)
    options = ["--analyze-existing-exes", *keeps, "--mangle-existing", "z*"]
    repaired = native.repair(wheel, "--add-path", place(tmp_path / "libs", "z.dll"), *options)
    assert "pkg/bin/z.dll" in repaired.members
    assert_settled(native, repaired, *options)


def test_analyze_existing_does_not_mean_what_a_program_was_given(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/t.exe": program("t.exe", ["a.dll"])})
    libs = place(tmp_path / "libs", Dll("a.dll", [], ["b.dll"]), "b.dll")
    options = ["--analyze-existing", "--analyze-existing-exes"]
    repaired = native.repair(wheel, "--add-path", libs, *options)
    assert sorted(repaired.added) == ["a.dll", "b.dll"]
    assert_settled(native, repaired, *options)


def test_a_runtime_that_a_program_kept_plain_stays_so(native, tmp_path):
    extra = {"pkg/bin/t.exe": program("t.exe", ["z.dll"])}
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["z.dll", MSVCP]), Dll("z.dll", [MSVCP]), extra=extra
    )
    options = ["--analyze-existing-exes", "--ignore-existing", "--mangle"]
    repaired = native.repair(wheel, "--add-path", place(tmp_path / "libs", NEW), *options)
    assert {f"pkg.libs/{MSVCP}", f"pkg/bin/{MSVCP}"} < repaired.members.keys()
    assert_settled(native, repaired, *options)


def test_copies_of_a_dll_keep_the_same_runtime(native, tmp_path):
    # The program needs z.dll as it is, and m.dll gets a copy, since no snippet precedes it.
    extra = inside("pkg/lib", Dll("z.dll", [MSVCP])) | {
        "pkg/__init__.py": b"import ctypes\nctypes.CDLL(__path__[0] + '/m.dll')",
        "pkg/t.exe": program("t.exe", ["z.dll"]),
    }
    wheel = package_wheel(tmp_path, Dll("m.dll", ["z.dll", MSVCP]), extra=extra)
    options = ["--mangle", "--namespace-pkg", "pkg"]
    repaired = native.repair(wheel, "--add-path", place(tmp_path / "libs", NEW), *options)
    assert repaired.members["pkg/z.dll"] == repaired.members["pkg/lib/z.dll"]
    assert_settled(native, repaired, *options)


@pytest.mark.wine
def test_an_old_runtime_is_reported_and_replaced_where_a_newer_is_at_hand(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", [MSVCP]), OLD)
    assert native.check(wheel).problems == ["runtime-breaks-others"]
    repaired = native.repair(wheel, "--add-path", place(tmp_path / "libs", NEW))
    assert repaired.subjects("runtime-replaced") == [f"pkg/{MSVCP}"]
    assert native.check(repaired.wheel, "--strict").problems == []
    assert output_of(run(VALUE, repaired.wheel)) == "11"


def test_a_runtime_that_is_new_enough_harms_nobody(native, tmp_path):
    assert native.check(package_wheel(tmp_path, MODULE, runtime(40, 1))).problems == []


@pytest.mark.parametrize("tag", ["py3-none-win_amd64", "cp37-abi3-win_amd64"])
def test_the_real_runtime_keeps_its_bytes(native, tmp_path, tag):
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols=CPP_RUNTIME), tag=tag)
    repaired = native.repair(wheel, env=visual_studio())
    assert repaired.members[repaired.added[MSVCP]] == (CONDA_BIN / MSVCP).read_bytes()


def test_an_extension_shares_the_runtime_of_a_mangled_torch(native, tmp_path):
    streams = "?print@c10@@YAXAEAV?$basic_ostream@DU?$char_traits@D@std@@@std@@@Z"
    torch = torch_wheel(tmp_path, Dll("c10.dll", [MSVCP], exports=[f"{streams}=value_c10"]))
    module = Dll("e.pyd", [MSVCP], symbols={"c10.dll": [streams]})
    files = {"ext/__init__.py": b"import torch"} | inside("ext", module)
    extension = make_wheel(tmp_path / "dist", files, "ext", requires=["torch"])
    search = ["--add-path", place(tmp_path / "libs", NEW)]
    native(torch, extension, "--mangle", *search)
    site = unpack(tmp_path / "site", *(tmp_path / "wheelhouse").iterdir())
    (own,) = site.glob("*/**/msvcp140-*.dll")
    for importer in ("torch/lib/c10.dll", "ext/e.pyd"):
        assert own.name in needs_of((site / importer).read_bytes())
    assert (site / "torch/lib" / MSVCP).exists()

    later = native("check", "--json", extension, tmp_path / "wheelhouse" / torch.name, status=None)
    assert "split-runtime" in later.out


def installed_beside(prefix, neighbours_dll, *dlls):
    wheels = [
        package_wheel(prefix, *dlls),
        make_wheel(prefix / "dist", inside("qt/deep/bin", neighbours_dll), "qt"),
    ]
    return unpack(prefix / "Lib/site-packages", *wheels) / "pkg"


@pytest.mark.parametrize(
    ("rival", "dlls", "harm", "way_out"),
    [
        (OLD, [MODULE, NEW], "it is version 14.26", "`--mangle`"),
        (
            Dll("z.dll"),
            [Dll("m.pyd", symbols={"z.dll": ["f"]}), Dll("z.dll", exports=["f=value_z"])],
            "it does not export f",
            "`--mangle-existing z.dll`",
        ),
    ],
)
def test_doctor_names_the_copy_that_would_break_it(native, tmp_path, rival, dlls, harm, way_out):
    package = installed_beside(tmp_path, rival, *dlls)
    finding = native("doctor", "--json", package).finding("shadowed-dll")
    assert f"qt/deep/bin/{rival.name} (qt) breaks this package" in finding["message"]
    assert harm in finding["message"]
    assert "import this package before qt, or upgrade qt" in finding["hint"]
    assert way_out in finding["hint"]


def test_doctor_accepts_a_rival_that_would_serve(native, tmp_path):
    package = installed_beside(tmp_path, runtime(42, 1), MODULE, NEW)
    assert native("doctor", "--json", package).problems == []


@pytest.mark.heavy
def test_doctor_names_pyqts_runtime_beside_real_torch(native, tmp_path):
    site = make_environment(tmp_path / "env", ["torch==2.9.0", OLD_RUNTIME])
    findings = native("doctor", "--json", site / "torch").json["findings"]
    (rival,) = (f for f in findings if "breaks this package" in f["message"])
    assert "PyQt5/Qt5/bin/msvcp140.dll (pyqt5-qt5)" in rival["message"]


def test_a_part_of_the_runtime_that_keeps_its_name_keeps_the_plain_library(native, tmp_path):
    wheel = package_wheel(
        tmp_path,
        Dll("z.dll", [MSVCP]),
        NEW,
        Dll("msvcp140_1.dll", [MSVCP]),
        extra={"pkg/__init__.py": b"import ctypes\ndef load(path): return ctypes.CDLL(path)"},
    )
    repaired = native.repair(wheel, "--mangle")
    assert len([name for name in repaired.members if name.startswith("pkg/msvcp140-")]) == 1
    assert native.check(repaired.wheel, "--strict").problems == []


@pytest.mark.heavy
def test_replacing_qts_old_runtime_copies_nothing_else(native):
    wheel = published(OLD_RUNTIME)
    repaired = native.repair(wheel, env=visual_studio())
    assert repaired.subjects("runtime-replaced")
    assert repaired.wheel.stat().st_size < 1.05 * wheel.stat().st_size


def test_refusals_for_different_reasons_are_not_grouped(native, tmp_path):
    dlls = [Dll("libomp.dll"), Dll("v.dll", version="1.0.0.0", company="NVIDIA Corporation")]
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["libomp.dll", "v.dll"]), *dlls)
    text = native(wheel, "--mangle-existing", "libomp.dll,v.dll").err
    assert ("only one OpenMP" in text, "its vendor" in text) == (True, True)
