"""The wheels of one command share the work on the DLLs that they gain."""

import re
import shutil

import pytest

from fixtures.dlls import Dll
from support.judges import read_sound_wheel, read_tree
from support.making import mixed_bytes, package_wheel, place

SIZE = 3_000_000


def build(folder):
    dlls = [
        Dll("a.dll", ["b.dll"], sections={".bulk": mixed_bytes(SIZE, 1)}),
        Dll("b.dll", sections={".bulk": mixed_bytes(SIZE, 2)}),
    ]
    tags = [f"cp{n}-cp{n}-win_amd64" for n in (310, 311, 312)]
    wheels = [package_wheel(folder, Dll("m.pyd", ["a.dll"], value=len(t)), tag=t) for t in tags]
    return wheels, ["--add-path", place(folder / "libs", *dlls)]


@pytest.mark.pipeline
@pytest.mark.parametrize("options", [[], ["--no-mangle-all"], ["--max-size", "2MB"]], ids=str)
def test_each_output_is_as_if_it_were_repaired_alone(tool, tmp_path, options):
    wheels, search = build(tmp_path)
    tool(*wheels, *search, *options, "-w", "together")
    for wheel in wheels:
        tool(wheel, *search, *options, "-w", "alone")
    assert read_tree(tmp_path / "together") == read_tree(tmp_path / "alone")
    for output in (tmp_path / "together").iterdir():
        read_sound_wheel(output)


@pytest.mark.pipeline
def test_a_wheel_that_fails_on_another_thread_stops_them_all(native, tmp_path):
    wheels, search = build(tmp_path)
    large = {"pkg/data.bin": mixed_bytes(8 * SIZE)}
    package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), tag="cp311-cp311-win_amd64", extra=large)
    limit = [shutil.which("prlimit"), f"--fsize={2 * SIZE}"]
    process = native.start(*wheels, *search, "-j", "2", through=limit)
    assert re.search(rf"{wheels[1].name}: .*cannot write", process.communicate()[1])
    assert process.returncode == 1
    assert read_tree(tmp_path / "wheelhouse") == {}


@pytest.mark.capped
@pytest.mark.parametrize("options", [[], ["--max-size", "2MB"]], ids=str)
def test_more_pythons_read_no_more_of_a_dll(native, tmp_path, options):
    wheels, search = build(tmp_path)

    def bytes_read(*targets):
        log = tmp_path / "log"
        strace = ["/usr/bin/strace", "-fyo", log, "-e", "pread64", "-s", "0"]
        process = native.start(*targets, *search, *options, "-j", "1", through=strace)
        process.communicate()
        assert process.returncode == 0
        return sum(map(int, re.findall(r"/libs/.\.dll>.* = (\d+)", log.read_text())))

    alone = bytes_read(wheels[0])
    assert alone > 2 * SIZE
    assert bytes_read(*wheels) < alone + SIZE // 2  # Each patch is planned from the headers.


def test_a_dll_that_no_wheel_can_hold_is_refused_before_writing(native, tmp_path):
    wheels, search = build(tmp_path)
    refused = native(wheels[0], *search, "--max-size", "1MB", status=1)
    assert re.search(r"no wheel below 1.0 MB can hold pkg.libs/[ab]-", refused.err)
    assert not (tmp_path / "wheelhouse").exists()
