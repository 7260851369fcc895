"""Installs wheels with pip, and runs them in a clean Windows Python under Wine."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from fixtures.cache import CACHE
from fixtures.clean_python import clean_python
from fixtures.wine import run_in_wine
from support.forked_pip import pip
from support.verdicts import once_for_same_bytes

WINDOWS = {"SystemRoot": r"C:\windows", "PATH": r"C:\windows\system32", "PYTHONUTF8": "1"}
VALUE = "import pkg.m; print(pkg.m.value())"
# Large enough for MKL to start its threads and use its real kernels.
MATMUL = """
import torch
n = 200
a = [float(i % 7) for i in range(n * n)]
b = [float(i % 5) for i in range(n * n)]
c = torch.matmul(a, b, n)
print(torch.matmul([1, 2, 3, 4], [5, 6, 7, 8], 2))
print(c[:n] == [sum(a[k] * b[k * n + j] for k in range(n)) for j in range(n)])
"""
PRODUCT = "[19.0, 22.0, 43.0, 50.0]\nTrue"


def install(site, *wheels, python="win64"):
    """With this machine's pip, which is quicker than one under Wine."""
    command = ["install", "--quiet", "--no-index", "--no-deps", "--no-compile"]
    command += ["--platform", "win_amd64", "--root-user-action", "ignore"]
    if "-py3" in python:
        command += ["--python-version", python.rpartition("py")[2]]
    pip(*command, "--target", site, *wheels)
    return site


def unpack(site, *wheels):
    """For tests that install many times. As with pip, shared folders merge and files are new."""
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    return site


def uninstall(site, project):
    command = [sys.executable, "-m", "pip", "uninstall", "--quiet", "--yes", project]
    subprocess.run([*command, "--root-user-action", "ignore"], env={"PYTHONPATH": site}, check=True)


def uv_install(site, *arguments):
    command = [CACHE / "uv/bin/uv", "pip", "install", "--offline", "--no-cache", "--no-index"]
    command += ["--python", sys.executable, "--python-platform", "windows", "--target", site]
    return subprocess.run(
        [*command, *arguments], capture_output=True, text=True, env={}, check=False
    )


def run_installed(code, site, python="win64"):
    environment = WINDOWS | {"PYTHONPATH": site}
    return run_in_wine([clean_python(python), "-B", "-c", code], environment, site.parent)


@once_for_same_bytes
def run_wheels(code, *wheels, python="win64"):
    with tempfile.TemporaryDirectory() as folder:
        return run_installed(code, install(Path(folder) / "site", *wheels, python=python), python)


def output_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def computes(code, *wheels, **options):
    return output_of(run_wheels(code, *wheels, **options))


def assert_cannot_load(code, *wheels, **options):
    done = run_wheels(code, *wheels, **options)
    assert done.returncode != 0
    assert "DLL load failed" in done.stderr or "WinError 126" in done.stderr, done.stderr


def make_venv(folder):
    """A Windows virtual environment. Returns its python.exe."""
    output_of(run_in_wine([clean_python(), "-m", "venv", "--without-pip", folder], WINDOWS))
    return folder / "Scripts/python.exe"


def windows_pip(python, *arguments):
    (wheel,) = clean_python().parent.glob("Lib/ensurepip/_bundled/pip-*.whl")
    command = [python, wheel / "pip", "--disable-pip-version-check", "--no-cache-dir", *arguments]
    return output_of(run_in_wine(command, WINDOWS | {"USERPROFILE": python.parent}))
