"""`check --gpu` with no target counts only what PyTorch's CMake would find."""

import random
import re
import subprocess
import zipfile

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll, fatbin
from fixtures.published import published
from fixtures.real_torch import NEWEST_TORCH
from fixtures.torch_wheel import make_toolkit
from fixtures.wine import run_in_wine, to_windows
from support.gpu import cudnn_9
from support.making import place

CARD = ["check", "--gpu", "GTX 1060"]
ARCHIVE = ("bin", "include", "lib/x64")
INSTALLER = ("bin/12.9", "include/12.9", "lib/12.9/x64")


def toolkit(folder, version):
    runtime = {"11": "110", "12": "12", "13": "13"}[version[:2]]
    root = folder / f"NVIDIA GPU Computing Toolkit/CUDA/v{version}"
    make_toolkit(root, version, [f"bin/cudart64_{runtime}.dll"])
    (write_files(root, {"bin/nvcc.exe": b""}) / "bin/nvcc.exe").chmod(0o755)
    return root


def cudnn(root, version="9.10.2.21", layout=ARCHIVE):
    place(root / layout[0], *cudnn_9(version))
    return write_files(root, {f"{layout[1]}/cudnn.h": b"", f"{layout[2]}/cudnn.lib": b""})


def after_pasting(done, environment):
    changed = dict(environment)
    for variable in done.json["build"]["variables"]:
        rest = f":{changed[variable['name']]}" if variable["prepend"] else ""
        changed[variable["name"]] = variable["value"] + rest
    return changed


def assert_pasting_helps(native, environment, code, *tools):
    """`tools` are the versions of CUDA and cuDNN that a build then takes."""
    refused = native(*CARD, "--json", env=environment, status=1)
    assert refused.finding(code)["hint"].endswith("set the variables below")
    passed = native(*CARD, "--json", env=after_pasting(refused, environment))
    assert passed.json["findings"] == []
    assert tuple(tool["version"] for tool in passed.json["build"]["tools"]) == tools


def test_it_prints_all_that_must_be_set_for_both_shells(tool, tmp_path):
    root = toolkit(tmp_path, "12.6")
    archive = cudnn(tmp_path / "R&D's")
    cards = "GTX 970;GTX 1060;V100"
    said = tool("check", "--gpu", cards, env={"CUDA_PATH": root, "CUDNN_ROOT": archive}).out
    path = to_windows if tool.is_exe else str
    lines = said.splitlines()
    assert f'set "CUDA_PATH={path(root)}"' in lines
    assert "set TORCH_CUDA_ARCH_LIST=5.2;6.1;7.0" in lines
    assert "$env:CUDNN_ROOT = '" + path(archive).replace("'", "''") + "'" in lines
    assert "$env:TORCH_CUDA_ARCH_LIST = '5.2;6.1;7.0'" in lines
    assert lines[-1].endswith("the list is 5.0;6.0;7.0")
    if tool.is_exe:
        script = [line for line in lines if line.startswith("set ")]
        write_files(tmp_path, {"paste.bat": "\r\n".join([*script, "set CUDNN_ROOT"]).encode()})
        pasted = run_in_wine(["cmd", "/q", "/c", "paste.bat"], cwd=tmp_path).stdout
        assert f"CUDNN_ROOT={path(archive)}" in pasted.splitlines()


@pytest.mark.parametrize("variable", ["ProgramFiles", "CUDNN_PATH", "CUDNN_ROOT"])
def test_a_cudnn_that_cmake_would_miss(native, tmp_path, variable):
    root = cudnn(tmp_path / "NVIDIA/CUDNN/v9.10", layout=INSTALLER)
    environment = {"CUDA_PATH": toolkit(tmp_path, "12.6")}
    environment[variable] = tmp_path if variable == "ProgramFiles" else root
    assert_pasting_helps(native, environment, "not-found-by-cmake", "12.6", "9.10.2.21")
    assert native(*CARD, "--json", env=environment | {"USE_CUDNN": "0"}).json["findings"] == []


@pytest.mark.parametrize("layout", [ARCHIVE, INSTALLER])
def test_a_cudnn_in_the_toolkit_that_dropped_the_card(native, tmp_path, layout):
    root = cudnn(toolkit(tmp_path, "12.6"), "9.29.0.40")
    hint = native(*CARD, "--json", env={"CUDA_PATH": root}, status=1).finding("gpu-unsupported")
    assert hint["hint"].startswith("install cuDNN 9.10")
    environment = {"CUDA_PATH": root, "CUDNN_PATH": cudnn(tmp_path / "old", layout=layout)}
    refused = native(*CARD, "--json", env=environment, status=1)
    # On Linux, a list has colons.
    pasted = {k: str(v).replace(";", ":") for k, v in after_pasting(refused, environment).items()}
    assert native(*CARD, "--json", env=pasted).json["build"]["tools"][1]["version"] == "9.10.2.21"


def test_the_right_toolkit_beside_the_active_one(native, tmp_path):
    active = toolkit(tmp_path, "13.0")
    toolkit(tmp_path, "11.8")
    cudnn(toolkit(tmp_path, "12.6"))
    environment = {"CUDA_PATH": active, "PATH": active / "bin", "ProgramFiles": tmp_path}
    assert_pasting_helps(native, environment, "gpu-unsupported", "12.6", "9.10.2.21")


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH_V12_6"])
def test_a_toolkit_that_cmake_would_miss(native, tmp_path, variable):
    environment = {variable: cudnn(toolkit(tmp_path, "12.6"))}
    assert_pasting_helps(native, environment, "gpu-unsupported", "12.6", "9.10.2.21")


@pytest.mark.parametrize(("variable", "path"), [("PATH", "bin"), ("CUDACXX", "bin/nvcc.exe")])
def test_the_compiler_of_another_toolkit(native, tmp_path, variable, path):
    environment = {"CUDA_PATH": cudnn(toolkit(tmp_path, "12.6"))}
    environment[variable] = toolkit(tmp_path, "13.0") / path
    assert_pasting_helps(native, environment, "mixed-cuda", "12.6", "9.10.2.21")


def test_dlls_alone_are_no_cudnn_to_build_with(native, tmp_path):
    root = toolkit(tmp_path, "12.6")
    assert native(*CARD, "--json", env={"CUDA_PATH": root}).problems == ["not-found-by-cmake"]
    place(root / "bin", *cudnn_9("9.10.2.21"))
    refused = native(*CARD, "--json", env={"CUDA_PATH": root}, status=1)
    assert "no cudnn.h" in refused.finding("not-found-by-cmake")["hint"]
    assert refused.json["build"]["variables"] == []


@pytest.mark.parametrize(
    ("version", "message", "hint"),
    [
        ("12.4", "CUDA 12.4 cannot compile for 3.5", "CUDA 11.8"),
        ("11.7", "cuDNN has no GPU code for compute capability 3.5", "8.7"),
    ],
)
def test_it_names_the_release_to_fetch(native, tmp_path, version, message, hint):
    root = write_files(toolkit(tmp_path, version), {"include/cudnn.h": b"", "lib/cudnn.lib": b""})
    place(root / "bin", Dll("cudnn64_8.dll", sections=fatbin("sm_50"), version="8.9.5.0"))
    done = native("check", "--json", "--gpu", "GTX 780", "--cuda-root", root, status=1)
    finding = done.finding("gpu-unsupported")
    assert (message in finding["message"], hint in finding["hint"]) == (True, True), finding
    assert done.json["build"]["arch_list"] is None


def test_a_missing_toolkit_is_named(native):
    assert "no CUDA toolkit was found" in native("check", "--gpu", "3.5", status=1).out
    assert "none is named" in native("check", "--gpu", "3.5", "--cpu", "v2", status=2).err


FINDS_CUDNN = """
cmake_minimum_required(VERSION 3.25)
project(x NONE)
set(CMAKE_FIND_LIBRARY_PREFIXES "")
set(CMAKE_FIND_LIBRARY_SUFFIXES .lib)
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})
find_package(CUDNN)
message("found: ${CUDNN_FOUND} ${CUDNN_INCLUDE_PATH} ${CUDNN_LIBRARY_PATH}")
"""


def found_by_cmake(folder, environment):
    """The folders of the header and the library, by the newest torch's own FindCUDNN.cmake."""
    module = "torch/share/cmake/Caffe2/Modules_CUDA_fix/FindCUDNN.cmake"
    files = {"FindCUDNN.cmake": zipfile.Path(published(NEWEST_TORCH), module).read_bytes()}
    write_files(folder, files | {"CMakeLists.txt": FINDS_CUDNN.encode()})
    # PyTorch's build passes these on.
    passed = ["CUDNN_ROOT", "CUDNN_LIBRARY", "CUDNN_INCLUDE_DIR"]
    defines = [f"-D{name}={environment[name]}" for name in passed if name in environment]
    defines.append(f"-DCUDA_TOOLKIT_ROOT_DIR={environment['CUDA_PATH']}")
    variables = [f"{name}={value}" for name, value in environment.items()]
    command = ["env", *variables, "cmake", "--fresh", "-G", "Ninja", "-B", "out", *defines]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    found = re.search(r"found: TRUE (/.*) (/.*)/cudnn.lib", said)
    return found and found.groups()


@pytest.mark.heavy
def test_it_agrees_with_pytorchs_own_cmake(native, tmp_path):
    draw = random.Random(1)
    roots = {
        cudnn(tmp_path / "archive"): ARCHIVE,
        cudnn(tmp_path / "installer", layout=INSTALLER): INSTALLER,
        cudnn(tmp_path / "new", "9.29.0.40"): ARCHIVE,
    }
    toolkits = [
        toolkit(tmp_path / "a", "12.6"),
        cudnn(toolkit(tmp_path / "b", "12.6"), "9.29.0.40"),
    ]
    below = {"CUDNN_INCLUDE_DIR": 1, "CUDNN_LIBRARY": 2}
    names = ["CUDNN_ROOT", "CUDNN_ROOT_DIR", "CUDNN_PATH", "CMAKE_PREFIX_PATH", *below, *below]
    passes = 0
    for _ in range(40):
        environment = {"CUDA_PATH": draw.choice(toolkits)}
        for name in draw.sample(names, 3):
            root = draw.choice(list(roots))
            environment[name] = root / roots[root][below[name]] if name in below else root
        serving = [(f"{root}/{roots[root][1]}", f"{root}/{roots[root][2]}") for root in roots][:2]
        done = native(*CARD, "--json", env=environment, status=None)
        is_clear = done.status == 0 and done.problems == []
        assert is_clear == (found_by_cmake(tmp_path / "cmake", environment) in serving), environment
        passes += is_clear
        if len(done.json["build"]["variables"]) > 2:
            assert found_by_cmake(tmp_path / "cmake", after_pasting(done, environment)) in serving
    assert 5 < passes < 35
