"""Whatever happens, the input and any earlier output survive, and no partial wheel appears."""

import itertools
import os
import shutil
import signal
import time

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from support.judges import read_sound_wheel, read_tree
from support.making import mixed_bytes, package_wheel, place, simple_case
from support.python import install

EARLIER = b"an earlier output"


class Case:
    def __init__(self, folder, megabytes):
        data = {"pkg/data.bin": mixed_bytes(megabytes << 20)}
        self.wheel = package_wheel(folder, Dll("m.pyd", ["a.dll"]), extra=data)
        self.original = self.wheel.read_bytes()
        dlls = [(Dll("a.dll", ["b.dll"]), 2 * megabytes), (Dll("b.dll"), megabytes)]
        files = {dll.name: dll.build() + mixed_bytes(size << 20) for dll, size in dlls}
        self.libs = write_files(folder / "libs", files)
        self.arguments = [self.wheel, "--add-path", self.libs]
        self.output = folder / "wheelhouse" / self.wheel.name
        self.reset()

    def reset(self):
        write_files(self.output.parent, {self.output.name: EARLIER})

    def assert_output_is(self, *allowed):
        assert self.wheel.read_bytes() == self.original
        assert list(self.output.parent.glob("*.whl")) == [self.output]
        assert self.output.read_bytes() in allowed

    def assert_no_litter(self):
        assert list(self.output.parent.iterdir()) == [self.output]


@pytest.fixture
def case(tmp_path):
    return Case(tmp_path, 1)


def with_faults(program, arguments, calls, fault):
    """Runs it with `fault` at the first of these system calls, then at the second, and so on, until
    a run makes too few calls to meet it."""
    for count in itertools.count(1):
        log = program.folder / "trace"
        tracer = [shutil.which("strace"), "-o", log, "-e", f"trace={calls}"]
        tracer += ["-e", f"inject={calls}:{fault}:when={count}"]
        # LeakSanitizer cannot run under a tracer.
        environment = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
        process = program.start(*arguments, "-q", "-j", "1", through=tracer, env=environment)
        _, errors = process.communicate()
        if not any(sign in log.read_text() for sign in ("INJECTED", "SIGINT", "SIGKILL")):
            assert (process.returncode, count > 3) == (0, True), errors
            return
        yield process.returncode, errors


def test_a_full_disk_at_every_write(native, tmp_path):
    case = Case(tmp_path, 0)
    for status, errors in with_faults(native, case.arguments, "pwrite64", "error=ENOSPC"):
        assert (status, "No space left on device" in errors) == (1, True)
        case.assert_output_is(EARLIER)
        case.assert_no_litter()


@pytest.mark.pipeline
def test_a_disk_that_fills_while_threads_deflate(native, case):
    limit = [shutil.which("prlimit"), f"--fsize={1 << 20}"]
    process = native.start(*case.arguments, "--no-mangle-all", "-j", "4", through=limit)
    assert "cannot write" in process.communicate()[1]
    assert process.returncode == 1
    case.assert_output_is(EARLIER)
    case.assert_no_litter()


def test_an_unwritable_folder(native, case):
    case.output.parent.chmod(0o555)
    heed_modes = [shutil.which("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-all"]
    process = native.start(*case.arguments, through=heed_modes if os.geteuid() == 0 else ())
    errors = process.communicate()[1]
    case.output.parent.chmod(0o755)
    assert process.returncode == 1
    assert "wheelhouse" in errors
    assert "Permission denied" in errors
    case.assert_output_is(EARLIER)


def test_a_file_where_the_output_folder_should_be(tool, case):
    assert "cannot create the folder" in tool(*case.arguments, "-w", case.output, status=1).err
    case.assert_output_is(EARLIER)


def change_unnoticeably(path):
    """Its size and time stay."""
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-4] + b"\xff" * 4)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("stage", "tamper", "cause"),
    [
        ("Preparing", os.unlink, "cannot open"),
        ("Writing", os.unlink, "cannot open"),
        ("Preparing", lambda path: path.write_bytes(b"MZ"), "changed while"),
        ("Writing", lambda path: path.write_bytes(b"MZ"), "changed while"),
        ("Writing", change_unnoticeably, "changed while"),
    ],
)
def test_a_source_that_vanishes_or_changes_after_the_plan(inspect, case, stage, tamper, cause):
    process = inspect.start("pause", stage, case.wheel, case.libs)
    assert process.stdout.readline() == "paused\n"
    tamper(case.libs / "b.dll")
    errors = process.communicate("\n")[1]
    assert process.returncode == 1
    assert cause in errors
    assert "/b" in errors
    case.assert_output_is(EARLIER)
    case.assert_no_litter()


@pytest.mark.parametrize("name", ["INT", "KILL"])
def test_a_signal_at_every_write_and_rename(native, tmp_path, name):
    case = Case(tmp_path, 0)
    whole = native.repair(*case.arguments, into="reference").wheel.read_bytes()
    for status, _ in with_faults(native, case.arguments, "pwrite64,rename", f"signal={name}"):
        case.assert_output_is(whole if status == 0 else EARLIER)
        if name == "INT":
            assert status in (0, 130)
            case.assert_no_litter()
        case.reset()


@pytest.mark.pipeline
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_at_many_moments_with_threads(native, tmp_path, number):
    case = Case(tmp_path, 6)
    start = time.monotonic()
    native(*case.arguments, "-j", "3")
    duration = time.monotonic() - start
    whole = case.output.read_bytes()
    statuses = set()
    for moment in range(16):
        case.reset()
        process = native.start(*case.arguments, "-j", "3")
        time.sleep(duration * moment / 15)
        process.send_signal(number)
        process.communicate()
        statuses.add(process.returncode)
        case.assert_output_is(EARLIER, whole)
        if number == signal.SIGINT:
            case.assert_no_litter()
    assert statuses - {0}
    assert statuses <= {0, 130, -number}
    native(*case.arguments)
    case.assert_output_is(whole)
    assert [path for path in case.output.parent.iterdir() if path.stat().st_size] == [case.output]


def test_two_runs_into_one_folder(native, inspect, case):
    paused = inspect.start("pause", "Writing", case.wheel, case.libs)
    assert paused.stdout.readline() == "paused\n"
    others = [native.start(*case.arguments) for _ in range(3)]
    assert [(process.communicate(), process.returncode)[1] for process in others] == [0, 0, 0]
    whole = case.output.read_bytes()
    paused.communicate("\n")
    assert paused.returncode == 0
    read_sound_wheel(case.output)
    case.assert_output_is(whole)
    case.assert_no_litter()


class FolderCase:
    def __init__(self, program):
        wheel, libs = simple_case(program.folder)
        self.site = install(program.folder / "site", wheel)
        self.pristine = shutil.copytree(self.site, program.folder / "pristine")
        self.arguments = [self.site / "pkg", "--add-path", libs]
        self.before = read_tree(self.site)
        program(*self.arguments)
        self.after = read_tree(self.site)
        self.reset()

    def reset(self):
        shutil.rmtree(self.site)
        shutil.copytree(self.pristine, self.site)


@pytest.mark.parametrize(
    ("calls", "fault"),
    [("pwrite64", "error=ENOSPC"), ("rename", "error=EACCES"), ("pwrite64", "signal=INT")],
)
def test_a_folder_is_left_as_it_was_after_a_failure(native, calls, fault):
    case = FolderCase(native)
    for status, errors in with_faults(native, case.arguments, calls, fault):
        assert status in (1, 130), errors
        assert read_tree(case.site) == case.before


@pytest.mark.parametrize("calls", ["pwrite64", "rename", "unlink,rmdir"])
def test_a_killed_folder_repair_is_finished_by_running_again(native, calls):
    case = FolderCase(native)
    for status, _ in with_faults(native, case.arguments, calls, "signal=KILL"):
        assert status == -signal.SIGKILL
        native(*case.arguments)
        assert read_tree(case.site) == case.after
        case.reset()


def test_a_folder_is_repaired_by_one_run_at_a_time(native, inspect):
    case = FolderCase(native)
    paused = inspect.start("pause", "Writing", case.arguments[0], case.arguments[2])
    assert paused.stdout.readline() == "paused\n"
    assert "in use by another program" in native(*case.arguments, status=1).err
    paused.communicate("\n")
    assert read_tree(case.site) == case.after


def test_replace_needed_on_a_full_disk(native, tmp_path):
    dll = Dll("a.dll", ["b.dll"])
    folder = place(tmp_path / "libs", dll)
    arguments = ["replace-needed", "-change", "b.dll", "c.dll", folder / "a.dll"]
    process = native.start(*arguments, through=[shutil.which("prlimit"), "--fsize=100"])
    process.communicate()
    assert (process.returncode, read_tree(folder)) == (1, {"a.dll": dll.build()})
