"""Whatever happens, the input and any earlier output survive, and no partial wheel appears."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from support.faults import with_faults
from support.judges import read_sound_wheel, read_tree
from support.making import mixed_bytes, package_wheel, place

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
        native(*case.arguments)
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
    case.assert_no_litter()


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


def test_replace_needed_on_a_full_disk(native, tmp_path):
    dll = Dll("a.dll", ["b.dll"])
    folder = place(tmp_path / "libs", dll)
    arguments = ["replace-needed", "-change", "b.dll", "c.dll", folder / "a.dll"]
    process = native.start(*arguments, through=[shutil.which("prlimit"), "--fsize=100"])
    process.communicate()
    assert (process.returncode, read_tree(folder)) == (1, {"a.dll": dll.build()})


def test_output_is_synced_before_it_is_renamed(native, case):
    tracer = [shutil.which("strace"), "-o", log := native.folder / "trace", "-e", "fsync,rename"]
    native.start(
        *case.arguments, through=tracer, env={"ASAN_OPTIONS": "detect_leaks=0"}
    ).communicate()
    assert [line.split("(")[0] for line in log.read_text().splitlines()[:3]] == [
        "fsync",
        "rename",
        "fsync",
    ]


@pytest.mark.parametrize(
    "arguments", [["show", "--json"], ["check"], ["repair"], ["show", "--help"]]
)
def test_a_failed_write_to_stdout(native, tmp_path, arguments):
    with open("/dev/full", "w") as full:
        process = native.start(*arguments, package_wheel(tmp_path), stdout=full)
    assert "cannot write to stdout: No space left" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("broken", ["closed", "pipe"])
def test_broken_streams_leave_no_text_in_the_wheel(native, tmp_path, broken):
    libs = write_files(tmp_path / "libs", {"a.dll": Dll("a.dll").build() + bytes(40 << 20)})
    arguments = [package_wheel(tmp_path, Dll("m.pyd", ["a.dll"])), "--add-path", libs]
    whole = native.repair(*arguments, into="reference").wheel
    if broken == "closed":
        process = native.start(*arguments, through=["/bin/sh", "-c", 'exec "$0" "$@" <&- >&- 2>&-'])
    else:
        reader, writer = os.pipe()
        os.close(reader)
        process = native.start(*arguments, stdout=writer, stderr=subprocess.STDOUT)
        os.close(writer)
    process.communicate()
    assert process.returncode == 1
    assert read_tree(tmp_path / "wheelhouse") == {whole.name: whole.read_bytes()}
