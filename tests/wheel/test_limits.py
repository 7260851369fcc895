"""Past a limit, it refuses within a cap on memory and processor time."""

import shutil
import struct
import zipfile
import zlib

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll, optional_header, section_headers
from fixtures.large_graphs import SHAPES, delaying_packages
from fixtures.wheels import TAG, with_metadata, write_zip
from support.making import package_wheel, simple_case, torch_wheel
from support.python import unpack

pytestmark = pytest.mark.capped


def capped(program, *arguments, megabytes=128):
    caps = [shutil.which("prlimit"), f"--data={megabytes << 20}", "--cpu=30"]
    process = program.start(*arguments, "-j", "2", through=caps)
    errors = process.communicate()[1]
    return process.returncode, errors


def assert_refused(program, wheel, *words):
    status, errors = capped(program, wheel)
    assert status == 1
    assert all(word in errors for word in words), errors
    assert not list(program.folder.glob("wheelhouse/*"))


def declaring(folder, data, size):
    """A wheel whose directory says that pkg/data.bin has this size."""
    wheel = package_wheel(folder)
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("pkg/data.bin", data)
        archive.getinfo("pkg/data.bin").file_size = size
        archive.getinfo("pkg/data.bin").CRC = zlib.crc32(data[:size])
    return wheel


def test_a_member_that_inflates_beyond_its_declared_size(native, tmp_path):
    assert_refused(
        native,
        declaring(tmp_path, bytes(300 << 20), 1000),
        "pkg/data.bin",
        "beyond its declared size",
    )


def test_an_empty_member_that_is_not(native, tmp_path):
    assert_refused(
        native, declaring(tmp_path, bytes(1 << 20), 0), "pkg/data.bin", "beyond its declared size"
    )


def test_a_member_that_inflates_to_less(native, tmp_path):
    assert_refused(native, declaring(tmp_path, b"short", 100 << 30), "pkg/data.bin")


def test_the_unpacked_size(native, tmp_path):
    assert_refused(native, declaring(tmp_path, b"short", 129 << 30), "limit of 128 GiB")


def test_the_number_of_members(native, tmp_path):
    count = 1_000_001
    local = struct.pack("<IH20xHH", 0x04034B50, 20, 6, 0) + b"000000"
    entry = struct.pack("<IHH20xH16x", 0x02014B50, 20, 20, 6)
    directory = b"".join(entry + b"%06x" % i for i in range(count))
    end64 = struct.pack(
        "<IQHH8x4Q", 0x06064B50, 44, 45, 45, count, count, len(directory), len(local)
    )
    locator = struct.pack("<I4xQI", 0x07064B50, len(local) + len(directory), 1)
    end = struct.pack("<I4x", 0x06054B50) + b"\xff" * 12 + bytes(2)
    name = f"pkg-1.0-{TAG}.whl"
    write_files(tmp_path, {name: local + directory + end64 + locator + end})
    assert_refused(native, tmp_path / name, "limit of 1000000")


def test_the_length_of_a_members_name(native, tmp_path):
    assert_refused(
        native, package_wheel(tmp_path, extra={"pkg/" + "n" * 5000: b""}), "limit of 4096 bytes"
    )


def test_the_size_of_a_text_file(native, tmp_path):
    wheel = package_wheel(tmp_path, extra={"pkg/huge.py": b"#" * (129 << 20)})
    assert_refused(native, wheel, "pkg/huge.py", "limit of 128 MiB")


def with_imports(dlls, symbols, dll_name=b"b.dll", symbol_name=b"f"):
    """A DLL with this many import descriptors, which share one list of symbols."""
    names = (dll_name + b"\0").ljust(512, b"\0") + b"\0\0" + symbol_name + b"\0"
    size = len(names) + 8 * (symbols + 1) + 20 * (dlls + 1)
    image = bytearray(Dll("a.dll", sections={".tables": bytes(size)}).build())
    (header,) = (at for at in section_headers(image) if image[at:].startswith(b".tables"))
    address, offset = struct.unpack_from("<I4xI", image, header + 12)
    thunks = struct.pack("<Q", address + 512) * symbols + bytes(8)
    descriptor = struct.pack("<I8xII", address + len(names), address, address + len(names))
    tables = names + thunks + descriptor * dlls
    image[offset : offset + len(tables)] = tables
    struct.pack_into("<II", image, optional_header(image) + 120, address + len(names + thunks), 20)
    return bytes(image)


def with_sections(count):
    image = bytearray(Dll("a.dll").build())
    struct.pack_into("<H", image, optional_header(image) - 18, count)
    return bytes(image)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: with_sections(1025), "limit of 1024"),
        (lambda: with_imports(4097, 1), "limit of 4096 DLLs"),
        (lambda: with_imports(4000, 4000), "limit of 1000000 symbols"),
        (lambda: with_imports(1, 1, dll_name=b"n" * 300), "limit of 255 bytes"),
        (lambda: with_imports(1, 1, symbol_name=b"n" * 70_000), "limit of 65535 bytes"),
        (lambda: with_imports(100, 100, symbol_name=b"n" * 60_000), "limit of 64 MiB"),
    ],
)
def test_the_limits_of_a_binary(native, tmp_path, make, limit):
    assert_refused(
        native, torch_wheel(tmp_path, extra={"torch/lib/a.dll": make()}), "torch/lib/a.dll", limit
    )


def test_dlls_larger_than_the_memory_cap_are_streamed(native, tmp_path):
    large = bytes(200 << 20)
    wheel = torch_wheel(
        tmp_path, extra={"torch/lib/a.dll": Dll("a.dll", ["b.dll"]).build() + large}
    )
    libs = write_files(tmp_path / "libs", {"b.dll": Dll("b.dll").build() + large})
    assert capped(native, wheel, "--add-path", libs, "-q") == (0, "")
    with zipfile.ZipFile(tmp_path / "wheelhouse" / wheel.name) as archive:
        assert archive.read("torch/lib/b.dll") == (libs / "b.dll").read_bytes()


@pytest.mark.parametrize(
    ("file", "row"),
    [
        ("pkg-1.0.dist-info/RECORD", b"a\n"),
        ("pkg-1.0.dist-info/RECORD", b","),
        ("pkg-1.0.dist-info/METADATA", b"a\n"),
        ("pkg-1.0.dist-info/METADATA", b"Requires-Dist:a\n"),
        ("pkg-1.0.dist-info/WHEEL", b"Tag:a-b-c\n"),
        ("torch/version.py", b"a\n"),
    ],
)
def test_twelve_mebibytes_of_short_rows(native, tmp_path, file, row):
    files = with_metadata({"pkg/__init__.py": b""}, "pkg", "1.0", TAG)
    files[file] = files.get(file, b"") + row * ((12 << 20) // len(row))
    wheel = write_zip(tmp_path / f"pkg-1.0-{TAG}.whl", files)
    assert capped(native, wheel, "-q")[0] == 0
    assert capped(native, unpack(tmp_path / "site", wheel) / "pkg", "-q") == (0, "")


@pytest.mark.parametrize("shape", SHAPES)
def test_reports_grow_with_the_graph_and_not_its_square(native, tmp_path, shape):
    def sizes(count):
        folder = tmp_path / f"{count:04}"
        arguments = [SHAPES[shape](folder, count), "--add-path", folder / "libs"]
        commands = [["show"], ["show", "--json"], ["why", "d00000", "--analyze-existing", "--json"]]
        return [len(native(*command, *arguments).out) for command in commands]

    for small, large in zip(sizes(500), sizes(2000), strict=True):
        assert large < 4.4 * small


@pytest.mark.parametrize("spare_mebibytes", range(0, 25, 2))
def test_threads_under_a_cap_on_address_space(native, tmp_path, spare_mebibytes):
    def start(mebibytes, *arguments):
        return native.start(
            *arguments, through=[shutil.which("prlimit"), f"--as={mebibytes << 20}"]
        )

    wheel, libs = simple_case(tmp_path)
    # With less, the C++ runtime has no room even for an exception.
    least = next(size for size in range(20, 99) if start(size, "--version").communicate()[0])
    process = start(least + spare_mebibytes, wheel, "--add-path", libs, "-j4")
    errors = process.communicate()[1]
    assert process.returncode == 0 or (process.returncode == 1 and "memory" in errors), errors


def test_a_snippet_names_only_what_its_package_needs(native, tmp_path):
    def size(count):
        wheel = delaying_packages(tmp_path / str(count), count)
        done = native.repair(wheel, "--add-path", wheel.parent / "libs")
        return sum(len(data) for name, data in done.members.items() if name.endswith(".py"))

    assert size(200) < 11 * size(20)
