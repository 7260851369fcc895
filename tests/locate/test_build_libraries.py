"""A torch gets the libraries that it was built with, whoever makes them."""

from pathlib import Path

import pytest

from fixtures import odd_binaries as odd
from fixtures import torch_init
from fixtures.cache import CONDA_BIN, write_files
from fixtures.dlls import Dll
from fixtures.torch_wheel import CUPTI, make_toolkit
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place, torch_wheel
from support.proof import prove
from support.python import VALUE

LOADER = {"torch/__init__.py": Path(torch_init.__file__).read_bytes()}
CALL = "import ctypes, torch; print(ctypes.CDLL('torch_cpu.dll').value_torch_cpu())"
CUDNN8 = [f"cudnn_{a}_{b}64_8.dll" for a in ("ops", "cnn", "adv") for b in ("infer", "train")]
CUDNN9 = ["graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled"]
CUDNN9 = [f"cudnn_{part}64_9.dll" for part in [*CUDNN9, "engines_runtime_compiled"]]
MKL = [f"mkl_{p}.2.dll" for p in ("def", "avx2", "avx512", "vml_def", "vml_avx2", "vml_avx512")]


def loading_torch(folder, *dlls, cuda=None):
    return torch_wheel(folder, *dlls, cuda=cuda, extra=LOADER)


def cudnn8(folder, value):
    return place(folder, Dll("cudnn64_8.dll", value=value), *CUDNN8)


@pytest.mark.parametrize(
    ("variable", "path"),
    [
        ("CUDNN_ROOT", "."),
        ("CUDNN_ROOT_DIR", "."),
        ("CUDNN_LIBRARY", "lib/x64"),
        ("CUDNN_LIBRARY", "lib/x64/cudnn.lib"),
        ("CUDNN_INCLUDE_DIR", "include"),
    ],
)
@pytest.mark.parametrize("is_flag", [False, True])
@pytest.mark.wine
def test_the_builds_cudnn_beats_the_toolkits(native, tmp_path, variable, path, is_flag):
    toolkit = make_toolkit(tmp_path / "toolkit", "11.8", ["bin/zlibwapi.dll"])
    cudnn8(toolkit / "bin", 89)
    own = write_files(tmp_path / "cudnn", {"lib/x64/cudnn.lib": b"", "include/cudnn.h": b""})
    wheel = loading_torch(tmp_path, Dll("torch_cpu.dll", ["cudnn64_8.dll"]), cuda="11.8")
    environment = {variable: own / path, "CUDA_PATH": toolkit}
    expected = dict.fromkeys(["cudnn64_8.dll", *CUDNN8], cudnn8(own / "bin", 87))
    shown = native.show(wheel, *["--cuda-root", toolkit] * is_flag, env=environment)
    assert (shown.sources, shown.problems) == (expected | {"zlibwapi.dll": toolkit / "bin"}, [])
    if variable == "CUDNN_ROOT":
        environment["CUDNN_ROOT_DIR"] = toolkit
        prove(native, wheel, CALL, "88", env=environment)


@pytest.mark.parametrize("names", [[], ["nvJitLink_120_0.dll", "nvrtc64_120_0.dll"]])
def test_cufft_brings_the_compilers_that_it_names(native, tmp_path, names):
    cufft = Dll("cufft64_11.dll", sections={".names": "\0".join(["", *names, ""]).encode()})
    libs = place(tmp_path / "libs", cufft)
    wheel = package_wheel(tmp_path, Dll("m.pyd", [cufft.name]))
    assert native.repair(wheel, "--add-path", libs).subjects("missing-companion") == names
    place(libs, "nvJitLink_120_0.dll", "nvrtc64_120_0.dll", "nvrtc-builtins64_126.dll")
    done = native.repair(wheel, "--add-path", libs)
    assert done.added.keys() - {"nvrtc-builtins64_126.dll"} == {cufft.name, *names}
    assert all(name.encode() in done.members["pkg/__init__.py"] for name in names)


@pytest.mark.wine
def test_cudnn_9_brings_what_it_opens(native, tmp_path):
    opened = ["cublasLt64_12.dll", "nvrtc64_120_0.dll", "nvrtc-builtins64_124.dll"]
    right = make_toolkit(tmp_path / "12.4", "12.4", [f"bin/{name}" for name in opened], value=10)
    older = make_toolkit(
        tmp_path / "11.8", "11.8", ["bin/cublasLt64_11.dll", "bin/nvrtc64_112_0.dll"]
    )
    cudnn = place(
        tmp_path / "cudnn/bin", Dll("cudnn64_9.dll", **odd.opener_fields(opened[0])), *CUDNN9
    )
    wheel = loading_torch(tmp_path, Dll("torch_cpu.dll", ["cudnn64_9.dll"]), cuda="12.4")
    environment = {"CUDNN_PATH": cudnn.parent, "CUDA_PATH_V11_8": older, "CUDA_HOME": right}
    repaired = prove(native, wheel, CALL, "12", env=environment)
    assert repaired.added.keys() == {"cudnn64_9.dll", *CUDNN9, *opened}
    assert len(native.show(wheel, "--add-path", cudnn).subjects("missing-companion")) == 2


@pytest.mark.parametrize(
    ("root", "code", "reason"),
    [
        ("absent", "unusable-folder", "it does not exist"),
        ("right/EULA.txt", "unusable-folder", "it is a file"),
        ("right/bin", "unusable-folder", "it is a folder of DLLs"),
        ("newer", "root-overruled", "it is CUDA 12.4, and has no cudart64_110.dll"),
        ("partial", "root-overruled", "incomplete"),
        ("x86", "root-overruled", "it is x86"),
    ],
)
def test_a_root_that_cannot_be_used_is_reported(native, tmp_path, root, code, reason):
    right = make_toolkit(tmp_path / "right", "11.8", ["bin/cudart64_110.dll", f"bin/{CUPTI}"])
    make_toolkit(tmp_path / "newer", "12.4", ["bin/cudart64_12.dll"])
    make_toolkit(tmp_path / "partial", "11.8", ["bin/cudart64_110.dll"])
    place(tmp_path / "x86/bin", Dll("cudart64_110.dll", arch="x86"))
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudart64_110.dll", CUPTI]), cuda="11.8")
    repaired = native.repair(wheel, "--cuda-root", root, env={"CUDA_PATH": right})
    assert (repaired.problems, set(repaired.sources.values())) == ([code], {right / "bin"})
    assert reason in str(repaired.finding(code))


def test_a_version_file_beats_the_names(native, tmp_path):
    cupti = "cupti64_2026.1.1.dll"
    toolkit = make_toolkit(tmp_path / "v13.2", "13.4", [f"bin/x64/{cupti}"])
    wheel = torch_wheel(tmp_path, Dll("a.dll", [cupti]), cuda="13.4")
    repaired = native.repair(wheel, env={"CUDA_PATH_V13_2": toolkit})
    assert (list(repaired.added), repaired.problems) == ([cupti], [])
    native.check(repaired.wheel, "--strict")


@pytest.mark.wine
def test_builds_for_two_toolkits_side_by_side(native, tmp_path):
    names = {"11.8": "cudart64_110.dll", "12.4": "cudart64_12.dll"}
    roots = [make_toolkit(tmp_path / v, v, [f"bin/{name}"], value=10) for v, name in names.items()]
    builds = [Dll(f"for{version[:2]}.dll", [name]) for version, name in names.items()]
    wheel = package_wheel(tmp_path, Dll("m.pyd", [dll.name for dll in builds]), *builds)
    prove(native, wheel, VALUE, "23", "--cuda-root", roots)


@pytest.mark.wine
def test_an_ordinal_reaches_the_function_that_it_meant(native, tmp_path):
    code = "__declspec(dllimport) int omp_get_max_threads(void);"
    symbols = {"libiomp5md.dll": ["omp_get_max_threads @703 NONAME"]}
    importer = Dll("torch_cpu.dll", symbols=symbols, code=code, adds="omp_get_max_threads()")
    wheel = loading_torch(tmp_path, importer)
    refusal = native.repair(wheel, env={"PATH": CONDA_BIN}, status=1).finding("wrong-ordinal")
    assert "ordinal 703" in refusal["message"]
    forced = native.repair(wheel, "--force", env={"PATH": CONDA_BIN}, into="forced")
    assert "wrong-ordinal" in native.check(forced.wheel, status=1).problems

    code = "int omp_get_max_threads(void) { return 64; }"
    intel = place(
        tmp_path / "intel", Dll("libiomp5md.dll", code=code, exports=["omp_get_max_threads,@703"])
    )
    prove(native, wheel, CALL, "65", env={"PATH": [CONDA_BIN, intel]})


def test_pytorchs_official_file_set_raises_no_finding(native, tmp_path):
    imported = ["cudart64_12.dll", "cublas64_12.dll", "cudnn64_9.dll", "cufft64_11.dll"]
    imported += ["cusolver64_11.dll", "cusparse64_12.dll", "cupti64_2025.1.1.dll", "libiomp5md.dll"]
    others = ["cublasLt64_12.dll", "cufftw64_11.dll", "curand64_10.dll", "cusolverMg64_11.dll"]
    others += ["nvrtc64_120_0.dll", "nvrtc64_120_0.alt.dll", "nvrtc-builtins64_128.dll", *CUDNN9]
    others += ["nvJitLink_120_0.dll", "nvperf_host.dll", "nvToolsExt64_1.dll", "zlibwapi.dll"]
    others += ["libiompstubs5md.dll", "uv.dll", "fbgemm.dll", "asmjit.dll"]
    dlls = [Dll("torch_cuda.dll", imported), *map(Dll, imported + others)]
    extra = inside("torch/bin", Dll("fbgemm.dll"), Dll("asmjit.dll"))
    wheel = torch_wheel(tmp_path, *dlls, cuda="12.8", extra=extra | LOADER)
    assert native.check(wheel).json["findings"] == []
    repaired = native.repair(wheel)
    assert (repaired.json["findings"], repaired.json["changed"]) == ([], False)


@pytest.mark.parametrize("command", ["repair", "check"])
@pytest.mark.wine
def test_libomp140_needs_no_rebuild(native, tmp_path, command):
    name = "libomp140.x86_64.dll"
    place(tmp_path / "Windows/System32", Dll(name, value=10))
    environment = {"SystemRoot": tmp_path / "Windows"}
    wheel = loading_torch(tmp_path, Dll("torch_cpu.dll", [name]))
    error = native(command, "--json", wheel, env=environment, status=1).json["findings"][0]
    assert f"`--include {name}`" in error["hint"]
    assert "no rebuild" in error["hint"]
    if command == "repair":
        warned = ["not-redistributable"]
        prove(native, wheel, CALL, "11", "--include", name, env=environment, problems=warned)


@pytest.mark.parametrize("is_torch", [True, False])
@pytest.mark.wine
def test_rocms_kernel_folder_travels_with_its_dll(native, tmp_path, is_torch):
    rocm = place(tmp_path / "rocm/bin", Dll("rocblas.dll", delay=["amdhip64_6.dll"], value=10))
    place(rocm, "amdhip64_6.dll")
    importer = Dll(
        "torch_cpu.dll" if is_torch else "m.pyd", symbols={"rocblas.dll": ["value_rocblas"]}
    )
    wheel = (loading_torch if is_torch else package_wheel)(tmp_path, importer)
    environment = {"HIP_PATH": rocm.parent}
    assert native.show(wheel, env=environment).problems == ["missing-companion"]

    write_files(rocm, {"rocblas/library/gfx1100/kernels.dat": b"kernels"})
    code = f"""
import ctypes, pathlib, {"torch" if is_torch else "pkg.m"}
path = ctypes.create_unicode_buffer(999)
handle = ctypes.c_void_p(ctypes.CDLL('rocblas.dll')._handle)
ctypes.windll.kernel32.GetModuleFileNameW(handle, path, 999)
print((pathlib.Path(path.value).parent / 'rocblas/library/gfx1100/kernels.dat').read_text())
"""
    assert list(prove(native, wheel, code, "kernels", env=environment).added) == ["rocblas.dll"]


@pytest.mark.wine
def test_sycl_brings_its_loader_and_adapters(native, tmp_path):
    proxy = "ur_win_proxy_loader.dll"
    folder = place(
        tmp_path / "oneAPI/compiler/2025.1/bin",
        Dll("sycl8.dll", [proxy]),
        Dll(proxy, **odd.opener_fields("ur_loader.dll", beside=True)),
        Dll("ur_loader.dll", **odd.opener_fields("ur_adapter_opencl.dll", beside=True)),
        Dll("ur_adapter_opencl.dll", ["umf.dll"], value=10),
        Dll("ur_adapter_opencld.dll", ["ucrtbased.dll"]),
        Dll("ur_adapter_level_zero.dll", delay=["ze_loader.dll"]),
        Dll("umf.dll", value=100),
    )
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["sycl8.dll"]))
    repaired = prove(native, wheel, VALUE, "114", env={"ONEAPI_ROOT": tmp_path / "oneAPI"})
    assert {path.name for path in folder.iterdir()} - repaired.added.keys() == {
        "ur_adapter_opencld.dll"
    }


@pytest.mark.wine
def test_onemkls_sycl_parts_have_their_own_number(native, tmp_path):
    blas = Dll("mkl_sycl_blas.5.dll", ["mkl_core.2.dll"], value=10)
    libs = place(tmp_path / "libs", blas, Dll("mkl_core.2.dll", value=100), *MKL)
    wheel = loading_torch(tmp_path, Dll("torch_cpu.dll", [blas.name]))
    prove(native, wheel, CALL, "111", "--add-path", libs)


@pytest.mark.parametrize(
    ("dll", "requirement", "file", "source", "is_left"),
    [
        ("rocblas.dll", "rocm[libraries]==7.0", "_rocm_init.py", "import rocm_sdk", True),
        ("rocblas.dll", "rocm[libraries]==7.0", "other.py", "", False),
        ("rocblas.dll", "numpy", "_rocm_init.py", "import rocm_sdk", False),
        ("sycl8.dll", "intel-sycl-rt", "__init__.py", "join(prefix, 'Library', 'bin')", True),
        ("sycl8.dll", "intel-sycl-rt", "__init__.py", "kernel32.LoadLibraryW(path)", False),
        ("sycl8.dll", "intel-sycl-rt; extra == 'xpu'", "__init__.py", "'Library'", False),
    ],
)
def test_a_project_that_is_required_and_loaded_keeps_its_dlls(
    native, tmp_path, dll, requirement, file, source, is_left
):
    files = {"torch/__init__.py": b"", f"torch/{file}": source.encode()}
    files |= inside("torch/lib", Dll("a.dll", [dll]))
    wheel = make_wheel(tmp_path, files, "torch", requires=[requirement])
    repaired = native.repair(wheel, "--add-path", place(tmp_path / "libs", dll))
    assert list(repaired.added) == ([] if is_left else [dll])
    native.check(wheel, "--strict", status=int(not is_left))
