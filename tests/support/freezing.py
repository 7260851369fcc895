"""PyInstaller under Wine."""

import shutil

from fixtures.published import make_environment
from fixtures.wine import run_in_wine
from support.python import WINDOWS, make_venv, output_of, windows_pip

PYINSTALLER = [
    "pyinstaller==6.22.3", "pyinstaller-hooks-contrib==2026.11", "altgraph==0.17.5",
    "pefile==2024.8.26", "pywin32-ctypes==0.2.3", "packaging==25.0", "setuptools==78.1.1",
]  # fmt: skip


def freeze(folder, code, *wheels, pins=()):
    """Returns the program. Its environment is gone by then, so it can take nothing from there."""
    python = make_venv(folder / "venv")
    make_environment(folder / "venv", [*PYINSTALLER, *pins])
    windows_pip(python, "install", "--no-deps", "--no-index", "--no-compile", *wheels)
    (folder / "app.py").write_text(code)
    environment = WINDOWS | dict.fromkeys(["USERPROFILE", "LOCALAPPDATA", "TEMP"], folder)
    command = [python, "-m", "PyInstaller", "--distpath", "frozen", "app.py"]
    output_of(run_in_wine(command, environment, folder, timeout=2400))
    shutil.rmtree(folder / "venv")
    return folder / "frozen/app/app.exe"


def run_frozen(program):
    return run_in_wine([program], WINDOWS | {"KMP_AFFINITY": "disabled"}, program.parents[2])
