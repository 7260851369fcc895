"""Programs in a wheel, which get nothing from Python."""

import pytest

from fixtures import odd_binaries as odd
from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.dlls import Dll
from support.judges import parse_pe
from support.making import inside, package_wheel, place, torch_wheel
from support.proof import assert_settled, exit_code_of, prove
from support.python import VALUE

FLAG = "--analyze-existing-exes"
MODULE = Dll("m.pyd", ["a.dll"])


@pytest.fixture
def libs(tmp_path):
    return place(tmp_path / "libs", Dll("a.dll", ["b.dll"], value=10), Dll("b.dll", value=100))


@pytest.mark.parametrize(
    ("member", "installed"),
    [
        ("pkg/bin/t.exe", "pkg/bin/t.exe"),
        ("pkg/bin/t.com", "pkg/bin/t.com"),
        ("pkg-1.0.data/scripts/t.exe", "bin/t.exe"),
        ("pkg-1.0.data/data/tools/t.exe", "tools/t.exe"),
    ],
)
@pytest.mark.wine
def test_it_is_named_or_it_starts(native, tmp_path, libs, member, installed):
    wheel = package_wheel(tmp_path, MODULE, extra={member: odd.program("t.exe", ["a.dll"])})
    warned = native.repair(wheel, "--add-path", libs, into="warned")
    assert member in warned.finding("program-cannot-start")["message"]
    assert native.check(warned.wheel).problems == ["program-cannot-start"]
    assert exit_code_of(installed, warned.wheel) != 111

    repaired = prove(native, wheel, VALUE, "111", "--add-path", libs, FLAG)
    assert exit_code_of(installed, repaired.wheel) == 111


def test_one_warning_names_those_that_cannot_start(tool, tmp_path):
    stub = Dll("stub.dll", exports=["used=gone.f"])
    programs = {
        "pkg/a.exe": odd.program("a.exe", ["absent.dll"]),
        "pkg/b.exe": odd.program("b.exe", symbols={"stub.dll": ["used"]}),
        "pkg/fine.exe": odd.program("fine.exe", ["stub.dll"]),
    }
    repaired = tool.repair(package_wheel(tmp_path, Dll("m.pyd"), stub, extra=programs))
    assert repaired.finding("program-cannot-start")["details"] == [
        "pkg/a.exe needs absent.dll beside it",
        "pkg/b.exe needs gone.dll beside it",
    ]


@pytest.mark.wine
def test_it_gets_the_runtime_that_python_keeps_to_itself(native, tmp_path):
    program = odd.program("t.exe", symbols={"vcruntime140.dll": ["memchr"]}, value=7)
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/bin/t.exe": program})
    assert exit_code_of("pkg/bin/t.exe", wheel) != 7
    environment = {"CONDA_PREFIX": CONDA_PREFIX}
    repaired = native.repair(wheel, FLAG, env=environment)
    assert repaired.added == {"vcruntime140.dll": "pkg/bin/vcruntime140.dll"}
    assert_settled(native, repaired, FLAG, env=environment)
    assert exit_code_of("pkg/bin/t.exe", repaired.wheel) == 7


@pytest.mark.wine
def test_python_opens_a_dll_that_a_program_imports_too(native, tmp_path, libs):
    init = b"import ctypes; engine = ctypes.CDLL(__path__[0] + '/lib/engine.dll')"
    files = {"pkg/__init__.py": init, "pkg/bin/t.exe": odd.program("t.exe", ["engine.dll"])}
    wheel = package_wheel(tmp_path, extra=files | inside("pkg/lib", Dll("engine.dll", ["a.dll"])))
    code = "import pkg; print(pkg.engine.value_engine())"
    repaired = prove(native, wheel, code, "111", "--add-path", libs, FLAG)
    assert exit_code_of("pkg/bin/t.exe", repaired.wheel) == 112


def test_only_copies_count_against_the_limit(native, tmp_path):
    large = Dll("a.dll").build() + bytes(50_000_000)
    options = ["--add-path", write_files(tmp_path / "libs", {"a.dll": large}), FLAG]
    program = {"pkg/bin/t.exe": odd.program("t.exe", ["a.dll"])}
    shared = native.show(package_wheel(tmp_path, MODULE, extra=program), *options)
    assert "more than 50 MB" in shared.finding("program-cannot-start")["message"]
    alone = native.show(package_wheel(tmp_path, Dll("m.pyd"), extra=program), *options)
    assert alone.problems == []
    assert alone.dll("a.dll")["member"].startswith("pkg/bin/")


def test_load_flags_do_not_hide_its_folder(native, tmp_path, libs):
    program = {"pkg/t.exe": odd.program("t.exe", ["a.dll"], load_flags=0x800)}
    repaired = native.repair(package_wheel(tmp_path, extra=program), "--add-path", libs, FLAG)
    assert parse_pe(repaired.members["pkg/t.exe"]).load_configuration.dependent_load_flags == 0


def test_torchs_build_tools_and_tests_are_a_note(native, tmp_path):
    program = odd.program("t.exe", ["c10.dll"])
    extra = {"torch/bin/protoc.exe": program, "torch/test/basic.exe": program}
    checked = native.check(torch_wheel(tmp_path, Dll("c10.dll"), extra=extra), "--strict")
    assert checked.finding("program-cannot-start")["severity"] == "note"


@pytest.mark.wine
def test_an_import_may_name_a_program(native, tmp_path, libs):
    host = {"pkg/host.exe": odd.program("host.exe", value=1000)}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["host.exe", "a.dll"]), extra=host)
    prove(native, wheel, VALUE, "1111", "--add-path", libs)


def test_a_dll_that_it_opens_by_name_keeps_its_imports(native, tmp_path, libs):
    own = Dll("own.dll", ["a.dll"])
    program = {"pkg/t.exe": odd.program("t.exe", **odd.opener_fields("own.dll"))}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["own.dll"]), own, extra=program)
    assert native.repair(wheel, "--add-path", libs).members["pkg/own.dll"] == own.build()


def test_an_embedded_java_is_left_to_its_program(native, tmp_path):
    sets = [Dll(f"api-ms-win-core-{name}-l1-1-0.dll") for name in ("file", "heap", "util")]
    files = inside("pkg/jre/bin", Dll("jli.dll"), Dll("java.dll", ["jvm.dll"]), *sets)
    files |= inside("pkg/jre/bin/server", Dll("jvm.dll"))
    files["pkg/jre/bin/java.exe"] = odd.program("java.exe", ["jli.dll"])
    repaired = native.repair(package_wheel(tmp_path, extra=files))
    assert (repaired.json["changed"], repaired.problems) == (False, ["bundled-system-dll"])
    assert len(native.check(repaired.wheel).finding("bundled-system-dll")["details"]) == 2


@pytest.mark.parametrize(
    "fields", [{"delay": ["a.dll"]}, {"imports": ["b.dll"], "load_flags": 0x800}]
)
def test_a_program_meets_the_same_loader_as_python(native, tmp_path, fields):
    """The delay import is nowhere, and the flags hide the DLL that lies beside the program."""
    wheel = package_wheel(
        tmp_path, Dll("m.pyd"), Dll("b.dll"), extra={"pkg/t.exe": odd.program("t.exe", **fields)}
    )
    assert native.check(wheel).problems == ["program-cannot-start"]
