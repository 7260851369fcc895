"""`check`, and the same findings in `repair`."""

import pytest

from fixtures.cache import CONDA_BIN
from fixtures.dlls import Dll
from fixtures.large_graphs import stamped
from fixtures.wheels import TAG, with_metadata, write_zip
from support.making import SIGNER, inside, package_wheel, place, signed, simple_case, torch_wheel
from support.python import VALUE, run_wheels


def test_nothing_on_this_machine_counts(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    finding = tool.check(wheel, env={"PATH": libs}, status=1).finding("missing-dll")
    assert (finding["severity"], finding["chain"]) == ("error", ["pkg/m.pyd", "a.dll"])
    assert "wheelrepair repair" in finding["hint"]
    assert "no problems found" in tool("check", wheel, "--exclude", "a.*").out


def test_missing_dlls_over_all_four_kinds_of_edge(tool, tmp_path):
    dll = Dll("a.dll", ["imported.dll"], delay=["delayed.dll"], exports=["f=forwarded.g"])
    checked = tool.check(
        torch_wheel(tmp_path, dll, Dll("nvrtc64_112_0.dll"), cuda="11.8"), status=1
    )
    expected = ["delayed.dll", "forwarded.dll", "imported.dll", "nvrtc-builtins64_118.dll"]
    assert checked.subjects("missing-dll") == expected


def test_a_dll_that_the_loader_cannot_reach(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=inside("pkg/lib", Dll("a.dll")))
    finding = tool.check(wheel, status=1).finding("unreachable-dll")
    assert (finding["subject"], finding["chain"]) == ("pkg/lib/a.dll", ["pkg/m.pyd", "a.dll"])
    assert "126" in finding["message"]


def test_a_package_that_registers_folders_itself_gets_only_a_warning(tool, tmp_path):
    extra = inside("pkg/lib", Dll("a.dll")) | {"pkg/__init__.py": b"os.add_dll_directory(lib)"}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=extra)
    assert tool.check(wheel).finding("unreachable-dll")["severity"] == "warning"
    tool.check(wheel, "--strict", status=1)


def test_a_comment_registers_no_folder(tool, tmp_path):
    extra = inside("pkg/lib", Dll("a.dll")) | {"pkg/__init__.py": b"# No CDLL( here.\n"}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=extra)
    assert tool.check(wheel, status=1).problems == ["unreachable-dll"]


def test_a_dll_outside_torch_lib_is_copied_into_it(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["b.dll"]), extra=inside("torch/bin", Dll("b.dll")))
    assert tool.check(wheel, status=1).subjects("unreachable-dll") == ["torch/bin/b.dll"]
    repaired = tool.repair(wheel)
    assert repaired.members["torch/lib/b.dll"] == repaired.members["torch/bin/b.dll"]
    assert tool.check(repaired.wheel).problems == []


def test_a_function_that_is_not_exported(tool, tmp_path):
    module = Dll("m.pyd", symbols={"c10.dll": ["newer_function"]})
    message = tool.check(package_wheel(tmp_path, module, Dll("c10.dll")), status=1).finding(
        "missing-export"
    )["message"]
    assert (
        message == "pkg/c10.dll does not export newer_function, which pkg/m.pyd imports (error 127)"
    )


def test_an_ordinal_that_is_not_exported(tool, tmp_path):
    exporter = Dll("b.dll", code="int f(void) { return 1; }", exports=["f,@5,NONAME"])
    importer = Dll("a.dll", symbols={"b.dll": ["f @5 NONAME", "g @9 NONAME"]})
    message = tool.check(torch_wheel(tmp_path, importer, exporter), status=1).finding(
        "missing-export"
    )["message"]
    assert "does not export ordinal 9, which" in message
    assert "182" in message


def test_exports_are_followed_through_forwarders(tool, tmp_path):
    stub = Dll(
        "stub.dll", exports=["good=real.value_real", "bad=real.gone", "unused=real.gone_too"]
    )
    wheel = torch_wheel(
        tmp_path, Dll("a.dll", symbols={"stub.dll": ["good", "bad"]}), stub, Dll("real.dll")
    )
    finding = tool.check(wheel, status=1).finding("missing-export")
    assert finding["chain"] == ["torch/lib/a.dll", "stub.dll", "real.dll"]
    assert "does not export gone, which" in finding["message"]


@pytest.mark.wine
def test_a_dependency_of_the_wrong_architecture(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), Dll("a.dll", arch="arm64"))
    assert "193" in tool.check(wheel, status=1).finding("wrong-architecture")["message"]
    assert "DLL load failed" in run_wheels(VALUE, wheel).stderr


@pytest.mark.parametrize(
    ("dlls", "code", "severity"),
    [
        ([Dll("cudart64_110.dll"), Dll("cublas64_12.dll")], "mixed-cuda", "error"),
        ([Dll("cupti64_2022.3.0.dll"), Dll("nvrtc-builtins64_117.dll")], "mixed-cuda", "error"),
        ([Dll("mkl_def.1.dll"), Dll("mkl_avx2.2.dll")], "mixed-versions", "error"),
        (
            [
                Dll("mkl_def.2.dll", version="2024.2.0.0"),
                Dll("mkl_avx2.2.dll", version="2025.3.0.0"),
            ],
            "mixed-versions",
            "error",
        ),
        ([Dll("libiomp5md.dll"), Dll("libomp.dll")], "multiple-openmp", "warning"),
        (
            [Dll("a.dll", ["msvcp140.dll"], linker=(14, 40)), Dll("msvcp140.dll", linker=(14, 29))],
            "old-runtime",
            "warning",
        ),
        ([Dll("msvcp140d.dll")], "not-redistributable", "warning"),
        ([Dll("libomp140.x86_64.dll")], "not-redistributable", "warning"),
        ([Dll("nvcuda.dll")], "bundled-driver-dll", "error"),
        ([Dll("OpenCL.dll")], "bundled-driver-dll", "warning"),
        ([Dll("combase.dll")], "bundled-system-dll", "error"),
    ],
)
def test_dlls_that_should_not_be_there(tool, tmp_path, dlls, code, severity):
    wheel = torch_wheel(tmp_path, *dlls)
    status = int(severity == "error")
    checked = tool.check(wheel, status=status)
    finding = checked.finding(code)
    assert (checked.problems, finding["severity"]) == ([code], severity)
    assert all(dll.name in finding["message"] for dll in dlls)
    assert finding["hint"]
    assert finding["chain"]
    tool.check(wheel, "--strict", status=1)
    assert tool.repair(wheel, status=status).problems == [code]


def test_a_debug_runtime_is_not_bundled(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["ucrtbased.dll"]))
    failed = tool.repair(wheel, env={"PATH": place(tmp_path / "path", "ucrtbased.dll")}, status=1)
    assert "Release configuration" in failed.finding("not-redistributable")["hint"]
    assert "debug runtime" in tool.check(wheel, status=1).finding("missing-dll")["hint"]


def test_another_projects_dll_cannot_be_included(tool, tmp_path):
    arguments = ["--include", "c10.dll", "--add-path", place(tmp_path / "libs", "c10.dll")]
    assert tool.repair(package_wheel(tmp_path), *arguments, status=1).problems == [
        "bundled-foreign-dll"
    ]


def test_a_false_record(tool, tmp_path):
    files = with_metadata({"pkg/a.py": b"1", "pkg/b.py": b"2"}, "pkg", "1.0", TAG)
    del files["pkg/b.py"]
    wheel = write_zip(tmp_path / f"pkg-1.0-{TAG}.whl", files | {"pkg/a.py": b"3", "pkg/c.py": b""})
    assert tool.check(wheel, status=1).finding("false-record")["details"] == [
        "pkg/a.py: its hash differs",
        "pkg/b.py: it is not in the wheel",
        "pkg/c.py: it is not listed",
    ]


def test_a_signed_dll_that_was_changed(tool, tmp_path):
    image = signed(Dll("a.dll", code='const char* text = "original";').build())
    assert tool.check(torch_wheel(tmp_path, extra={"torch/lib/a.dll": image})).problems == []
    changed = torch_wheel(
        tmp_path, extra={"torch/lib/a.dll": image.replace(b"original", b"modified")}
    )
    assert (
        SIGNER in tool.check(changed, "--strict", status=1).finding("broken-signature")["message"]
    )


def test_a_changed_microsoft_dll_names_its_signer(tool, tmp_path):
    image = (CONDA_BIN / "msvcp140.dll").read_bytes().replace(b"bad allocation", b"BAD ALLOCATION")
    checked = tool.check(torch_wheel(tmp_path, extra={"torch/lib/msvcp140.dll": image}))
    assert "Microsoft" in checked.finding("broken-signature")["message"]


@pytest.mark.parametrize(
    ("release", "subsystem", "imports"),
    [
        ("7", ["a.dll", "b.dll"], ["a.dll", "b.dll"]),
        ("8.1", ["b.dll"], ["b.dll"]),
        ("10", [], ["b.dll"]),
        ("11", [], []),
    ],
)
def test_what_an_older_windows_lacks(tool, tmp_path, release, subsystem, imports):
    a = Dll(
        "a.dll", symbols={"kernel32.dll": ["CreateFile2"]}, link_flags=["/subsystem:windows,6.2"]
    )
    b = Dll("b.dll", ["dxcore.dll"], link_flags=["/subsystem:windows,10.0"])
    wheel = torch_wheel(tmp_path, a, b, Dll("c.dll", delay=["dxcore.dll"]))
    checked = tool.check(wheel, "--windows", release, status=int(bool(subsystem)))
    assert checked.subjects("windows-subsystem") == [f"torch/lib/{name}" for name in subsystem]
    assert checked.subjects("windows-import") == [f"torch/lib/{name}" for name in imports]


def test_a_long_chain_of_forwarders_has_its_export(native, tmp_path):
    image = Dll("daaaaa.dll", exports=["f=dbbbbb.f"]).build()
    files = {f"pkg/d{i:05}.dll": stamped(image, i, i + 1) for i in range(40)}
    last = Dll("d00040.dll", code="__declspec(dllexport) int f;")
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols={"d00000.dll": ["f"]}), last, extra=files)
    assert "missing-export" not in native.check(wheel, status=None).problems
    files["pkg/d00040.dll"] = stamped(image, 40, 0)
    ring = package_wheel(tmp_path, Dll("m.pyd", symbols={"d00000.dll": ["f"]}), extra=files)
    assert "missing-export" in native.check(ring, status=1).problems
