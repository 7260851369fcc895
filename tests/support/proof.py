"""The whole promise for one wheel, in one call."""

import re
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from fixtures.wine import run_in_wine
from support.python import WINDOWS, install, output_of, run_installed, unpack
from support.verdicts import once_for_same_bytes

DLL_FAILURE = r"DLL load failed|WinError 12[67]|Could not find module"
DELAY_FAILURE = 0x1D  # The illegal instruction with which runtime.c meets an absent delay import.


@contextmanager
def installed(*wheels):
    """A site with these wheels. Only `.data` needs pip, which is slow."""

    def has_data(wheel):
        with zipfile.ZipFile(wheel) as archive:
            return any(".data/" in name for name in archive.namelist())

    with tempfile.TemporaryDirectory() as folder:
        yield (install if any(map(has_data, wheels)) else unpack)(Path(folder) / "site", *wheels)


@once_for_same_bytes
def run(code, *wheels, python="win64"):
    with installed(*wheels) as site:
        return run_installed(code, site, python)


@once_for_same_bytes
def exit_code_of(program, *wheels):
    """`program` is its path below the site. It is started with nothing but Windows on PATH."""
    with installed(*wheels) as site:
        return run_in_wine([site / program], WINDOWS, site.parent).returncode


def assert_settled(tool, repaired, *options, env=None):
    """`check` reports nothing that `repair` did not, and a second repair changes nothing."""
    assert set(tool.check(repaired.wheel).problems) <= set(repaired.problems)
    assert not tool("--json", repaired.wheel, "-w", "again", *options, env=env).json["changed"]


def assert_fails_for_a_dll(done, value):
    """A wrong value is that of a wrong DLL, or of one that could not be opened."""
    if done.returncode == 0:
        assert done.stdout.strip() not in ("", value)
    else:
        assert re.search(DLL_FAILURE, done.stderr) or done.returncode == DELAY_FAILURE, done


def prove(tool, wheel, code, value, *options, env=None, beside=(), python="win64", problems=()):
    """`code` prints `value` once the wheel is repaired, and not before."""
    before = run(code, wheel, *beside, python=python)
    assert_fails_for_a_dll(before, value)
    repaired = tool.repair(wheel, *options, env=env)
    assert repaired.problems == list(problems)
    assert_settled(tool, repaired, *options, env=env)
    assert output_of(run(code, repaired.wheel, *beside, python=python)) == value
    return repaired
