"""Which DLLs a wheel gains."""

import pytest

from fixtures.cache import CONDA_BIN, write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place, torch_wheel
from support.python import VALUE, assert_cannot_load, computes

PLATFORMS = {"x64": "win_amd64", "x86": "win32", "arm64": "win_arm64"}
CUDNN8_PARTS = [f"cudnn_{a}_{b}64_8.dll" for a in ("ops", "cnn", "adv") for b in ("infer", "train")]


@pytest.mark.parametrize("arch", PLATFORMS)
def test_follows_imports_delay_imports_and_forwarders(tool, tmp_path, arch):
    libs = place(
        tmp_path / "libs",
        Dll("a.dll", delay=["b.dll"], arch=arch),
        Dll("b.dll", exports=["f=c.value_c"], arch=arch),
        Dll("c.dll", arch=arch),
        Dll("unused.dll", arch=arch),
    )
    module = Dll("m.pyd", ["a.dll"], arch=arch)
    wheel = package_wheel(tmp_path, module, tag=f"cp311-cp311-{PLATFORMS[arch]}")
    shown = tool.show(wheel, "--add-path", libs)
    assert shown.json["architecture"] == arch
    assert shown.sources == dict.fromkeys(["a.dll", "b.dll", "c.dll"], libs)
    assert shown.dll("c.dll")["chain"] == ["pkg/m.pyd", "a.dll", "b.dll", "c.dll"]
    assert [need["kind"] for need in shown.dll("b.dll")["needs"]] == ["forwarder"]


@pytest.mark.wine
def test_ignores_letter_case_and_survives_cycles(tool, tmp_path):
    first = Dll("First.DLL", ["SECOND.dll"], value=10)
    second = Dll("second.dll", symbols={"FIRST.dll": ["value_first"]}, value=100)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["first.dll"]))
    assert_cannot_load(VALUE, wheel)
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", first, second))
    assert repaired.added.keys() == {"First.DLL", "second.dll"}
    assert computes(VALUE, repaired.wheel) == "111"


def test_what_windows_supplies_is_neither_bundled_nor_entered(tool, tmp_path):
    system = ["combase.dll", "ext-ms-win-x-l1-1-0.dll", "bcryptprimitives.dll", "KERNEL32.dll"]
    system += ["api-ms-win-crt-math-l1-1-0.dll", "ucrtbase.dll", "directml.dll"]
    copies = place(tmp_path / "path", *(Dll(name, ["deep.dll"]) for name in system), "deep.dll")
    shown = tool.show(torch_wheel(tmp_path, Dll("a.dll", system)), env={"PATH": copies})
    assert {d["name"]: d["origin"] for d in shown.json["dlls"][1:]} == dict.fromkeys(
        system, "system"
    )


@pytest.mark.parametrize("on_path", [True, False])
def test_the_driver_is_never_bundled(tool, tmp_path, on_path):
    wheel = torch_wheel(tmp_path, Dll("caffe2_nvrtc.dll", delay=["nvcuda.dll"]))
    environment = {"PATH": place(tmp_path / "path", "nvcuda.dll")} if on_path else {}
    repaired = tool.repair(wheel, env=environment)
    assert (repaired.added, repaired.problems) == ({}, [])


@pytest.mark.parametrize(
    ("tag", "bundled"),
    [
        ("cp311-cp311", []),
        ("cp313-cp313t", []),
        ("cp38-cp38", ["vcruntime140_1.dll"]),
        ("cp38-abi3", ["vcruntime140_1.dll"]),
        ("pp310-pypy310_pp73", ["vcruntime140_1.dll"]),
        ("cp27-cp27m", ["vcruntime140.dll", "vcruntime140_1.dll"]),
    ],
)
def test_the_interpreter_supplies_what_its_tag_says(tool, tmp_path, tag, bundled):
    names = ["vcruntime140.dll", "vcruntime140_1.dll", "python311.dll"]
    wheel = package_wheel(tmp_path, Dll("m.pyd", names), tag=f"{tag}-win_amd64")
    assert list(tool.show(wheel, "--add-path", place(tmp_path / "libs", *names)).sources) == bundled


def test_one_name_in_two_folders_of_the_wheel(tool, tmp_path):
    other = inside("torch/bin", Dll("fbgemm.dll", value=2))
    wheel = torch_wheel(
        tmp_path, Dll("a.dll", ["fbgemm.dll"]), Dll("fbgemm.dll", ["b.dll"]), extra=other
    )
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "b.dll", "fbgemm.dll"))
    assert (repaired.added, repaired.problems) == ({"b.dll": "torch/lib/b.dll"}, [])
    assert repaired.members["torch/bin/fbgemm.dll"] == other["torch/bin/fbgemm.dll"]
    assert repaired.members["torch/lib/fbgemm.dll"] == Dll("fbgemm.dll", ["b.dll"]).build()


def test_cudnn_8_brings_its_parts_and_zlibwapi(tool, tmp_path):
    parts = [Dll(n, ["zlibwapi.dll"] if "cnn_infer" in n else []) for n in CUDNN8_PARTS]
    cudnn = place(tmp_path / "cudnn/bin", "cudnn64_8.dll", *parts)
    system = place(tmp_path / "Windows/System32", "zlibwapi.dll")
    wheel = torch_wheel(tmp_path, Dll("torch_cuda.dll", ["cudnn64_8.dll"]))
    repaired = tool.repair(wheel, env={"CUDNN_PATH": cudnn.parent, "PATH": system})
    expected = dict.fromkeys(["cudnn64_8.dll", *CUDNN8_PARTS], cudnn)
    assert repaired.sources == expected | {"zlibwapi.dll": system}


def test_cudnn_9_brings_parts_that_the_catalog_does_not_name(tool, tmp_path):
    parts = ["graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled"]
    parts += ["engines_runtime_compiled", "of_a_later_release"]
    names = ["cudnn64_9.dll", *(f"cudnn_{part}64_9.dll" for part in parts)]
    wheel = torch_wheel(tmp_path, Dll("torch_cuda.dll", ["cudnn64_9.dll"]))
    libs = place(tmp_path / "libs", *names, "cudnn64_8.dll")
    assert tool.show(wheel, "--add-path", libs).sources.keys() == set(names)


@pytest.mark.parametrize("number", ["", ".1", ".3"])
def test_mkl_of_any_numbering(tool, tmp_path, number):
    kernels = ["def", "avx2", "avx512", "avx10", "mc3", "vml_def", "vml_avx2", "vml_avx512"]
    wanted = [
        f"mkl_{p}{number}.dll" for p in ["rt", "core", "intel_thread", "sequential", *kernels]
    ]
    others = [
        f"mkl_{p}{number}.dll" for p in ["tbb_thread", "blacs_lp64", "scalapack_lp64", "sycl"]
    ]
    libs = place(tmp_path / "libs", *wanted, *others)
    shown = tool.show(torch_wheel(tmp_path, Dll("a.dll", [wanted[0]])), "--add-path", libs)
    assert (shown.sources.keys(), shown.problems) == (set(wanted), [])


def test_only_the_threading_layer_in_use_is_taken(tool, tmp_path):
    module = Dll("a.dll", symbols={"mkl_tbb_thread.2.dll": ["mkl_blas_dgemm"]})
    names = tool.show(torch_wheel(tmp_path, module), "--add-path", CONDA_BIN).sources.keys()
    assert {"mkl_core.2.dll", "mkl_avx512.2.dll", "tbb12.dll", "tbbmalloc.dll"} <= names
    assert not {"mkl_intel_thread.2.dll", "mkl_sequential.2.dll", "libiomp5md.dll"} & names


def test_a_missing_optional_part_is_a_warning(tool, tmp_path):
    libs = place(tmp_path / "libs", "cudnn64_8.dll", *CUDNN8_PARTS)
    repaired = tool.repair(
        torch_wheel(tmp_path, Dll("a.dll", ["cudnn64_8.dll"])), "--add-path", libs
    )
    assert repaired.subjects("missing-companion") == ["zlibwapi.dll"]


def test_a_dll_under_debug_nonredist_needs_include(tool, tmp_path):
    name = "libomp140.x86_64.dll"
    folder = place(tmp_path / "redist/debug_nonredist/x64/Microsoft.VC143.OpenMP.LLVM", name)
    wheel = torch_wheel(tmp_path, Dll("fbgemm.dll", [name]))
    environment = {"VCToolsRedistDir": tmp_path / "redist"}
    refusal = tool.repair(wheel, env=environment, status=1).finding("not-redistributable")
    assert refusal["chain"] == ["torch/lib/fbgemm.dll", name]
    assert f"--include {name}" in refusal["hint"]
    assert tool.repair(wheel, "--include", name, env=environment).sources == {name: folder}


def test_included_dlls_are_followed_and_excluded_ones_are_not(tool, tmp_path):
    libs = place(
        tmp_path / "libs", Dll("plugin.dll", ["dep.dll"]), "dep.dll", Dll("big1.dll", ["gone.dll"])
    )
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["big1.dll", "big2.dll"]))
    repaired = tool.repair(
        wheel, "--add-path", libs, "--include", "PLUGIN.dll", "--exclude", "BIG*"
    )
    assert repaired.added.keys() == {"plugin.dll", "dep.dll"}


@pytest.mark.parametrize("spelling", ["pkg/native", "PKG\\Native\\", '"./pkg/native"'])
def test_lib_dir_names_a_folder_that_the_package_loads(tool, tmp_path, spelling):
    wheel = package_wheel(tmp_path, extra=inside("pkg/native", Dll("a.dll", ["b.dll"])))
    repaired = tool.repair(
        wheel, "--lib-dir", spelling, "--add-path", place(tmp_path / "libs", "b.dll")
    )
    assert repaired.added == {"b.dll": "pkg/native/b.dll"}
    assert b"native" in repaired.members["pkg/__init__.py"]


def test_every_missing_dll_is_reported_at_once(tool, tmp_path):
    libs = place(tmp_path / "libs", Dll("found.dll", delay=["lost2.dll"]))
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["b.dll"]), Dll("b.dll", ["lost1.dll", "found.dll"]))
    text = tool(wheel, "--add-path", libs, status=1).err
    assert "2 DLLs that torch-2.7.1-cp311-cp311-win_amd64.whl needs were not found" in text
    assert "lost1.dll\n    needed by torch/lib/a.dll -> b.dll\n" in text
    assert text.count("--add-path DIR") == 1
    assert "lost2.dll\n    needed by torch/lib/a.dll -> b.dll -> found.dll" in text
    assert "libs (--add-path)" in text
    assert not (tmp_path / "wheelhouse").exists()
    assert tool.show(wheel, "--add-path", libs).subjects("missing-dll") == [
        "lost1.dll",
        "lost2.dll",
    ]


def test_force_writes_what_was_found(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["lost.dll", "b.dll"]))
    repaired = tool.repair(wheel, "--force", "--add-path", place(tmp_path / "libs", "b.dll"))
    assert (list(repaired.added), repaired.problems) == (["b.dll"], ["missing-dll"])


@pytest.mark.parametrize("requires", [["Torch >=2"], []])
@pytest.mark.wine
def test_torchs_dlls_are_left_to_torch(tool, tmp_path, requires):
    torch = place(tmp_path / "torch/lib", "c10.dll", "torch_cpu.dll", "own.dll")
    module = Dll("_C.pyd", ["c10.dll", "torch_cpu.dll", "own.dll"])
    wheel = package_wheel(tmp_path, module, name="ext", requires=requires)
    repaired = tool.repair(wheel, env={"PATH": torch})
    assert repaired.added.keys() == {"own.dll"}
    assert repaired.problems == ([] if requires else ["undeclared-dependency"])
    files = {"torch/__init__.py": b"import os; os.add_dll_directory(os.path.dirname(__file__))"}
    provider = make_wheel(
        tmp_path, files | inside("torch", Dll("c10.dll"), Dll("torch_cpu.dll")), "torch"
    )
    assert computes("import torch, ext._C; print(ext._C.value())", provider, repaired.wheel) == "4"


@pytest.mark.parametrize("name", ["../secret.dll", "..\\secret.dll", "sub/inner.dll"])
def test_an_import_that_holds_a_path_finds_nothing(tool, tmp_path, name):
    placeholder = "x" * (len(name) - 4) + ".dll"
    image = Dll("a.dll", [placeholder]).build().replace(placeholder.encode(), name.encode())
    write_files(tmp_path, dict.fromkeys(["secret.dll", "libs/sub/inner.dll"], Dll("x.dll").build()))
    wheel = torch_wheel(tmp_path, extra={"torch/lib/a.dll": image})
    repaired = tool.repair(wheel, "--force", "--add-path", tmp_path / "libs")
    assert repaired.added == {}
    assert "holds a path" in repaired.finding("missing-dll")["hint"]


@pytest.mark.wine
def test_a_lib_dir_that_is_only_registered_has_its_delay_imports_preloaded(native, tmp_path):
    registers = "import os\nos.add_dll_directory(__path__[0] + '/lib')\n"
    options = ["--lib-dir", "pkg/lib", "--add-path", place(tmp_path / "libs", "a.dll")]

    def repair(init):
        extra = {"pkg/__init__.py": init.encode(), "pkg/lib/notes.txt": b""}
        return native.repair(
            package_wheel(tmp_path, Dll("m.pyd", delay=["a.dll"]), extra=extra), *options
        )

    assert computes(VALUE, repair(registers).wheel) == "2"
    opens = registers + "import ctypes\nctypes.CDLL(__path__[0] + '/lib/a.dll')\n"
    done = repair(opens)  # It needs a snippet only to be frozen.
    assert "_wheelrepair_pkg/freezing.py" in done.members
    assert computes(VALUE, done.wheel) == "2"
