"""A patched member keeps its deflate stream, but for the blocks that the patch affects."""

import random
import struct
import zipfile
import zlib
from unittest import mock

import pytest

from fixtures.dlls import Dll, optional_header, section_headers, without_slack
from fixtures.wheels import TAG, with_metadata, write_zip
from support.judges import parse_pe, stored_bytes
from support.making import conda_binaries, mixed_bytes, place, signed
from support.python import VALUE, computes, output_of, run_installed, uv_install

pytestmark = [pytest.mark.pipeline, pytest.mark.wine]
STRATEGIES = [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE]


def varied_bytes(generator, size):
    """Noise, which zlib stores, between code and repeats from as far back as deflate can reach."""
    code = next(path for path in conda_binaries() if path.name == "python311.dll").read_bytes()
    data = bytearray(generator.randbytes(32_000))
    while len(data) < size:
        count, start = generator.randrange(1, 60_000), generator.randrange(len(code))
        data += generator.choice(
            [generator.randbytes(count), code[start : start + count], data[-32_000:][:count]]
        )
    return bytes(data[:size])


def large_dll(name, data, sections=0, **options):
    """`data` lies before its link tables, and again behind them."""
    code = r'__asm__(".text\n.incbin \"section0\"");'
    more = {f".s{i}": b"data" for i in range(sections)}
    return Dll(name, ["b.dll"], code=code, sections={".big": data} | more, **options).build()


def wheel_of(folder, files, method=zipfile.ZIP_DEFLATED):
    members = with_metadata({"pkg/__init__.py": b""} | files, "pkg", "1.0", TAG)
    return write_zip(folder / f"pkg-1.0-{TAG}.whl", members, method)


def kept_share(before, after, name):
    """How much of the member's old stream is in the new one."""
    old, new = stored_bytes(before, name), stored_bytes(after, name)
    samples = [old[at : at + 200] for at in range(0, len(old), len(old) // 50)]
    return sum(sample in new for sample in samples) / len(samples)


class RandomCompressor:
    """zlib at any level, with blocks of any type, size and alignment."""

    def __init__(self, generator, make=zlib.compressobj):
        level, memory = generator.choice([0, 1, 4, 6, 9]), generator.choice([1, 5, 8])
        self.generator = generator
        self.inner = make(level, zlib.DEFLATED, -15, memory, generator.choice(STRATEGIES))
        self.flush = self.inner.flush

    def compress(self, data):
        stream = b""
        while data:
            count = self.generator.randrange(1, 300_000)
            mode = self.generator.choice([zlib.Z_BLOCK, zlib.Z_PARTIAL_FLUSH, zlib.Z_SYNC_FLUSH])
            stream += self.inner.compress(data[:count]) + self.inner.flush(mode)
            data = data[count:]
        return stream


def one_fixed_block(data):
    """Literals, and runs of zeros as matches (RFC 1951, 3.2.6). zlib has no such block."""
    literals = [f"{0x30 + i:08b}" if i < 144 else f"{0x100 + i:09b}" for i in range(256)]
    bits, run, at = ["110"], bytes(259), 0
    while at < len(data):
        is_run = at > 0 and data[at - 1 : at + 258] == run
        bits.append("11000101" + "00000" if is_run else literals[data[at]])
        at += 258 if is_run else 1
    text = "".join(bits) + "0000000"
    return int(text[::-1], 2).to_bytes((len(text) + 7) // 8, "little")


def with_checksum(image, value):
    result = bytearray(image)
    struct.pack_into("<I", result, optional_header(image) + 64, value)
    return bytes(result)


def test_any_zlib_stream_gives_what_a_stored_member_gives(tool, tmp_path):
    generator = random.Random(1)
    data = varied_bytes(generator, 900_000)
    plain = large_dll("a.dll", data, link_flags=["/release"])
    candidates = (large_dll("a.dll", data, count, link_flags=["/release"]) for count in range(14))
    full = next(i for i in candidates if 1024 - 40 < section_headers(i).stop <= 1024)
    images = [plain, without_slack(plain), without_slack(full), signed(plain)]
    images += [with_checksum(plain, 0), with_checksum(plain, 12345), without_slack(plain) + data]
    files = {f"pkg/a{i}.dll": images[i % len(images)] for i in range(28)}
    files["pkg/m.pyd"] = large_dll("m.pyd", data)
    with mock.patch("zlib.compressobj", side_effect=lambda *_: RandomCompressor(generator)):
        wheel = wheel_of(tmp_path / "deflated", files)
    options = ["--analyze-existing", "--add-path", place(tmp_path / "libs", Dll("b.dll", value=10))]

    stored = wheel_of(tmp_path / "stored", files, zipfile.ZIP_STORED)
    expected = tool.repair(stored, *options, into="expected").members
    repaired = tool.repair(wheel, *options, "-j", "3")
    for name, image in files.items():
        patched = repaired.members[name]
        assert (patched == expected[name], patched == image) == (True, False), name
        assert kept_share(wheel, repaired.wheel, name) > 0.6, name
        binary = parse_pe(patched)
        had_checksum = parse_pe(image).optional_header.checksum != 0
        assert binary.optional_header.checksum == had_checksum * binary.compute_checksum(), name
    assert parse_pe(repaired.members["pkg/a2.dll"]).optional_header.sizeof_headers > 1024
    alone = tool.repair(wheel, *options, "-j", "1", into="alone")
    assert alone.wheel.read_bytes() == repaired.wheel.read_bytes()
    output_of(uv_install(site := tmp_path / "site", repaired.wheel))
    assert all((site / name).read_bytes() == expected[name] for name in files)
    assert output_of(run_installed(VALUE, site)) == "11"


def test_tables_far_behind_the_start(tool, tmp_path):
    """The planner and the audit start from the scan's bookmarks."""
    code = r'__asm__(".text\n.rept 400\n.incbin \"section0\"\n.endr");'
    module = Dll("m.pyd", ["b.dll"], code=code, sections={".big": mixed_bytes(100_000)})
    wheel = wheel_of(tmp_path, {"pkg/m.pyd": without_slack(module.build())})
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", Dll("b.dll", value=10)))
    assert kept_share(wheel, repaired.wheel, "pkg/m.pyd") > 0.9
    assert computes(VALUE, repaired.wheel) == "11"


def test_a_member_of_one_huge_block_is_deflated_anew(tool, tmp_path):
    """No part of a block can be kept, and this one is too large to deflate again in memory."""

    class OneBlock:
        def compress(self, data):
            self.data = data
            return b""

        def flush(self):
            return one_fixed_block(self.data)

    wheel_files = {"pkg/m.pyd": Dll("m.pyd", ["b.dll"]).build() + bytes(17 << 20)}
    with mock.patch("zlib.compressobj", side_effect=lambda *_: OneBlock()):
        wheel = wheel_of(tmp_path, wheel_files)
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", Dll("b.dll", value=10)))
    assert kept_share(wheel, repaired.wheel, "pkg/m.pyd") < 0.5
    assert computes(VALUE, repaired.wheel) == "11"
