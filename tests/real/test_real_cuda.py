"""The seed with NVIDIA's real DLLs, and cuobjdump as the judge of the GPU answers."""

import json
import re
import struct
import subprocess
import zipfile
from collections import Counter

import lief
import pytest
from packaging.requirements import Requirement

from fixtures.cache import CACHE, ROOT
from fixtures.published import link_tree, published
from fixtures.real_torch import COMPUTES, KEPLER, PASCAL, RESULT, cuda_toolkit, seed, seed_machine
from support.python import output_of
from support.real_torch import COMPILES, run_beside_another_cuda, run_on
from support.witnesses import Installation

pytestmark = [pytest.mark.slow, pytest.mark.wine]

USES_CUDA = """
import ctypes
version = ctypes.c_int()
ctypes.CDLL("cufft64_10.dll").cufftGetVersion(ctypes.byref(version))
print(version.value, ctypes.CDLL("cudnn64_8.dll").cudnnGetVersion())
print(ctypes.CDLL("cudnn_cnn_infer64_8.dll").cudnnCnnInferVersionCheck())
nvrtc, program = ctypes.CDLL("nvrtc64_112_0.dll"), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void f() {}", None, 0, None, None)
print(nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_35")))
"""


def test_the_seed_is_repaired_in_a_few_true_lines_and_computes(exe, native, tmp_path):
    assert "WinError 126" in run_on(tmp_path / "before", COMPUTES, seed(KEPLER)).stderr
    link_tree(seed(KEPLER).parent, tmp_path / "dist")
    done = exe("dist\\torch-*.whl", env=seed_machine(KEPLER))
    said, stages = re.subn(r"(?m)^\w+ing [\d.]+ [MG]B\n", "", done.err + done.out)
    assert len(said.splitlines()) <= 15, said
    assert stages <= 4
    assert re.findall(r"^warning\[(.*?)\]", done.err, re.MULTILINE) == ["gpu-not-built"]
    assert re.search(
        r"cuDNN has no GPU code for .* 3\.5 .* 3\.7 .*\n  hint: use cuDNN 8\.7", done.err
    )
    assert "mkl_" not in done.err
    assert re.search(r"^Cards: 5\.0 .*, 5\.2, 6\.1; driver 452\.39", done.out, re.MULTILINE)

    output = tmp_path / "wheelhouse" / seed(KEPLER).name
    computed = output_of(run_on(tmp_path / "after", COMPUTES + USES_CUDA, output))
    assert computed == f"{RESULT}\n10900 8905\n0\n0"
    script = "import os, runpy; os.environ['WHEELREPAIR_CARDS'] = '5.0'\n"
    script += f"runpy.run_path({'Z:' + str(ROOT / 'data/check_torch.py')!r})"
    untried = output_of(Installation(output, tmp_path / "after").run(script)).splitlines()
    assert [line.split()[3] for line in untried] == ["GPU,"]
    checked = native.check(output, "--strict", status=1)
    assert checked.problems == ["gpu-not-built"]
    assert checked.finding("missing-companion")["severity"] == "note"
    native.check(output, "--strict", "--gpu", "GTX 1080")
    sbom = zipfile.Path(output, "torch-2.7.1.dist-info/sboms/wheelrepair.cdx.json").read_text()
    versions = {dll["name"]: dll.get("version") for dll in json.loads(sbom)["components"]}
    assert (versions["cublas64_11.dll"], versions["cudnn64_8.dll"]) == ("11.10.3.66", "8.9.5.29")


def test_the_real_toolkit_is_judged_before_a_build(native):
    assert (
        "TORCH_CUDA_ARCH_LIST=6.1"
        in native("check", "--gpu", "GTX 1080", env=seed_machine(KEPLER)).out
    )
    refused = native("check", "--json", "--gpu", "GTX 780", env=seed_machine(KEPLER), status=1)
    assert "cuDNN 8.7" in refused.finding("gpu-unsupported")["hint"]


def test_the_seed_leaves_cuda_to_nvidias_wheels(native, tmp_path):
    pins = KEPLER.projects
    options = [word for pin in pins for word in ("--require", pin.partition("==")[0])]
    done = native("--json", seed(KEPLER), *options, env=seed_machine(KEPLER))
    assert not [name for name in done.added if name.startswith(("cu", "nv"))]
    assert done.json["gpu"]["support"]["3.5"] == "none"
    output = tmp_path / "wheelhouse" / seed(KEPLER).name
    metadata = zipfile.Path(output, "torch-2.7.1.dist-info/METADATA").read_text()
    assert set(pins) <= set(re.findall(r"Requires-Dist: (.*)", metadata))
    computed = output_of(run_on(tmp_path / "env", COMPUTES + USES_CUDA, output, *pins))
    assert computed == f"{RESULT}\n10900 8905\n0\n0"


CHECKS_CUDNN = """
cudnn = ctypes.CDLL("cudnn64_9.dll")
parts = ("Graph", "Ops", "Cnn", "Adv")
print(cudnn.cudnnGetVersion(), [getattr(cudnn, f"cudnn{part}VersionCheck")() for part in parts])
"""


@pytest.mark.parametrize("requires", [False, True], ids=["bundled", "required"])
def test_the_pascal_seed_computes_with_its_own_libraries(exe, native, tmp_path, requires):
    assert "DLL load failed" in run_on(tmp_path / "before", COMPUTES, seed(PASCAL)).stderr
    link_tree(seed(PASCAL).parent, tmp_path / "dist")
    names = [pin.partition("==")[0] for pin in PASCAL.projects if "nvjitlink" not in pin]
    options = [word for name in names * requires for word in ("--require", name)]
    done = exe("dist\\torch-*.whl", "--gpu", "GTX 1060", *options, env=seed_machine(PASCAL))
    assert re.findall(r"^warning\[(.*?)\]", done.err, re.MULTILINE) == ["long-path"]
    assert re.search(r"^Cards: 5\.0 .* 6\.1, 7\.0.*; driver 551\.61", done.out, re.MULTILINE)

    output = tmp_path / "wheelhouse" / seed(PASCAL).name
    subprocess.run(["unzip", "-tqq", output], check=True)
    assert native.check(output, "--gpu", "GTX 970;GTX 1060;V100").problems == ["long-path"]
    metadata = zipfile.Path(output, f"{output.name.split('-cp')[0]}.dist-info/METADATA").read_text()
    bounds = [Requirement(line) for line in re.findall(r"Requires-Dist: (nvidia\S*)\n", metadata)]
    allowed = {
        pin
        for pin in PASCAL.projects
        for bound in bounds
        if bound.specifier and pin.startswith(f"{bound.name}==")
        if pin.partition("==")[2] in bound.specifier
    }
    assert allowed == set(PASCAL.projects if requires else [])

    code = COMPUTES + COMPILES + CHECKS_CUDNN
    lines, folders = run_beside_another_cuda(tmp_path, PASCAL, code, output, *allowed)
    assert lines == [*RESULT.splitlines(), "0 True", "91002 [0, 0, 0, 0]"]
    assert {folder.split("/")[0] for folder in folders} == {"nvidia" if requires else "torch"}


def cuobjdump(path, *options):
    command = [CACHE / "cuda12/bin/cuobjdump", *options, path]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def listed_by_cuobjdump(path):
    """It calls a few of cuBLAS's cubins sm_50a and the like, but that suffix came with sm_90."""
    found = re.findall(
        r"\.sm_(90a|\d+)[af]?\.(cubin|ptx)$",
        cuobjdump(path, "--list-elf", "--list-ptx"),
        re.MULTILINE,
    )
    return Counter(f"{'sm' if kind == 'cubin' else 'compute'}_{sm}" for sm, kind in found)


def carve(dll, out, sections=None):
    """cuobjdump opens no DLL on Linux, so it is given the containers in a file of their own."""
    data, start = dll.read_bytes(), struct.pack("<IHH", 0xBA55ED50, 1, 16)
    binary, count = lief.PE.parse(str(dll)), 0  # Its sections do not keep it alive.
    with out.open("wb") as file:
        for section in binary.sections:
            at, end = section.offset, section.offset + section.size
            is_wanted = section.name in sections if sections else section.name != ".text"
            while is_wanted and (at := data.find(start, at, end)) >= 0:
                at += file.write(data[at : at + 16 + struct.unpack_from("<Q", data, at + 8)[0]])
                count += 1
    return count


def gpu_of(native, wheel, name):
    shown = native.show(wheel).json["gpu"]["binaries"]
    return next((binary for binary in shown if binary["name"].endswith(name)), None)


@pytest.mark.parametrize(
    ("project", "name", "serves_kepler"),
    [
        ("cublas", "cublas64_11.dll", True),
        ("cublas", "cublasLt64_11.dll", True),
        ("cusolver", "cusolver64_11.dll", True),
        ("cusparse", "cusparse64_11.dll", True),
        ("cufft", "cufft64_10.dll", True),
        ("curand", "curand64_10.dll", True),
        ("cudnn", "cudnn_cnn_infer64_8.dll", False),
        ("cudnn", "cudnn_ops_infer64_8.dll", False),
    ],
)
def test_the_cards_of_nvidias_libraries(native, tmp_path, project, name, serves_kepler):
    binary = gpu_of(native, published(KEPLER.project(project)), name)
    carve(cuda_toolkit(KEPLER) / "bin" / name, tmp_path / "all.fatbin")
    listed = listed_by_cuobjdump(tmp_path / "all.fatbin")
    # cuobjdump lists no LTO input.
    assert {target for target in binary["targets"] if not target.startswith("lto")} == listed.keys()
    assert (binary["support"]["3.5"] == "cubin") == ("sm_35" in listed) == serves_kepler
    assert (binary["support"]["3.0"], binary["support"]["6.1"]) == ("none", "cubin")


def test_a_container_with_no_kernel_limits_no_card(native, tmp_path):
    assert carve(cuda_toolkit(KEPLER) / "bin/nvblas64_11.dll", tmp_path / "one.fatbin") == 1
    assert listed_by_cuobjdump(tmp_path / "one.fatbin") == {"sm_52": 1}
    assert "Function" not in cuobjdump(tmp_path / "one.fatbin", "--dump-resource-usage")
    assert gpu_of(native, published(KEPLER.project("cublas")), "nvblas64_11.dll") is None
    assert native.show(published(KEPLER.project("cublas"))).json["gpu"]["support"]["3.5"] == "cubin"


def test_a_wheels_own_code_is_counted_by_containers(native, tmp_path):
    wheel = published("xformers==0.0.31.post1")
    binary = gpu_of(native, wheel, "xformers/_C.pyd")
    with zipfile.ZipFile(wheel) as archive:
        archive.extract("xformers/_C.pyd", tmp_path)
    containers = carve(tmp_path / "xformers/_C.pyd", tmp_path / "own.fatbin", [".nv_fatb"])
    cubins = cuobjdump(tmp_path / "own.fatbin", "--dump-resource-usage").split("Fatbin elf code")
    has_kernel = Counter("Function" in cubin for cubin in cubins if "arch = sm_75" in cubin)
    assert (binary["rule"], binary["containers"]) == ("most", containers - has_kernel[False])
    assert binary["serving"]["7.5"] == has_kernel[True] > 10


def test_the_parts_of_cudnn_9_name_what_the_catalog_says_that_it_opens():
    with zipfile.ZipFile(published("nvidia-cudnn-cu11==9.1.0.70")) as wheel:
        parts = [wheel.read(name) for name in wheel.namelist() if name.endswith(".dll")]
    for name in (
        b"cublasLt64_",
        b"nvrtc64_",
        b"cudnn_heuristic64_9",
        b"cudnn_engines_precompiled64_9",
    ):
        # A part has its own name too.
        assert sum(name in part for part in parts) > name.startswith(b"cudnn")
