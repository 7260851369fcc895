"""`doctor`, on installed folders and wheels."""

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll
from support.making import inside, package_wheel, place, simple_case
from support.program import from_windows
from support.python import install


def installed_torch(prefix, *dlls):
    files = {"torch/__init__.py": b"", "torch/version.py": b"cuda = '11.8'\n"}
    return write_files(prefix / "Lib/site-packages", files | inside("torch/lib", *dlls)) / "torch"


def with_deep_dll(prefix, **options):
    chain = [
        Dll("aoti_custom_ops.dll", ["middle.dll"]),
        Dll("middle.dll", ["fine.dll", "zdeep.dll"]),
    ]
    return installed_torch(prefix, *chain, Dll("fine.dll"), Dll("zdeep.dll", **options))


@pytest.mark.parametrize(
    ("on_load", "code", "words"),
    [
        ("return 0;", "initialiser-failed", "1114"),
        ("__builtin_trap();", "illegal-instruction", "0xc000001d"),
        ("*(volatile int*)0 = 1;", "load-crash", "crashed"),
        ("ExitProcess(3);", "load-crash", "code 0x3"),
        ("Sleep(-1);", "load-hang", "hung"),
    ],
)
def test_the_deep_dll_is_named_and_not_its_importer(exe, tmp_path, on_load, code, words):
    declarations = "__declspec(dllimport) void Sleep(int), ExitProcess(int);"
    symbols = {"kernel32.dll": ["Sleep", "ExitProcess"]}
    torch = with_deep_dll(tmp_path, on_load=on_load, code=declarations, symbols=symbols)
    limit = ["--timeout", "8"] if code == "load-hang" else []
    diagnosis = exe("doctor", "--json", torch, *limit, status=1)
    finding = diagnosis.finding(code)
    assert finding["chain"] == ["torch/lib/aoti_custom_ops.dll", "middle.dll", "zdeep.dll"]
    assert words in finding["message"]
    loads = [(load["member"], load["loaded"]) for load in diagnosis.json["loads"]]
    assert loads == [("torch/lib/fine.dll", True), ("torch/lib/zdeep.dll", False)]
    if code == "illegal-instruction":
        assert "SSE2" in finding["details"][0]


def test_a_missing_dependency_is_named(exe, tmp_path):
    finding = exe(
        "doctor", "--json", with_deep_dll(tmp_path, imports=["lost.dll"]), status=1
    ).finding("load-failed")
    assert finding["message"] == "torch/lib/zdeep.dll failed to load (error 126)"
    assert "lost.dll" in finding["hint"]


def test_it_shows_where_each_dependency_came_from(exe, tmp_path):
    torch = with_deep_dll(tmp_path, imports=["borrowed.dll"])
    folder = place(tmp_path / "on path", "borrowed.dll")
    diagnosis = exe("doctor", "--json", torch, env={"PATH": folder})
    (deep,) = (load for load in diagnosis.json["loads"] if load["member"].endswith("zdeep.dll"))
    assert [from_windows(d["path"]) for d in deep["dependencies"]] == [folder / "borrowed.dll"]
    assert "torch/lib/zdeep.dll" in diagnosis.subjects("loaded-through-path")
    assert "borrowed.dll from Z:" in exe("doctor", "-v", torch, env={"PATH": folder}).out


def test_a_repaired_package_loads(exe, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = install(tmp_path / "site", exe.repair(wheel, "--add-path", libs).wheel)
    assert (
        "3 files loaded"
        in exe("doctor", site / "pkg", "--strict", env={"PATH": clean_python().parent}).out
    )
    assert "1 file went untried" in exe("doctor", site / "pkg").out


def test_a_second_openmp_in_the_environment(tool, tmp_path):
    torch = installed_torch(tmp_path / "env", Dll("libiomp5md.dll"))
    place(tmp_path / "env/Library/bin", "libiomp5md.dll")
    message = (
        tool("doctor", "--json", torch).finding("duplicate-openmp")["message"].replace("\\", "/")
    )
    for part in ("OMP Error #15", "torch/lib/libiomp5md.dll", "env/Library/bin/libiomp5md.dll"):
        assert part in message
    tool("doctor", "--strict", torch, status=1)


def test_rival_copies_on_path(tool, tmp_path):
    torch = installed_torch(tmp_path / "env", Dll("vcomp140.dll"), Dll("uv.dll"))
    other = place(
        tmp_path / "other", "vcomp140.dll", Dll("uv.dll", version="1.2.3.4"), "cudart64_12.dll"
    )
    diagnosis = tool("doctor", "--json", torch, env={"PATH": other})
    assert diagnosis.problems == ["duplicate-openmp", "other-cuda", "shadowed-dll"]
    assert tool("doctor", "--json", torch).problems == []


def test_outside_windows_it_says_that_nothing_was_loaded(native, tmp_path):
    assert "no DLL was loaded" in native("doctor", with_deep_dll(tmp_path, on_load="return 0;")).out


def test_its_help_says_that_it_runs_code(tool):
    assert "runs the DLLs' code" in " ".join(tool("doctor", "--help").out.split())


def test_a_wheel_is_examined_in_a_temporary_folder(exe, tmp_path):
    wheel, libs = simple_case(tmp_path)
    env = {"PATH": clean_python().parent, "TEMP": write_files(tmp_path / "temp", {})}
    hint = exe("doctor", "--json", wheel, env=env, status=1).finding("load-failed")["hint"]
    assert hint == "it imports a.dll; run `wheelrepair repair` on the wheel"
    repaired = exe.repair(wheel, "--add-path", libs).wheel
    assert "3 files loaded" in exe("doctor", "--strict", repaired, env=env).out
    assert list(env["TEMP"].iterdir()) == []


def test_a_missing_driver_needs_no_repair(exe, tmp_path):
    torch = with_deep_dll(tmp_path, imports=["nvcuda.dll"])
    hint = exe("doctor", "--json", torch, status=1).finding("load-failed")["hint"]
    assert "install the GPU driver" in hint
    assert "repair" not in hint


def test_without_python_its_c_runtime_is_nobodys_fault(exe, tmp_path):
    dll = Dll("a.dll", symbols={"vcruntime140.dll": ["memcpy"]})
    site = install(tmp_path / "site", package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), dll))
    assert "2 files went untried" in exe("doctor", "--strict", site / "pkg").out
    found = exe("doctor", "--strict", site / "pkg", env={"PATH": clean_python().parent})
    assert "2 files loaded" in found.out


def test_mangling_is_advised_only_where_it_can_help(tool, tmp_path):
    names = ["uv.dll", f"z-{'0123456789abcdef' * 2}.dll", "cudart64_110.dll", "c10.dll"]
    dlls = [*map(Dll, names), Dll("vendor.dll", version="1.0.0.0", company="NVIDIA Corporation")]
    env = {"PATH": place(tmp_path / "other", *dlls)}

    def advised(target):
        findings = tool("doctor", "--json", target, env=env).json["findings"]
        hints = {f["subject"]: f["hint"] for f in findings if f["code"] == "shadowed-dll"}
        assert len(hints) == len(dlls)
        return [subject for subject, hint in hints.items() if "--mangle" in hint]

    assert advised(installed_torch(tmp_path / "env", *dlls)) == ["torch/lib/uv.dll"]
    assert advised(package_wheel(tmp_path, Dll("m.pyd"), *dlls)) == ["pkg/uv.dll"]
