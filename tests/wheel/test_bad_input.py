"""Exit code 1, a message that names the cause, and no output."""

import struct
import warnings
import zipfile

import pytest

from fixtures.dlls import Dll, optional_header
from fixtures.wheels import TAG, with_metadata, write_zip
from support.making import mixed_bytes, package_wheel, place, simple_case, torch_wheel

NAME = f"pkg-1.0-{TAG}.whl"


def assert_refused(tool, wheel, *words, arguments=(), env=None):
    message = tool.repair(wheel, *arguments, env=env, status=1).err
    for word in (wheel.name, *words):
        assert word in message


@pytest.mark.parametrize("kept", [0, 0.5, 0.99])
def test_a_truncated_zip(tool, tmp_path, kept):
    wheel, _ = simple_case(tmp_path)
    wheel.write_bytes(wheel.read_bytes()[: int(wheel.stat().st_size * kept)])
    assert_refused(tool, wheel, "truncated")


@pytest.mark.pipeline
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_damaged_member(tool, tmp_path, method):
    files = with_metadata({"pkg/data.bin": mixed_bytes(200_000)}, "pkg", "1.0", TAG)
    wheel = write_zip(tmp_path / NAME, files, method)
    data = bytearray(wheel.read_bytes())
    data[50_000] ^= 0x10
    wheel.write_bytes(data)
    assert_refused(tool, wheel, "pkg/data.bin")


def test_a_wrong_crc(tool, tmp_path):
    wheel = package_wheel(tmp_path, extra={"pkg/a.txt": b"text"})
    crc = struct.pack("<I", zipfile.crc32(b"text"))
    wheel.write_bytes(wheel.read_bytes().replace(crc, b"1234"))
    assert_refused(tool, wheel, "pkg/a.txt", "CRC mismatch")


@pytest.mark.parametrize(
    "name", ["../evil.py", "pkg/../../evil.py", "/evil.py", "C:/evil.py", "..\\evil.py", "../up/"]
)
def test_a_path_that_leaves_the_wheel(tool, tmp_path, name):
    assert_refused(tool, package_wheel(tmp_path, extra={name: b""}), name, "leaves the wheel")


@pytest.mark.parametrize("twin", ["pkg/a.py", "PKG/A.py", "pkg\\a.py"])
def test_duplicate_members(tool, tmp_path, twin):
    wheel = package_wheel(tmp_path, extra={"pkg/a.py": b"1"})
    with zipfile.ZipFile(wheel, "a") as archive, warnings.catch_warnings(action="ignore"):
        archive.writestr(twin, b"2")
    assert_refused(tool, wheel, "duplicate", "pkg/a.py")


def test_no_dist_info(tool, tmp_path):
    files = {f"outer/{name}": data for name, data in with_metadata({}, "pkg", "1.0", TAG).items()}
    assert_refused(tool, write_zip(tmp_path / NAME, files), "no .dist-info")


def test_two_dist_infos(tool, tmp_path):
    wheel = package_wheel(tmp_path, extra={"other-2.dist-info/METADATA": b""})
    assert_refused(tool, wheel, "other-2.dist-info")


def test_a_method_that_is_not_deflate(tool, tmp_path):
    wheel = write_zip(tmp_path / NAME, with_metadata({}, "pkg", "1.0", TAG), zipfile.ZIP_LZMA)
    assert_refused(tool, wheel, "METADATA", "compression method")


def with_wild_import_table(image):
    result = bytearray(image)
    struct.pack_into("<I", result, optional_header(image) + 120, 0x7FFF0000)
    return bytes(result)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda image: b"", "no MZ header"),
        (lambda image: image[:200], "truncated"),
        (lambda image: image[:-100], "truncated"),
        (lambda image: image.replace(b"PE\0\0", b"NE\0\0"), "no PE signature"),
        (with_wild_import_table, "malformed"),
    ],
)
def test_a_damaged_dll(tool, tmp_path, damage, cause):
    wheel = torch_wheel(
        tmp_path, extra={"torch/lib/a.dll": damage(Dll("a.dll", ["kernel32.dll"]).build())}
    )
    assert_refused(tool, wheel, "torch/lib/a.dll", cause)
    assert tool.check(wheel, status=1).problems == ["malformed-binary"]
    assert "torch/lib/a.dll" in tool("show", wheel, status=1).err


def test_a_damaged_dll_that_nothing_imports_is_a_warning(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/a.dll": Dll("a.dll").build()[:-100]})
    assert tool.repair(wheel).finding("malformed-binary")["severity"] == "warning"


def test_a_damaged_dll_on_this_machine(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    (libs / "b.dll").write_bytes((libs / "b.dll").read_bytes()[:-100])
    assert_refused(tool, wheel, "b.dll: truncated", arguments=["--add-path", libs])


def test_a_root_of_the_wrong_architecture(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", arch="x86"))
    assert_refused(tool, wheel, "pkg/m.pyd", "it is x86, and the wheel is x64")


def test_an_output_that_would_overwrite_the_input(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    before = wheel.read_bytes()
    (tmp_path / "link").symlink_to("dist")
    for folder in ("dist", "libs/../dist/", "link"):
        assert "overwrite the input" in tool(wheel, "--add-path", libs, "-w", folder, status=1).err
    assert wheel.read_bytes() == before


def test_two_wheels_of_one_name(tool, tmp_path):
    first, second = (package_wheel(tmp_path / folder) for folder in "ab")
    assert "would be written to one file" in tool(first, second, status=1).err


def test_a_file_that_is_no_wheel(tool, tmp_path):
    assert_refused(
        tool, package_wheel(tmp_path).rename(tmp_path / "pkg.zip"), "not a wheel's file name"
    )


def test_source_date_epoch_that_is_no_number(tool, tmp_path):
    assert_refused(
        tool, package_wheel(tmp_path), "SOURCE_DATE_EPOCH", env={"SOURCE_DATE_EPOCH": "1.5"}
    )


def test_a_lib_dir_that_is_not_there(tool, tmp_path):
    assert_refused(tool, package_wheel(tmp_path), "no/such", arguments=["--lib-dir", "no/such"])


def test_an_init_file_in_utf_16(tool, tmp_path):
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["a.dll"]), extra={"pkg/__init__.py": "x = 1".encode("utf-16")}
    )
    libs = place(tmp_path / "libs", "a.dll")
    assert_refused(tool, wheel, "pkg/__init__.py", "UTF-16", arguments=["--add-path", libs])
    assert "UTF-16" in tool("show", wheel, "--add-path", libs, status=1).err
