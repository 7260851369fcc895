"""Which copy of a DLL is taken."""

import json

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.torch_wheel import CUPTI, make_toolkit
from support.making import package_wheel, place, torch_wheel

NVRTC = "nvrtc64_120_0.dll"
CUDA = "Program Files/NVIDIA GPU Computing Toolkit/CUDA"
MKL = [
    f"mkl_{p}.2.dll" for p in ("core", "def", "avx2", "avx512", "vml_def", "vml_avx2", "vml_avx512")
]


def nvrtc_toolkit(folder, version):
    builtins = f"bin/nvrtc-builtins64_{version.replace('.', '')}.dll"
    return make_toolkit(folder / f"v{version}", version, [f"bin/{NVRTC}", builtins])


@pytest.mark.parametrize(
    ("variable", "root", "folder", "dll"),
    [
        ("CUDA_PATH", "k", "k/extras/CUPTI/lib64", CUPTI),
        ("CUDA_PATH_V10_0", "k", "k/extras/CUPTI/libx64", "cupti64_100.dll"),
        ("CUDA_PATH_V118", "k", "k/bin", "cudart64_110.dll"),
        ("CUDA_PATH", "k", "k/bin/x64", "cudart64_13.dll"),
        ("cuda_path", "k", "k/BIN", "cudart64_92.dll"),
        ("ProgramFiles", "Program Files", f"{CUDA}/v11.8/extras/CUPTI/lib64", CUPTI),
        ("NVTOOLSEXT_PATH", "n", "n/bin/x64", "nvToolsExt64_1.dll"),
        ("ProgramFiles", "p", "p/NVIDIA Corporation/NvToolsExt/bin/x64", "nvToolsExt64_1.dll"),
        ("CUDNN_PATH", "c", "c/cuda/bin", "cudnn64_7.dll"),
        ("CUDNN_LIBRARY_PATH", "c/lib/x64", "c/bin", "cudnn64_7.dll"),
        ("ProgramFiles", "p", "p/NVIDIA/CUDNN/v7.6/bin/10.2/x64", "cudnn64_7.dll"),
        ("MKLROOT", "mkl/2025.3", "mkl/2025.3/bin", "mkl_sequential.2.dll"),
        ("MKLROOT", "mkl/2022.1", "mkl/2022.1/redist/intel64", "mkl_sequential.2.dll"),
        ("MKLROOT", "w/mkl", "w/redist/intel64_win/mkl", "mkl_sequential.dll"),
        ("MKLROOT", "o/mkl/2025.3", "o/compiler/2025.3/bin", "libiomp5md.dll"),
        (
            "ONEAPI_ROOT",
            "o",
            "o/compiler/2022.1/windows/redist/intel64_win/compiler",
            "libiomp5md.dll",
        ),
        ("ONEAPI_ROOT", "o", "o/2025.3/bin", "libiomp5md.dll"),
        ("ProgramFiles(x86)", "p", "p/Intel/oneAPI/mkl/latest/bin", "mkl_sequential.2.dll"),
        ("CONDA_PREFIX", "e", "e/Library/bin", "uv.dll"),
        ("CONDA_PREFIX", "e", "e", "msvcp140.dll"),
        ("VIRTUAL_ENV", "e", "e/Library/bin", "mkl_sequential.2.dll"),
        ("VIRTUAL_ENV", "e", "e/Lib/site-packages/nvidia/cublas/bin", "cublas64_12.dll"),
        ("VIRTUAL_ENV", "e", "e/Lib/site-packages/nvidia/cu13/bin/x86_64", "cublas64_13.dll"),
        ("VCToolsRedistDir", "r", "r/x64/Microsoft.VC143.OpenMP", "vcomp140.dll"),
        ("VCPKG_ROOT", "v", "v/installed/x64-windows/bin", "gmp-10.dll"),
        ("MSYSTEM_PREFIX", "m/ucrt64", "m/ucrt64/bin", "libgmp-10.dll"),
        ("MSYS2_ROOT", "m", "m/mingw64/bin", "libgmp-10.dll"),
        ("HIP_PATH", "h", "h/bin", "rocrand.dll"),
        ("Path", "anywhere", "anywhere", "uv.dll"),
    ],
)
def test_found_with_no_flag(tool, tmp_path, variable, root, folder, dll):
    (tmp_path / root).mkdir(parents=True)
    expected = place(tmp_path / folder, dll)
    wheel = torch_wheel(
        tmp_path, Dll("aoti_custom_ops.dll", ["torch_cpu.dll"]), Dll("torch_cpu.dll", [dll])
    )
    assert tool.show(wheel, env={variable: tmp_path / root}).sources == {dll: expected}


def test_the_search_order(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["x.dll"]))
    flags = {
        "--add-path": ".",
        "--cuda-root": "bin",
        "--oneapi-root": "bin",
        "--conda-prefix": "bin",
    }
    variables = {"CUDA_PATH": "bin", "MKLROOT": "bin", "CONDA_PREFIX": "Library/bin"}
    variables |= {"VIRTUAL_ENV": "Library/bin", "VCToolsRedistDir": "x64/Microsoft.VC143.CRT"}
    variables |= {"ProgramFiles": "NVIDIA GPU Computing Toolkit/CUDA/v11.8/bin", "PATH": "."}
    for name, folder in (flags | variables).items():
        place(tmp_path / name / folder, "x.dll")
    arguments = [word for flag in reversed(flags) for word in (flag, tmp_path / flag)]
    why = tool(
        "why", "x.dll", wheel, "--json", *arguments, env={v: tmp_path / v for v in variables}
    )
    candidates = why.json["matches"][0]["candidates"]
    assert [candidate["found_through"] for candidate in candidates] == [*flags, *variables]
    assert [c["found_through"] for c in candidates if c["chosen"]] == ["--add-path"]


@pytest.mark.parametrize(
    "version_py",
    [
        b"cuda = '12.1'\n",
        b"from typing import Optional\ncuda: Optional[str] = '12.1'\nhip = None\n",
        b'\xef\xbb\xbfcuda="12.1"  # was 12.3\r\n',
    ],
)
def test_the_wheels_own_toolkit_wins(tool, tmp_path, version_py):
    right, wrong = (nvrtc_toolkit(tmp_path / CUDA, version) for version in ("12.1", "12.3"))
    wheel = torch_wheel(tmp_path, Dll("a.dll", [NVRTC]), extra={"torch/version.py": version_py})
    environment = {
        "CUDA_PATH": wrong,
        "PATH": wrong / "bin",
        "ProgramFiles": tmp_path / "Program Files",
    }
    expected = dict.fromkeys([NVRTC, "nvrtc-builtins64_121.dll"], right / "bin")
    assert tool.repair(wheel, env=environment).sources == expected


def test_without_version_py_cupti_names_the_toolkit(tool, tmp_path):
    right = make_toolkit(
        tmp_path / "a", "11.8", ["bin/cudart64_110.dll", f"extras/CUPTI/lib64/{CUPTI}"]
    )
    wrong = make_toolkit(tmp_path / "b", "11.3", ["bin/cudart64_110.dll"])
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudart64_110.dll", CUPTI]))
    shown = tool.show(wheel, env={"CUDA_PATH": wrong, "PATH": right / "bin"})
    assert shown.sources == {"cudart64_110.dll": right / "bin", CUPTI: right / "extras/CUPTI/lib64"}


def test_another_toolkit_is_named_and_not_used(tool, tmp_path):
    other = nvrtc_toolkit(tmp_path, "12.3")
    wheel = torch_wheel(tmp_path, Dll("a.dll", [NVRTC]), cuda="12.1")
    failed = tool.repair(wheel, env={"CUDA_PATH": other, "PATH": other / "bin"}, status=1)
    hint = "it is part of CUDA 12.1; found only CUDA 12.3 (CUDA_PATH). Pass `--cuda-root DIR`"
    assert failed.finding("missing-dll")["hint"].startswith(hint)
    assert tool.repair(wheel, "--cuda-root", other).problems == ["mixed-cuda"]


def test_cudnn_is_the_build_for_the_wheels_cuda(tool, tmp_path):
    folders = {
        v: place(tmp_path / f"NVIDIA/CUDNN/v9.1/bin/{v}", "cudnn64_7.dll") for v in ("11.8", "12.4")
    }
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudnn64_7.dll"]), cuda="11.7")
    assert tool.show(wheel, env={"ProgramFiles": tmp_path}).sources == {
        "cudnn64_7.dll": folders["11.8"]
    }


def test_a_family_comes_from_one_installation(tool, tmp_path):
    partial = place(tmp_path / "partial", "mkl_sequential.2.dll")
    whole = place(tmp_path / "whole", "mkl_sequential.2.dll", *MKL)
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["mkl_sequential.2.dll", "mkl_core.2.dll"]))
    assert set(tool.repair(wheel, "--add-path", partial, env={"PATH": whole}).sources.values()) == {
        whole
    }

    (whole / "mkl_sequential.2.dll").unlink()
    failed = tool.repair(wheel, "--add-path", partial, env={"PATH": whole}, into="other", status=1)
    assert "installations are not mixed" in json.dumps(failed.finding("missing-dll")["details"])


def test_an_old_runtime_is_passed_over_or_warned_of(tool, tmp_path):
    jdk = place(tmp_path / "jdk", Dll("msvcp140.dll", linker=(14, 16)))
    current = place(tmp_path / "current", Dll("msvcp140.dll", linker=(14, 42)))
    wheel = torch_wheel(
        tmp_path, Dll("a.dll", ["msvcp140.dll"]), Dll("b.dll", ["msvcp140.dll"], linker=(14, 40))
    )
    both = tool.repair(wheel, env={"PATH": [jdk, current]})
    assert (both.sources, both.problems) == ({"msvcp140.dll": current}, [])
    only_old = tool.repair(wheel, env={"PATH": jdk})
    assert (only_old.sources, only_old.problems) == ({"msvcp140.dll": jdk}, ["old-runtime"])


def test_the_wrong_architecture_is_skipped(tool, tmp_path):
    x64 = place(tmp_path / "path", "msvcp140.dll")
    place(tmp_path / "redist/x64/Microsoft.VC143.CRT", "msvcp140.dll")
    arm64 = place(tmp_path / "redist/arm64/Microsoft.VC143.CRT", Dll("msvcp140.dll", arch="arm64"))
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["msvcp140.dll"], arch="arm64"), tag="cp311-cp311-win_arm64"
    )
    environment = {"PATH": x64, "VCToolsRedistDir": tmp_path / "redist"}
    assert tool.repair(wheel, "--add-path", x64, env=environment).sources == {"msvcp140.dll": arm64}


def test_a_copy_that_lacks_the_exports_is_skipped(tool, tmp_path):
    old = place(tmp_path / "old", "x.dll")
    new = place(
        tmp_path / "new", Dll("x.dll", code="int added(void) { return 1; }", exports=["added"])
    )
    wheel = torch_wheel(
        tmp_path, Dll("a.dll", ["x.dll"]), Dll("b.dll", symbols={"x.dll": ["added"]})
    )
    assert tool.repair(wheel, env={"PATH": [old, new]}).sources == {"x.dll": new}
    assert tool.repair(wheel, env={"PATH": old}, into="other", status=1).problems == [
        "missing-export"
    ]


def test_unusable_path_entries_are_skipped(tool, tmp_path):
    write_files(tmp_path, {"file": b"", "broken/x.dll": b"MZ no more", "folder/x.dll/inner": b""})
    good = place(tmp_path / "good one", "x.dll")
    junk = [
        "",
        "%UNSET%",
        tmp_path / "gone",
        *(tmp_path / name for name in ("file", "broken", "folder")),
    ]
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["x.dll"]))
    assert tool.show(wheel, env={"PATH": [*junk, ' "good one\\" ']}).sources == {"x.dll": good}


@pytest.mark.parametrize("value", ['"CUDA ü\\v11.8"', "CUDA ü\\v11.8\\", 'CUDA ü/v11.8" '])
def test_values_with_quotes_or_a_trailing_backslash(tool, tmp_path, value):
    folder = place(tmp_path / "CUDA ü/v11.8/bin", "cudart64_110.dll")
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudart64_110.dll"]))
    assert tool.show(wheel, env={"CUDA_PATH": value}).sources == {"cudart64_110.dll": folder}
    assert tool.show(wheel, "--cuda-root", value).sources == {"cudart64_110.dll": folder}


def test_a_root_flag_that_leads_nowhere_is_reported(tool, tmp_path):
    shown = tool.show(torch_wheel(tmp_path, Dll("a.dll")), "--cuda-root", "nowhere")
    assert shown.subjects("unusable-folder") == ["--cuda-root nowhere"]


def in_windows_folder(tmp_path, name, company):
    """A wheel that needs the DLL, and a machine that has it only there."""
    dll = Dll(name, version="1.0.0.0" * bool(company), company=company)
    system = place(tmp_path / "Windows/System32", dll)
    return torch_wheel(tmp_path, Dll("a.dll", [name])), {"PATH": system}


def test_microsofts_dll_in_the_windows_folder_is_the_systems(tool, tmp_path):
    wheel, environment = in_windows_folder(tmp_path, "rare.dll", "Microsoft Corporation")
    left = tool.repair(wheel, env=environment)
    assert (left.added, left.subjects("assumed-system")) == ({}, ["rare.dll"])
    assert list(tool.repair(wheel, "--include", "rare.dll", env=environment).added) == ["rare.dll"]


def test_a_known_guest_of_the_windows_folder_is_bundled(native, tmp_path):
    name = "libcrypto-3-x64.dll"
    wheel, environment = in_windows_folder(tmp_path, name, "The OpenSSL Project")
    repaired = native.repair(wheel, env=environment)
    assert (repaired.sources, repaired.problems) == ({name: environment["PATH"]}, [])


@pytest.mark.parametrize("company", ["Vendor Ltd", ""])
def test_a_strangers_dll_there_is_an_error_with_both_ways_out(native, tmp_path, company):
    wheel, environment = in_windows_folder(tmp_path, "vendor.dll", company)
    ways = native.repair(wheel, env=environment, status=1).ways_out
    assert list(native.repair(wheel, *ways["--include"], env=environment).added) == ["vendor.dll"]
    assert native.repair(wheel, *ways["--exclude"], env=environment).added == {}


@pytest.mark.parametrize(
    ("arch", "platform", "folder"), [("x64", "win_amd64", "System32"), ("x86", "win32", "SysWOW64")]
)
def test_the_windows_folder_goes_by_the_wheels_architecture(
    native, tmp_path, arch, platform, folder
):
    for name in ("System32", "SysWOW64"):
        place(tmp_path / name, Dll("msvcp140.dll", arch=arch))
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["msvcp140.dll"], arch=arch), tag=f"cp311-cp311-{platform}"
    )
    assert native.show(wheel, env={"SystemRoot": tmp_path}).sources == {
        "msvcp140.dll": tmp_path / folder
    }


def test_the_executable_looks_in_the_real_windows_folder(exe, tmp_path):
    """Wine lets no test change SystemRoot."""
    shown = exe.show(torch_wheel(tmp_path, Dll("a.dll", ["msvcp120.dll"])))
    assert shown.dll("msvcp120.dll")["source"] == r"C:\windows\system32\msvcp120.dll"


def test_without_a_minor_version_cuda_path_wins_over_the_newest(tool, tmp_path):
    default, newest = (
        make_toolkit(tmp_path / v, v, ["bin/cudart64_110.dll"]) for v in ("11.4", "11.8")
    )
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["cudart64_110.dll"]))
    environment = {"CUDA_PATH": default, "CUDA_PATH_V11_4": default, "CUDA_PATH_V11_8": newest}
    assert tool.show(wheel, env=environment).sources == {"cudart64_110.dll": default / "bin"}


def test_another_programs_cuda_on_path_is_warned_of(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudart64_110.dll"]), cuda="11.8")
    stray = place(tmp_path / "application", "cudart64_110.dll")
    assert tool.repair(wheel, env={"PATH": stray}).problems == ["unknown-toolkit"]


def test_a_part_in_the_wheel_picks_its_own_release(tool, tmp_path):
    def release(version):
        return [Dll(name, version=version) for name in ("cublas64_11.dll", "cublasLt64_11.dll")]

    other, own = (place(tmp_path / v, *release(v)) for v in ("6.14.11.1", "6.14.11.2"))
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cublasLt64_11.dll"]), release("6.14.11.2")[0])
    matched = tool.repair(wheel, env={"PATH": [other, own]})
    assert (matched.sources, matched.problems) == ({"cublasLt64_11.dll": own}, [])
    assert tool.repair(wheel, env={"PATH": other}).problems == ["mixed-versions"]


def test_a_cudnn_for_another_cuda_is_warned_of(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudnn64_7.dll"]), cuda="11.8")
    folder = place(tmp_path / "CUDNN/v9.1/bin/12.4", "cudnn64_7.dll")
    assert tool.repair(wheel, "--add-path", folder).problems == ["mixed-cuda"]


def test_two_halves_of_one_toolkit_are_combined_only_on_request(tool, tmp_path):
    conda = write_files(tmp_path / "env", {"conda-meta/cudatoolkit-11.8.0-0.json": b"{}"})
    place(conda / "Library/bin", "cudart64_110.dll")
    toolkit = make_toolkit(tmp_path / "toolkit", "11.8", [f"extras/CUPTI/lib64/{CUPTI}"])
    wheel = torch_wheel(tmp_path, Dll("a.dll", ["cudart64_110.dll", CUPTI]), cuda="11.8")
    environment = {"CONDA_PREFIX": conda, "CUDA_PATH": toolkit}
    hint = tool.repair(wheel, env=environment, status=1).finding("missing-dll")["hint"]
    folder = hint.partition("`--add-path ")[2].partition("`")[0]
    assert len(tool.repair(wheel, "--add-path", folder, env=environment).added) == 2
