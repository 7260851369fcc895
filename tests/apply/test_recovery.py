"""A folder repair that fails or is killed."""

import shutil
import signal

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from fixtures.wine import run_in_wine
from support.faults import kill_at_rename, with_fault, with_faults
from support.judges import read_tree
from support.making import inside
from support.python import WINDOWS, uninstall, unpack
from support.recovery import LAYOUTS, Case, StoredCase
from support.samples import RELEASES, samples

KILLED = pytest.mark.parametrize("killed", ["this build", *RELEASES])


def case_of(native, killed, layout="plain"):
    return (
        StoredCase(native, layout, samples(killed)) if killed in RELEASES else Case(native, layout)
    )


@pytest.mark.parametrize(
    ("calls", "fault"),
    [("pwrite64", "error=ENOSPC"), ("rename", "error=EACCES"), ("pwrite64", "signal=INT")],
)
def test_a_failure_leaves_it_as_it_was(native, calls, fault):
    case = Case(native)
    for status, errors in with_faults(native, case.arguments, calls, fault):
        assert status in (1, 130), errors
        assert read_tree(case.site) == case.before


def test_a_file_system_without_hard_links(native):
    case = Case(native)
    assert with_fault(native, case.arguments, "link", "error=EPERM", "1+")[0] == 0
    assert read_tree(case.site) == case.after


@pytest.mark.parametrize("calls", ["pwrite64", "link", "unlink,rmdir"])
def test_running_again_finishes_it(native, calls):
    case = Case(native)
    for status, _ in with_faults(native, case.arguments, calls, "signal=KILL"):
        assert status == -signal.SIGKILL
        native(*case.arguments)
        assert read_tree(case.site) == case.after
        case.reset()


@pytest.mark.parametrize(
    ("killed", "layout"),
    [("this build", layout) for layout in LAYOUTS]
    + [(r, path.name) for r in RELEASES for path in sorted(samples(r).glob("journals/*"))],
)
def test_every_layout_is_finished_after_a_kill_at_every_rename(native, killed, layout):
    case = case_of(native, killed, layout)
    for _ in case.killed_at_each_rename():
        assert "journal-discarded" not in native("--json", *case.arguments).problems
        assert read_tree(case.site) in (case.after, case.after_by_killed)


def test_check_reports_an_unfinished_repair(native):
    case = Case(native)
    kill_at_rename(native, case.arguments, 2)
    assert "unfinished-repair" in native.check(case.site / "pkg", status=1).problems


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@KILLED
def test_a_build_installed_after_the_kill_stays(native, tmp_path, killed, version):
    case = case_of(native, killed)
    files = {"pkg/__init__.py": b"version = 2\n"} | inside("pkg", Dll("m.pyd", ["a.dll"], value=2))
    newer = make_wheel(tmp_path / "newer", files, version=version)
    expected = unpack(tmp_path / "expected", newer)
    native(expected / "pkg", *case.arguments[1:])
    for count in case.killed_at_each_rename():
        shutil.rmtree(case.site / "pkg-1.0.dist-info")
        unpack(case.site, newer)
        problems = native("--json", *case.arguments).problems
        assert problems == (["journal-discarded"] if count > 1 else [])
        assert read_tree(case.site) == read_tree(expected)


def test_the_repaired_wheel_installed_after_the_kill_keeps_its_dlls(native, tmp_path):
    """Its files equal those that the killed run had placed."""
    case = Case(native)
    repaired = native.repair(case.wheel, *case.arguments[1:]).wheel
    for _ in case.killed_at_each_rename():
        unpack(case.site, repaired)
        native(case.site / "pkg")
        assert read_tree(case.site) == read_tree(unpack(tmp_path / "expected", repaired))


@KILLED
def test_an_edit_in_a_source_tree_stays(native, killed):
    case = case_of(native, killed, "source tree")
    for _ in case.killed_at_each_rename():
        (case.site / "pkg/__init__.py").write_bytes(b"edited = 1\n")
        native(*case.arguments)
        edited = case.after["pkg/__init__.py"].replace(b"version = 1", b"edited = 1")
        assert read_tree(case.site) == case.after | {"pkg/__init__.py": edited}


def test_an_uninstalled_package_does_not_come_back(native):
    case = Case(native)
    kill_at_rename(native, case.arguments, 5)
    uninstall(case.site, "pkg")
    native(*case.arguments, status=None)
    assert [name for name, data in read_tree(case.site).items() if data is not None] == []


def test_a_rollback_restores_no_stale_backup(native):
    case = Case(native)
    stale = {
        f"pkg/.wheelrepair-staging{name}/{i}.old": b"stale"
        for i in range(9)
        for name in ("", "-pkg")
    }
    for _ in with_faults(native, case.arguments, "rename", "error=EACCES"):
        assert read_tree(case.site) == case.before
        write_files(case.site, stale)


def test_one_run_at_a_time(native, inspect):
    case = Case(native)
    paused = inspect.start("pause", "Writing", case.arguments[0], case.arguments[2])
    assert paused.stdout.readline() == "paused\n"
    assert "in use by another program" in native(*case.arguments, status=1).err
    paused.communicate("\n")
    assert read_tree(case.site) == case.after


def test_the_executable_finishes_a_journal(native, exe):
    case = Case(native)
    kill_at_rename(native, case.arguments, 5)
    assert exe("--json", *case.arguments).problems == []
    assert read_tree(case.site) == case.after


@pytest.mark.parametrize(
    "hold",
    [
        "_winapi.CreateFile(path, _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)",
        "os.add_dll_directory(sys.argv[-1]); ctypes.WinDLL(path)",
        "os.chmod(path, 0o444)",
    ],
    ids=["open", "loaded", "read-only"],
)
def test_a_module_that_windows_will_not_replace(exe, tmp_path, hold):
    case = Case(exe)
    holder = f"import _winapi, ctypes, os, subprocess, sys; path = sys.argv[1]; {hold}\n"
    holder += "sys.exit(subprocess.call(sys.argv[2:]))"
    command = [clean_python(), "-c", holder, case.site / "pkg/m.pyd", exe.path, *case.arguments]
    done = run_in_wine(command, WINDOWS, tmp_path)
    assert (done.returncode, "pkg\\m.pyd: it is " in done.stderr) == (1, True), done.stderr
    assert read_tree(case.site) == case.before
