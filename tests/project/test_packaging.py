"""What `./dev package`, pip and `cmake --install` give, used outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from fixtures.cache import CACHE, ROOT, write_files
from fixtures.published import published
from fixtures.real_torch import TORCH_WITHOUT_MKL, mkl_machine
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wine import run_in_wine
from support.judges import read_sound_wheel
from support.making import simple_case
from support.python import (
    MATMUL,
    PRODUCT,
    VALUE,
    WINDOWS,
    computes,
    make_venv,
    output_of,
    windows_pip,
)

pytestmark = pytest.mark.packaging

CONSUMER = {
    "CMakeLists.txt": b"""
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
find_package(wheelrepair 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE wheelrepair::wheelrepair)
""",
    "main.cpp": b"""
#include <iostream>
#include <wheelrepair/wheelrepair.hpp>

int main(int, char** argv) {
  wheelrepair::Options options;
  options.add_path = {argv[2]};
  std::cout << wheelrepair::check(argv[1], options).at(0).code << ' ';
  const wheelrepair::RepairResult result = wheelrepair::repair(argv[1], options);
  std::cout << result.added.size() << ' ' << wheelrepair::check(*result.output, options).size();
}
""",
}


def run(*command, **options):
    return output_of(
        subprocess.run(command, capture_output=True, text=True, check=False, **options)
    )


def packaged(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


@pytest.mark.wine
def test_the_zip(tmp_path):
    with zipfile.ZipFile(packaged("*.zip")) as archive:
        archive.extractall(tmp_path)
    assert "without LIEF" in output_of(run_in_wine([tmp_path / "wheelrepair.exe", "--version"]))
    notices = {path.stem for path in (tmp_path / "licenses").iterdir()}
    assert notices >= {
        "libzip",
        "libdeflate",
        "isa-l",
        "openssl",
        "zlib",
        "mingw-w64",
        "gcc-runtime",
    }
    assert notices >= {"cli11", "fmt", "nlohmann_json", "tomlplusplus"}


@pytest.mark.wine
def test_the_windows_wheel_in_a_folder_with_a_non_ascii_name(tmp_path):
    folder = tmp_path / "сборка 构建"
    python = make_venv(folder / "venv")
    read_sound_wheel(ours := packaged("*win_amd64.whl"))
    windows_pip(python, "install", "--no-index", ours)
    wheel = make_torch_wheel(folder / "dist")
    machine = WINDOWS | make_build_machine(folder)
    command = python.with_name("wheelrepair.exe")
    assert "Added 20 DLLs" in output_of(
        run_in_wine([command, "dist\\torch-*.whl"], machine, folder)
    )
    assert run_in_wine([python, "-m", "wheelrepair", "check", wheel], WINDOWS).returncode == 1
    windows_pip(python, "install", "--no-index", folder / "wheelhouse" / wheel.name)
    assert output_of(run_in_wine([python, "-c", MATMUL], WINDOWS)) == PRODUCT


def assert_self_contained_and_repairs(venv, folder):
    (program,) = venv.glob("lib/python3.*/site-packages/wheelrepair/bin/wheelrepair")
    for line in run("ldd", program, env={"PATH": "/usr/bin"}).splitlines():
        of_glibc = line.split()[0].split(".")[0] in ("libc", "libm", "libdl", "librt", "libpthread")
        assert "=>" not in line or of_glibc or f"=> {venv}" in line
    wheel, libs = simple_case(folder)
    run(venv / "bin/wheelrepair", wheel, "--add-path", libs, cwd=folder, env={})
    output = folder / "wheelhouse" / wheel.name
    assert "no problems" in run(
        venv / "bin/python", "-m", "wheelrepair", "check", output, cwd=folder, env={}
    )
    assert computes(VALUE, output) == "111"

    torch = published(TORCH_WITHOUT_MKL)
    run(venv / "bin/wheelrepair", torch, cwd=folder, env=mkl_machine(folder))
    output = folder / "wheelhouse" / torch.name
    assert "no problems" in run(venv / "bin/wheelrepair", "check", "--strict", output, env={})


@pytest.mark.wine
def test_the_linux_wheel(tmp_path):
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    members = read_sound_wheel(ours := packaged("*manylinux*.whl"))
    assert any(name.startswith("wheelrepair/licenses/liblief") for name in members)
    run(venv / "bin/pip", "install", "--no-index", ours)
    assert_self_contained_and_repairs(venv, tmp_path)


@pytest.mark.slow
@pytest.mark.wine
def test_a_git_url(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", "build", "dist"))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "The working tree"]):
        run(*git, *step)
    run(sys.executable, "-m", "venv", "--system-site-packages", venv := tmp_path / "venv")
    install = ["install", "--no-index", "--no-build-isolation", f"git+file://{clone}"]
    # Unoptimised, it compiles in half the time.
    settings = {"CONDA_PREFIX": str(CACHE / "env"), "SKBUILD_CMAKE_BUILD_TYPE": "None"}
    run(venv / "bin/pip", *install, env=os.environ | settings)
    shutil.rmtree(clone)
    assert_self_contained_and_repairs(venv, tmp_path)


def test_cmake_install_gives_the_program_and_a_package(tmp_path):
    run("cmake", "--install", ROOT / "build/release", "--prefix", prefix := tmp_path / "prefix")
    assert "with LIEF" in run(prefix / "bin/wheelrepair", "--version", env={})
    source = write_files(tmp_path / "consumer", CONSUMER)
    run("cmake", "-S", source, "-B", source, f"-DCMAKE_PREFIX_PATH={prefix};{CACHE / 'env'}")
    run("cmake", "--build", source)
    assert run(source / "consumer", *simple_case(tmp_path), cwd=tmp_path) == "missing-dll 2 0"


def test_cmake_says_how_to_get_a_missing_dependency(tmp_path):
    nothing_found = [
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
    ]
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, *nothing_found],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert "conda env create -f environment.yml" in done.stderr
