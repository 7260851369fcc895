"""Archives past the 32-bit and 16-bit fields of the zip format."""

import csv
import hashlib
import io
import os
import subprocess
import zipfile
from base64 import urlsafe_b64decode

import pytest

from support.making import simple_case

pytestmark = pytest.mark.slow
OVER_4_GIB = (4 << 30) + (8 << 20)


def round_trip(program, wheel, *arguments):
    """The output's entries, once unzip and zipfile have read all of it."""
    program(wheel, *arguments)
    output = program.folder / "wheelhouse" / wheel.name
    subprocess.run(["unzip", "-tqq", output], check=True)
    with zipfile.ZipFile(output) as archive:
        rows = list(csv.reader(io.StringIO(archive.read("pkg-1.0.dist-info/RECORD").decode())))
        assert [row[0] for row in rows] == archive.namelist()
        for name, digest, size in rows[:-1]:
            with archive.open(name) as member:
                expected = urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
                assert hashlib.file_digest(member, "sha256").digest() == expected
            assert archive.getinfo(name).file_size == int(size)
        entries = {entry.filename: entry for entry in archive.infolist()}
    assert program.check(output).problems == []
    return entries


@pytest.mark.parametrize(
    "method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED], ids=["member", "archive"]
)
def test_over_4_gib(tool, tmp_path, method):
    wheel, libs = simple_case(tmp_path)
    with (
        zipfile.ZipFile(wheel, "a", method, compresslevel=1) as archive,
        archive.open("pkg/large.bin", "w", force_zip64=True) as member,
    ):
        for _ in range(OVER_4_GIB >> 20):
            member.write(bytes(1 << 20))
    entries = round_trip(tool, wheel, "--add-path", libs, "--no-mangle-all")
    assert entries["pkg/large.bin"].file_size == OVER_4_GIB
    assert (entries["pkg.libs/a.dll"].header_offset > 4 << 30) == (method == zipfile.ZIP_STORED)


@pytest.mark.parametrize("level", ["0", "2"])
def test_an_added_dll_over_4_gib(tool, tmp_path, level):
    wheel, libs = simple_case(tmp_path)
    os.truncate(libs / "b.dll", OVER_4_GIB)
    entries = round_trip(
        tool, wheel, "--add-path", libs, "--no-mangle-all", "--compression-level", level
    )
    assert entries["pkg.libs/b.dll"].file_size == OVER_4_GIB


def test_over_65535_members(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED) as archive:
        for i in range(70_000):
            archive.writestr(f"pkg/data/{i}.txt", str(i))
    assert len(round_trip(tool, wheel, "--add-path", libs)) > 70_000


def test_a_wheel_that_github_would_refuse_is_named(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    arguments = ["--json", wheel, "--add-path", libs, "--no-mangle-all", "--compression-level", "0"]
    os.truncate(libs / "b.dll", (2 << 30) - (1 << 20))
    assert native(*arguments).problems == []
    os.truncate(libs / "a.dll", 1 << 20)
    assert native(*arguments).problems == ["too-large"]
    assert native(*arguments, "--max-size", "2GiB").problems == []
    assert len(list((tmp_path / "wheelhouse").iterdir())) == 2
