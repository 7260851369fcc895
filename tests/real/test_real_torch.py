"""The promise, on PyTorch as it was published."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import filelock
import pytest

from fixtures import prove_on_windows
from fixtures.cache import CACHE, ROOT, write_files
from fixtures.clean_python import clean_python
from fixtures.conda_wheel import conda_wheel
from fixtures.dlls import Dll
from fixtures.published import make_environment, published
from fixtures.real_torch import (
    COMPUTES,
    DEPENDENCIES,
    PATHFINDER,
    RESULT,
    SMALL_PASCAL,
    TORCH,
    TORCH_WITHOUT_MKL,
    TORCHAUDIO,
    TORCHVISION,
    mkl_machine,
    rewrite_wheel,
    seed,
    seed_machine,
    visual_studio,
)
from fixtures.wine import run_in_wine
from support.freezing import freeze, run_frozen
from support.judges import needs_of
from support.making import UNPACKED, place
from support.python import WINDOWS, make_venv, output_of
from support.real_torch import COMPILES, run_beside_another_cuda, run_on
from support.running import run_test, script_options, with_temp
from support.witnesses import AFTER_PYQT, PYQT, Installation

pytestmark = [pytest.mark.heavy, pytest.mark.wine]

EXTENSIONS = """
import torch, torchaudio, torchvision
boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6]])
print(torchvision.ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5).tolist())
image = torch.full((1, 2, 2), 7, dtype=torch.uint8)
print(torchvision.io.decode_png(torchvision.io.encode_png(image)).sum().item())
a, b = torch.tensor([1, -0.5]), torch.tensor([1.0, 0])
print(torchaudio.functional.lfilter(torch.ones(3) / 4, a, b).tolist())
"""
EXTENSIONS_RESULT = "[0, 2]\n28\n[0.25, 0.375, 0.4375]"
NO_AFFINITY = {"KMP_AFFINITY": "disabled"}  # Wine cannot tell Intel's OpenMP of the processors.


def results_of(outcome):
    return json.loads(outcome.out)["results"]


def test_torch_gains_mkl_through_the_executable_and_computes(exe, native, tmp_path):
    """By the script that the workflow runs on real Windows."""
    shutil.copytree(Path(filelock.__file__).parent, tmp_path / "libraries/filelock")
    environment = WINDOWS | {"PYTHONPATH": [ROOT, tmp_path / "libraries"]}
    environment |= {"WHEELREPAIR_CACHE": CACHE, "TEMP": tmp_path, "USERPROFILE": tmp_path}
    # Windows and Linux do not see each other's locks on the cache.
    wheel, *_ = map(published, prove_on_windows.PINS)
    conda_wheel("numpy")
    visual_studio()
    command = [clean_python(), "-B", "-m", prove_on_windows.__name__, exe.path, tmp_path]
    done = run_in_wine(command, environment, tmp_path)
    assert output_of(done).endswith("wheel computes.")
    assert len((done.stdout + done.stderr).splitlines()) <= 16
    assert "warning" not in done.stderr
    output = tmp_path / "wheelhouse" / wheel.name
    subprocess.run(["unzip", "-tqq", output], check=True)
    assert native.check(output, "--strict").problems == []


def test_torch_computes_with_mangled_names(native, tmp_path):
    wheel = published(TORCH_WITHOUT_MKL)
    repaired = native("--json", wheel, "--mangle", *UNPACKED, env=mkl_machine(tmp_path))
    assert repaired.added["mkl_core.1.dll"] == "torch/lib/mkl_core.1.dll"
    runtime = repaired.added["msvcp140.dll"].removeprefix("torch/lib/")
    assert runtime != "msvcp140.dll"
    done = run_on(tmp_path / "env", COMPUTES, tmp_path / "wheelhouse" / wheel.name)
    assert output_of(done) == RESULT
    assert runtime in needs_of((tmp_path / "env/Lib/site-packages/torch/lib/c10.dll").read_bytes())


@pytest.mark.slow
def test_a_split_torch_computes_in_a_frozen_program(native, tmp_path):
    options = ["--max-size", "180MB", "--compression-level", "1", "--slim"]
    native(published(TORCH_WITHOUT_MKL), *options, env=mkl_machine(tmp_path))
    wheels = list((tmp_path / "wheelhouse").iterdir())
    assert len(wheels) > 1
    program = freeze(tmp_path, COMPUTES, *wheels, pins=DEPENDENCIES[:1])
    assert output_of(run_frozen(program)) == RESULT


@pytest.mark.parametrize("options", [[], ["--mangle"]], ids=["plain", "mangled"])
def test_torch_and_its_extensions_compute(exe, native, tmp_path, options):
    wheels = [published(pin) for pin in (TORCHAUDIO, TORCH, TORCHVISION)]
    tool = native if options else exe
    audio, *others = results_of(tool("--json", *wheels, *options, env=visual_studio()))
    assert [f["code"] for f in audio["findings"] if "avcodec" in json.dumps(f)] == ["optional-dll"]
    assert "mkl_" not in json.dumps([result["findings"] for result in others])
    outputs = [tmp_path / "wheelhouse" / wheel.name for wheel in wheels]
    native("check", "--strict", *outputs)
    assert output_of(run_on(tmp_path / "env", EXTENSIONS, *outputs)) == EXTENSIONS_RESULT


def test_mangling_lets_new_torch_follow_an_old_runtime(native, tmp_path):
    wheel = published("torch==2.9.0")
    output = tmp_path / "wheelhouse" / wheel.name
    options = ["--json", wheel, "--slim", "--drop", "torch/include"]
    plain = native(*options, env=visual_studio())
    assert "--mangle" in plain.finding("shared-runtime")["hint"]
    assert run_on(tmp_path / "plain", AFTER_PYQT + COMPUTES, output, *PYQT).returncode != 0
    assert native(*options, "--mangle", env=visual_studio()).subjects("shared-runtime") == []
    for start in (AFTER_PYQT, ""):
        done = run_on(tmp_path / "mangled", start + COMPUTES, output, *PYQT * bool(start))
        assert output_of(done) == RESULT


def test_the_torch_script_notices_the_wrong_numpy(native, tmp_path):
    wheel = published(TORCH_WITHOUT_MKL)
    native(wheel, "--slim", "--drop", "torch/include", *UNPACKED, env=mkl_machine(tmp_path))
    others = [pin for pin in DEPENDENCIES if not pin.startswith("numpy")]
    make_environment(tmp_path, [*others, "numpy==2.2.6", tmp_path / "wheelhouse" / wheel.name])
    script = f"import runpy; runpy.run_path({'Z:' + str(ROOT / 'data/check_torch.py')!r})"
    done = Installation(wheel, tmp_path).run(script)
    assert done.stderr.splitlines()[-1].startswith("this torch does not work with NumPy 2.2.6")


@pytest.fixture
def python(tmp_path):
    """A virtual environment with what torch imports, and no torch."""
    program = make_venv(tmp_path / "venv")
    make_environment(tmp_path / "venv", DEPENDENCIES)
    return program


def test_the_newest_torch_uses_its_own_cuda(exe, native, tmp_path, python):
    """It no longer loads all of torch/lib, and asks cuda-pathfinder first."""
    wheel = seed(SMALL_PASCAL)
    options = ["--gpu", "GTX 1060", "--drop", "torch/include", *UNPACKED]
    repaired = native("--json", wheel, *options, env=seed_machine(SMALL_PASCAL))
    output = tmp_path / "wheelhouse" / wheel.name
    assert repaired.problems == native.check(output).problems == ["long-path"]  # Of a licence.
    ran = run_beside_another_cuda(tmp_path / "repaired", SMALL_PASCAL, COMPUTES + COMPILES, output)
    assert ran == ([*RESULT.splitlines(), "0 True"], {"torch/lib"})
    make_environment(tmp_path / "venv", [PATHFINDER])
    assert run_test(exe, None, output, python=python, env=NO_AFFINITY).problems == []

    init = {"torch/__init__.py": zipfile.Path(wheel, "torch/__init__.py").read_bytes()}
    bare = rewrite_wheel(output, write_files(tmp_path / "bare", {}) / wheel.name, init)
    checked = native.check(bare, "--strict", status=1)
    assert checked.problems == ["long-path", "shadowed-dll", "unreachable-dll"]
    assert checked.subjects("unreachable-dll") == ["torch/lib/nvrtc-builtins64_126.dll"]
    assert run_on(tmp_path / "alone", "import torch" + COMPILES, bare).stdout.split()[0] != "0"
    failed = run_test(exe, None, bare, python=python, env=NO_AFFINITY, status=1)
    assert "nvrtc64_120_0.dll" in failed.subjects("outside-dll")


def test_a_build_setting_is_read_from_the_real_torch_cpu(native, tmp_path):
    """No published build has cuDNN, so torch's own version stands in the same table for it."""
    family = "[[family]]\nname = 'OpenMP'\ndlls = ['libiomp5md.dll']\n"
    family += "build_setting = 'TORCH_VERSION'\nbuild_setting_in = ['torch/lib/torch_cpu.dll']\n"
    write_files(tmp_path, {"mine.toml": family.encode()})
    old = place(tmp_path / "old", Dll("libiomp5md.dll", version="1.0.0.0"))
    options = ["--catalog", "mine.toml", "--add-path", old]
    message = native.show(seed(SMALL_PASCAL), *options).finding("old-runtime")["message"]
    assert f"compiled with OpenMP {SMALL_PASCAL.torch.split('==')[1]}," in message


def test_the_set_passes_its_test_with_no_script(exe, native, tmp_path, python):
    wheels = [published(pin) for pin in (TORCH, TORCHVISION, TORCHAUDIO)]
    native(*wheels, "--slim", "--drop", "torch/include", env=visual_studio())
    tested = run_test(exe, None, "wheelhouse/*.whl", python=python, env=NO_AFFINITY)
    assert tested.problems == []
    assert not {"torchvision/_C.pyd", "torchvision/image.pyd"} & set(tested.json["never_loaded"])


@pytest.mark.slow
def test_an_extension_is_observed_with_the_torch_just_repaired(exe, tmp_path, python):
    wheels = [published(pin) for pin in (TORCHVISION, TORCH)]
    options = ["--observe", "--slim", "--drop", "torch/include", *script_options(exe, None, python)]
    environment = with_temp(exe, visual_studio() | NO_AFFINITY)
    results = results_of(exe("--json", *wheels, *options, env=environment))
    assert [f["code"] for r in results for f in r["findings"] if f["severity"] != "note"] == []
    assert [result["observed"] for result in results] == [[], []]


@pytest.mark.wine
def test_cmake_finds_a_slim_torch(native, tmp_path):
    """TorchConfig.cmake looks for kineto.lib, and goes on without it."""
    native(published(TORCH), "--slim", env=visual_studio())
    unwanted = ["-x", "*.py", "*.pyi", "*/ATen/*"]
    (wheel,) = tmp_path.glob("wheelhouse/*.whl")
    subprocess.run(["unzip", "-q", wheel, "torch/*", *unwanted, "-d", tmp_path], check=True)
    project = """
        cmake_minimum_required(VERSION 3.25)
        project(x CXX)
        set(CMAKE_FIND_LIBRARY_SUFFIXES .lib)
        set(CMAKE_FIND_LIBRARY_PREFIXES "")
        find_package(Torch REQUIRED)
        message("${TORCH_LIBRARIES}")
    """
    write_files(tmp_path, {"CMakeLists.txt": project.encode()})
    command = [
        "cmake",
        "-S",
        ".",
        "-B",
        "out",
        "-G",
        "Ninja",
        "-DTorch_DIR=torch/share/cmake/Torch",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "torch/lib/c10.lib" in done.stderr
    assert "kineto_LIBRARY-NOTFOUND not found" in done.stderr
