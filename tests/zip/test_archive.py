"""The zip file, RECORD and the invariants."""

import zipfile

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wheels import TAG, make_wheel, with_metadata, write_zip
from support.judges import stored_bytes
from support.making import inside, mixed_bytes, package_wheel, place, simple_case
from support.python import VALUE, computes

pytestmark = pytest.mark.pipeline
RECORD = "pkg-1.0.dist-info/RECORD"


def large_case(folder):
    """Files of several chunks, some of which do not deflate."""
    files = {f"pkg/data/{i}.bin": mixed_bytes(i * 70_001, seed=i) for i in range(20)}
    wheel = package_wheel(folder, Dll("m.pyd", ["a.dll", "b.dll"]), extra=files)
    a = Dll("a.dll", ["b.dll"]).build() + mixed_bytes(5 << 20) + wheel.read_bytes()[: 2 << 20]
    return wheel, write_files(
        folder / "libs", {"a.dll": a, "b.dll": Dll("b.dll").build().ljust(2 << 20, b"\0")}
    )


def entries_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {entry.filename: entry for entry in archive.infolist()}


def test_unchanged_members_keep_their_bytes_times_and_modes(tool, tmp_path):
    wheel, libs = large_case(tmp_path)
    output = tool.repair(wheel, "--add-path", libs, env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}).wheel
    before, after = entries_of(wheel), entries_of(output)
    for name in ("pkg/data/1.bin", "pkg/data/19.bin", "pkg-1.0.dist-info/METADATA"):
        assert stored_bytes(output, name) == stored_bytes(wheel, name)
        assert after[name].date_time == before[name].date_time
        assert after[name].external_attr == before[name].external_attr


def test_dist_info_comes_last(tool, tmp_path):
    files = with_metadata(inside("pkg", Dll("m.pyd", ["a.dll"])), "pkg", "1.0", TAG)
    wheel = write_zip(tmp_path / f"pkg-1.0-{TAG}.whl", dict(reversed(files.items())))
    names = list(tool.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll")).members)
    assert names == sorted(names, key=lambda name: ".dist-info/" in name)
    assert names[-1] == RECORD


def test_the_same_input_gives_the_same_bytes(tool, tmp_path):
    outputs = set()
    for folder, jobs, zone in [("a", "1", "UTC"), ("bé b", "2", "JST-9"), ("c/c", "7", "PST8PDT")]:
        wheel, libs = large_case(tmp_path / folder)
        repaired = tool.repair(wheel, "--add-path", libs, "-j", jobs, env={"TZ": zone})
        outputs.add(repaired.wheel.read_bytes())
    assert len(outputs) == 1


def test_compression_levels(tool, tmp_path):
    libs = place(tmp_path / "libs")
    write_files(libs, {"a.dll": Dll("a.dll").build() + tool.path.read_bytes()[: 3 << 19]})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    sizes = [
        tool.repair(wheel, "--add-path", libs, "--compression-level", level).wheel.stat().st_size
        for level in ("0", "1", "6", "12")
    ]
    assert sizes[0] > sizes[1] > sizes[2] > sizes[3]


@pytest.mark.parametrize("tag", [TAG, "py3-none-any", "cp311-cp311-manylinux2014_x86_64"])
def test_a_wheel_that_needs_nothing_is_copied(tool, tmp_path, tag):
    wheel = package_wheel(tmp_path, tag=tag)
    repaired = tool.repair(wheel)
    assert not repaired.json["changed"]
    assert repaired.wheel.read_bytes() == wheel.read_bytes()


@pytest.mark.wine
def test_a_wheel_zipped_by_hand(tool, tmp_path):
    files = with_metadata({"pkg/__init__.py": b"old", "pkg/gone.py": b""}, "pkg", "1.0", TAG)
    del files["pkg/gone.py"]
    files |= {"pkg/": b"", "pkg/empty/": b"", "pkg/__init__.py": b"new = 1\n"}
    files["pkg\\m.pyd"] = Dll("m.pyd", ["a.dll"]).build()
    wheel = write_zip(tmp_path / f"pkg-1.0-{TAG}.whl", files, zipfile.ZIP_STORED)
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll"))
    assert "pkg/m.pyd" in repaired.members
    assert repaired.finding("record-rewritten")["severity"] == "note"
    assert computes(VALUE, repaired.wheel) == "2"


@pytest.mark.parametrize("record", [None, b"", b"pkg/a.py,sha256=AAAA,1\n", b"\xff\xfe\x00,,"])
def test_a_false_record_alone_is_rewritten(tool, tmp_path, record):
    files = with_metadata({"pkg/a.py": b"a"}, "pkg", "1.0", TAG) | {RECORD: record}
    wheel = write_zip(
        tmp_path / f"pkg-1.0-{TAG}.whl", {n: d for n, d in files.items() if d is not None}
    )
    assert tool.repair(wheel).json["changed"]


def test_empty_members_and_awkward_names(tool, tmp_path):
    files = {
        "pkg/empty.txt": b"",
        "pkg/a,b 'c'.txt": b"1",
        "pkg/données/数据.txt": b"2",
        'pkg/"q".txt': b"3",
    }
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=files)
    libs = place(tmp_path / "libs", "a.dll")
    members = tool.repair(
        wheel, "--add-path", libs, "--force"
    ).members  # Windows forbids the quote.
    assert files.items() <= members.items()


@pytest.mark.parametrize(
    ("epoch", "time", "problems"),
    [
        ("1700000000", (2023, 11, 14, 22, 13, 20), []),
        ("0", (1980, 1, 1, 0, 0, 0), ["source-date-clamped"]),
        ("9999999999", (2107, 12, 31, 23, 59, 58), ["source-date-clamped"]),
    ],
)
def test_source_date_epoch(tool, tmp_path, epoch, time, problems):
    wheel, libs = simple_case(tmp_path)
    repaired = tool.repair(
        wheel, "--add-path", libs, env={"SOURCE_DATE_EPOCH": epoch, "TZ": "JST-9"}
    )
    assert {entry.date_time for entry in entries_of(repaired.wheel).values()} == {time}
    assert repaired.problems == problems


def test_signatures_of_record_are_dropped(tool, tmp_path):
    signatures = {f"{RECORD}.jws": b"{}", f"{RECORD}.p7s": b"0"}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=signatures)
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll"))
    assert repaired.subjects("record-signature-dropped") == list(signatures)
    assert not signatures.keys() & repaired.members.keys()


def test_dist_info_is_found_whatever_its_spelling(tool, tmp_path):
    wheel = make_wheel(
        tmp_path, {"my_pkg/__init__.py": b""} | inside("my_pkg", Dll("m.pyd", ["a.dll"])), "My_Pkg"
    )
    wheel = wheel.rename(tmp_path / f"my_pkg-1.0-1build-{TAG}.whl")
    members = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll")).members
    assert {name.split("/")[0] for name in members} == {
        "my_pkg",
        "my_pkg.libs",
        "My_Pkg-1.0.dist-info",
    }


def test_an_earlier_output_is_replaced(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    write_files(tmp_path / "wheelhouse", {wheel.name: b"from an earlier build"})
    assert len(tool.repair(wheel, "--add-path", libs).added) == 2
