"""The promise, on a torch-shaped wheel that links the real MKL."""

import pytest

from fixtures.cache import CONDA_BIN
from fixtures.dlls import Dll
from fixtures.torch_wheel import CUPTI, make_build_machine, make_torch_wheel, torch_files
from fixtures.wine import run_in_wine
from support.judges import needs_of, read_sound_wheel
from support.making import UNPACKED, inside
from support.python import (
    MATMUL,
    PRODUCT,
    WINDOWS,
    computes,
    make_venv,
    output_of,
    run_wheels,
    windows_pip,
)


@pytest.fixture
def wheel(tmp_path):
    return make_torch_wheel(tmp_path / "dist")


@pytest.fixture
def machine(tmp_path):
    return make_build_machine(tmp_path)


@pytest.mark.wine
def test_unrepaired_wheel_fails_and_names_the_wrong_dll(wheel):
    done = run_wheels(MATMUL, wheel)
    assert done.returncode == 1
    assert "WinError 126" in done.stderr
    assert "aoti_custom_ops.dll" in done.stderr


@pytest.mark.pipeline
@pytest.mark.wine
def test_repaired_with_no_flags_it_multiplies_matrices(tool, wheel, machine, tmp_path):
    summary = tool("dist/torch-*.whl", env=machine).out
    output = tmp_path / "wheelhouse" / wheel.name
    members = read_sound_wheel(output)
    added = {name.removeprefix("torch/lib/") for name in members.keys() - torch_files().keys()}
    kernels = ["def", "mc3", "avx2", "avx512"]
    mkl = ["core", "intel_thread", "vml_cmpt", *kernels, *(f"vml_{k}" for k in kernels)]
    assert {name for name in added if name.endswith(".dll")} == {
        *(f"mkl_{part}.2.dll" for part in mkl),
        *("libimalloc.dll", "libiomp5md.dll", "libomp.dll", "msvcp140.dll", "uv.dll"),
        *(CUPTI, "cudart64_110.dll", "nvrtc64_112_0.dll", "nvrtc-builtins64_118.dll"),
    }
    assert "Added 20 DLLs" in summary
    changed = [name for name, data in torch_files().items() if members[name] != data]
    assert changed == ["torch/__init__.py"]
    assert members["torch/lib/mkl_core.2.dll"] == (CONDA_BIN / "mkl_core.2.dll").read_bytes()

    python = make_venv(tmp_path / "venv")
    windows_pip(python, "install", "--no-index", output)
    assert output_of(run_in_wine([python, "-c", MATMUL], WINDOWS)) == PRODUCT

    assert tool.check(output, "--strict", "--gpu", "3.5").problems == []
    tool(output, "-w", "again", env=machine)
    assert (tmp_path / "again" / wheel.name).read_bytes() == output.read_bytes()


def test_both_programs_write_the_same_record(native, exe, wheel, machine):
    record = "torch-2.7.1.dist-info/RECORD"
    linux = native.repair(wheel, *UNPACKED, into="linux", env=machine).members[record]
    assert exe.repair(wheel, *UNPACKED, into="windows", env=machine).members[record] == linux


@pytest.mark.wine
@pytest.mark.heavy
def test_mangling_renames_only_what_is_safe(tool, wheel, machine):
    repaired = tool.repair(wheel, "--mangle", *UNPACKED, env=machine)
    renamed = {n: m for n, m in repaired.added.items() if m != f"torch/lib/{n}"}
    assert renamed.keys() == {"msvcp140.dll", "uv.dll"}
    new_uv = renamed["uv.dll"].removeprefix("torch/lib/")
    assert new_uv in needs_of(repaired.members["torch/lib/torch_cpu.dll"])
    assert computes(MATMUL, repaired.wheel) == PRODUCT


@pytest.mark.wine
@pytest.mark.heavy
def test_a_wheel_fixed_by_hand_fails_check_and_can_be_finished(tool, machine, tmp_path):
    copied = inside("torch/lib", Dll(CUPTI)) | {
        f"torch/lib/{name}": (CONDA_BIN / name).read_bytes()
        for name in ("mkl_intel_thread.2.dll", "libiomp5md.dll")
    }
    wheel = make_torch_wheel(tmp_path / "dist", copied)
    missing = tool.check(wheel, env=machine, status=1).subjects("missing-dll")
    assert {"mkl_core.2.dll", "libomp.dll"} <= set(missing)
    assert computes(MATMUL, tool.repair(wheel, *UNPACKED, env=machine).wheel) == PRODUCT
