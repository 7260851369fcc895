"""`test` and `--observe`, with the real MKL, NumPy and Pillow, and torch's script."""

import subprocess
import zipfile

import pytest

from fixtures.cache import CACHE, CONDA_BIN, CONDA_PREFIX, ROOT, write_files
from fixtures.conda_wheel import NUMPY_CHECK, NUMPY_RESULT, PILLOW_CHECK, PILLOW_RESULT, conda_wheel
from fixtures.dlls import Dll
from fixtures.published import published
from fixtures.torch_wheel import CUPTI, make_build_machine, make_torch_wheel
from fixtures.wine import run_in_wine
from support.making import UNPACKED, inside, package_wheel
from support.python import MATMUL, PRODUCT, WINDOWS, computes, output_of, unpack
from support.running import CONDA_PYTHON, loads_of, run_test, script_options

CONDA = {"CONDA_PREFIX": CONDA_PREFIX}
USES_NUMPY = (
    "import numpy\nassert numpy.ones((300, 300)).dot(numpy.ones((300, 300))).sum() == 27e6\n"
)


def test_three_dlls_copied_by_hand_fail_and_the_repaired_wheel_passes(exe, native, tmp_path):
    machine = make_build_machine(tmp_path)
    names = ("mkl_intel_thread.2.dll", "libiomp5md.dll")
    copied = {f"torch/lib/{name}": (CONDA_BIN / name).read_bytes() for name in names}
    wheel = make_torch_wheel(tmp_path / "dist", copied | inside("torch/lib", Dll(CUPTI)))
    # Real torch registers these folders itself, from the environment's variables.
    folders = [CONDA_BIN, machine["CUDA_PATH_V11_8"] / "bin", machine["PATH"]]
    finds = "".join(f"os.add_dll_directory({'Z:' + str(folder)!r})\n" for folder in folders)
    code = f"import os\n{finds}{MATMUL}"
    environment = WINDOWS | {"PATH": folders, "PYTHONPATH": unpack(tmp_path / "site", wheel)}
    assert output_of(run_in_wine([CONDA_PYTHON, "-c", code], environment)) == PRODUCT

    failed = run_test(exe, code, wheel, python=CONDA_PYTHON, env=machine, status=1)
    assert failed.problems == ["outside-dll"]
    assert failed.json["script_output"].strip() == PRODUCT
    (core,) = (f for f in failed.json["findings"] if f["subject"] == "mkl_core.2.dll")
    assert core["chain"][-2:] == ["mkl_intel_thread.2.dll", "mkl_core.2.dll"]
    assert "Library\\bin" in core["message"]
    failed = run_test(exe, MATMUL, wheel, env=machine, status=1)
    assert "mkl_core.2.dll" in failed.subjects("missing-dll")

    repaired = native.repair(wheel, *UNPACKED, env=machine).wheel
    passed = run_test(exe, MATMUL, repaired, env=machine)
    assert passed.json["findings"] == []
    assert passed.json["script_output"].strip() == PRODUCT
    assert_reading_found_every_load(native.show(wheel, env=machine), passed, wheel)

    # The environment's own NumPy and MKL are no fault, before the wheel's or after.
    for code in (USES_NUMPY + MATMUL, MATMUL + USES_NUMPY):
        env = machine | {"KMP_DUPLICATE_LIB_OK": "TRUE"}
        passed = run_test(exe, code, repaired, python=CONDA_PYTHON, env=env)
        assert passed.problems == []
        assert passed.json["script_output"].strip() == PRODUCT
        assert loads_of(passed)["mkl_rt.2.dll"]["origin"] == "outside"


def assert_reading_found_every_load(shown, tested, wheel):
    graph = {(dll["member"] or dll["name"]).lower() for dll in shown.json["dlls"]}
    used = {name.lower(): load for name, load in loads_of(tested).items() if load["used_by_wheel"]}
    assert len(used) > 10
    # Windows resolves API sets, and loads more for its own purposes.
    assert {name for name, load in used.items() if load["origin"] != "system"} <= graph, wheel


@pytest.mark.parametrize(
    ("package", "code", "result"),
    [("numpy", NUMPY_CHECK, NUMPY_RESULT), ("pillow", PILLOW_CHECK, PILLOW_RESULT)],
    ids=["numpy", "pillow"],
)
def test_running_agrees_with_reading(exe, native, package, code, result):
    wheel = conda_wheel(package)
    shown = native.show(wheel, env=CONDA)
    # Unrepaired, it takes what it likes from the environment, so nothing limits it to our choice.
    failed = run_test(exe, code, wheel, python=CONDA_PYTHON, status=1)
    assert failed.problems == ["outside-dll"]
    assert failed.json["script_output"].splitlines() == result
    added = {dll["name"].lower() for dll in shown.json["dlls"] if dll["origin"] == "added"}
    assert {name.lower() for name in failed.subjects("outside-dll")} <= added

    repaired = native.repair(wheel, *UNPACKED, env=CONDA).wheel
    passed = run_test(exe, code, repaired, python=CONDA_PYTHON)
    assert passed.problems == []
    assert passed.json["script_output"].splitlines() == result
    assert_reading_found_every_load(shown, passed, wheel)
    imported = run_test(exe, None, repaired)
    assert imported.problems == []
    assert not [name for name in imported.json["never_loaded"] if name.endswith(".pyd")]


def test_observing_alone_finds_the_parts_of_mkl(exe, tmp_path):
    bare = b'[[family]]\nname = "MKL"\ndlls = ["mkl_*.dll"]\nnever_edit = true\n'
    options = ["--catalog", write_files(tmp_path, {"bare.toml": bare}) / "bare.toml"]
    wheel = conda_wheel("numpy")
    read = {dll["name"] for dll in exe.show(wheel, *options, env=CONDA).json["dlls"]}
    assert {name for name in read if name.startswith("mkl_")} == {"mkl_rt.2.dll"}

    options += ["--observe", *script_options(exe, NUMPY_CHECK)]
    repaired = exe.repair(wheel, *options, *UNPACKED, env=CONDA)
    assert "mkl_intel_thread.2.dll" in {dll["name"] for dll in repaired.json["observed"]}
    assert "mkl_core.2.dll" in repaired.added
    assert computes(NUMPY_CHECK, repaired.wheel).splitlines() == NUMPY_RESULT


def run_torch_script(prelude=""):
    script = ROOT / "data/check_torch.py"
    code = f"import runpy, torch\n{prelude}\nrunpy.run_path({str(script)!r})"
    command = [CACHE / "torch/bin/python", "-B", "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env={}, check=False)


@pytest.mark.slow
def test_the_torch_script_on_real_torch():
    """Only its first half: there is no card."""
    untried = "wheelrepair: untried: the GPU, since this torch was built without CUDA"
    assert output_of(run_torch_script()) == untried
    for function, what in [
        ("torch.Tensor.__matmul__", "a matrix product"),
        ("torch.linalg.solve", "a solve"),
        ("torch.fft.fft", "an FFT"),
        ("torch.nn.functional.conv2d", "a convolution"),
    ]:
        spoilt = run_torch_script(f"f = {function}\n{function} = lambda *a: f(*a) * 1.01")
        assert spoilt.stderr.startswith(f"{what} on cpu gave"), spoilt.stderr


@pytest.mark.slow
def test_the_torch_script_asks_torch_about_its_cudnn():
    """torch's own comparison, with the versions that a CUDA build would report."""
    prelude = """
import types
cudnn = torch.backends.cudnn.m
torch._C._cudnn = types.SimpleNamespace(
    is_cuda=True, getVersionInt=lambda: 91002, getRuntimeVersion=lambda: (9, 10, 2),
    getCompileVersion=lambda: {},
)
source = open(cudnn.__file__).read()
exec(source[source.index("try:") : source.index("def is_available")], vars(cudnn))
"""
    assert run_torch_script(prelude.format((9, 10, 0))).returncode == 0
    assert run_torch_script(prelude.format((9, 29, 0))).stderr.startswith("build again")


def test_two_openmp_runtimes_that_abort_are_both_named(exe, tmp_path):
    with zipfile.ZipFile(published("intel-openmp==2025.1.1")) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/libiomp5md.dll"))
        wheel = package_wheel(tmp_path, extra={"pkg/libiomp5md.dll": archive.read(name)})
    code = USES_NUMPY + "import ctypes, pkg\n"
    code += "ctypes.CDLL(pkg.__path__[0] + '/libiomp5md.dll').omp_get_max_threads()"
    env = {"KMP_AFFINITY": "disabled"}
    finding = run_test(exe, code, wheel, python=CONDA_PYTHON, env=env, status=1).finding(
        "duplicate-openmp"
    )
    assert "libiomp5md.dll" in finding["message"]
    assert "Library\\bin\\libomp.dll" in finding["message"]
    assert "venv" in finding["hint"]
    assert "--observe" not in finding["hint"]


# A card that the wheel may not serve, on which every operation fails.
WITH_CARD = """
import os
os.environ["WHEELREPAIR_CARDS"] = {!r}
torch.cuda.is_available = lambda: True
torch.cuda.get_device_name = lambda _: "RTX 4090"
torch.cuda.get_device_capability = lambda _: (8, 9)
def no_kernel(): raise RuntimeError("no kernel image is available")
torch.cuda._lazy_init = no_kernel
"""


@pytest.mark.slow
def test_the_torch_script_leaves_untried_what_the_build_lacks():
    assert "not built for this RTX 4090" in output_of(run_torch_script(WITH_CARD.format("3.5")))
    assert "no kernel image" in run_torch_script(WITH_CARD.format("3.5 8.9")).stderr
    no_magma = "def solve(*_): raise RuntimeError('MAGMA library not found')\n"
    assert "without MAGMA" in output_of(run_torch_script(no_magma + "torch.linalg.solve = solve"))
