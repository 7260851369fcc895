"""What `./dev package`, pip and `cmake --install` give, used outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from fixtures.cache import CACHE, ROOT, write_files
from fixtures.published import published
from fixtures.real_torch import COMPUTES, RESULT, TORCH_WITHOUT_MKL, mkl_machine
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wine import run_in_wine
from support.judges import read_sound_wheel
from support.making import UNPACKED, package_wheel, simple_case
from support.program import Program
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
from support.real_torch import run_on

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
  try {
    wheelrepair::repair_set({argv[1], argv[3]}, options);
  } catch (const wheelrepair::Error& error) {
    std::cout << ' ' << error.what();
  }
}
""",
}


def run(*command, **options):
    return output_of(
        subprocess.run(command, capture_output=True, text=True, check=False, **options)
    )


def packaged(dist, pattern):
    (path,) = dist.glob(pattern)
    return path


@pytest.mark.wine
def test_the_zip(dist, tmp_path):
    with zipfile.ZipFile(packaged(dist, "*.zip")) as archive:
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
def test_the_windows_wheel_in_a_folder_with_a_non_ascii_name(dist, tmp_path):
    folder = tmp_path / "сборка 构建"
    python = make_venv(folder / "venv")
    read_sound_wheel(ours := packaged(dist, "*win_amd64.whl"))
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
    return Program(venv / "bin/wheelrepair", folder)


@pytest.mark.wine
def test_the_linux_wheel(dist, tmp_path):
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    members = read_sound_wheel(ours := packaged(dist, "*manylinux*.whl"))
    assert any(name.startswith("wheelrepair/licenses/liblief") for name in members)
    run(venv / "bin/pip", "install", "--no-index", ours)
    program, torch = assert_self_contained_and_repairs(venv, tmp_path), published(TORCH_WITHOUT_MKL)
    program(torch, *UNPACKED, env=mkl_machine(tmp_path))
    assert program.check(tmp_path / "wheelhouse" / torch.name, "--strict").problems == []


@pytest.fixture
def clone(tmp_path):
    """Of the working tree."""
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".git", "build", "dist"))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "The working tree"]):
        run(*git, *step)
    return clone


def new_machine():
    """A compiler and conda, and none of what `./dev` installs. pip's and conda's settings stay."""
    path = [folder for folder in os.environ["PATH"].split(":") if not folder.startswith(str(CACHE))]
    kept = {n: v for n, v in os.environ.items() if not n.startswith(("CMAKE_", "CONDA_PREFIX"))}
    # Unoptimised, it compiles in half the time.
    return kept | {"PATH": ":".join(path), "SKBUILD_CMAKE_BUILD_TYPE": "None"}


def conda_environments():
    listing = Path.home() / ".conda/environments.txt"
    return listing.read_text() if listing.exists() else ""


@pytest.mark.slow
@pytest.mark.wine
def test_pip_installs_it_from_a_git_url_with_nothing_prepared(clone, tmp_path):
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    before = conda_environments()
    command = [venv / "bin/pip", "install", "--verbose", "--no-cache-dir", f"git+file://{clone}"]
    done = subprocess.run(command, env=new_machine(), capture_output=True, text=True, check=False)
    assert "None of your environments is changed" in output_of(done) + done.stderr
    assert conda_environments() == before
    shutil.rmtree(clone)
    program = assert_self_contained_and_repairs(venv, tmp_path)

    torch = published(TORCH_WITHOUT_MKL)
    program(torch, env=mkl_machine(tmp_path))
    output = tmp_path / "wheelhouse" / torch.name
    assert program.check(output, "--strict").problems == []
    assert output_of(run_on(tmp_path / "env", COMPUTES, output)) == RESULT
    assert "no instruction decoder" in program("check", output, "--cpu", "avx2", status=2).err


@pytest.mark.slow
@pytest.mark.wine
def test_uv_installs_it_as_a_tool_from_a_folder(clone, tmp_path):
    places = {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    command = [
        CACHE / "uv/bin/uv",
        "tool",
        "install",
        "--no-cache",
        "--python",
        sys.executable,
        ".",
    ]
    run(*command, cwd=clone, env=new_machine() | places)
    shutil.rmtree(clone)
    assert "with LIEF" in run(tmp_path / "bin/wheelrepair", "--version", env={})
    assert_self_contained_and_repairs(tmp_path / "tools/wheelrepair", tmp_path)


def test_cmake_install_gives_the_program_and_a_package(native, tmp_path):
    run("cmake", "--install", native.path.parent, "--prefix", prefix := tmp_path / "prefix")
    assert "with LIEF" in run(prefix / "bin/wheelrepair", "--version", env={})
    source = write_files(tmp_path / "consumer", CONSUMER)
    run("cmake", "-S", source, "-B", source, f"-DCMAKE_PREFIX_PATH={prefix};{CACHE / 'env'}")
    run("cmake", "--build", source)
    wheel, libs = simple_case(tmp_path)
    namesake = package_wheel(tmp_path / "other")
    said = run(source / "consumer", wheel, libs, namesake, cwd=tmp_path)
    assert said.startswith("missing-dll 2 0 ")
    assert said.endswith("would be written to one file")
    assert "pkg/m.pyd" in read_sound_wheel(tmp_path / "wheelhouse" / wheel.name)


def test_with_no_conda_it_says_in_two_lines_what_to_install(tmp_path):
    tools = write_files(tmp_path / "bin", {})
    for name in ("c++", "as", "ld", "ninja"):
        (tools / name).symlink_to(shutil.which(name))
    nothing_else = ["-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"]
    command = [shutil.which("cmake"), "-GNinja", "-S", ROOT, "-B", tmp_path / "out", *nothing_else]
    done = subprocess.run(command, env={"PATH": tools}, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    first, second = (line for line in done.stderr.splitlines() if line.startswith("   "))
    assert "libzip was not found" in first
    assert "Miniforge" in second
