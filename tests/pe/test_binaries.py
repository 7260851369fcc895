"""Binaries that are sound but unusual, and signatures."""

import struct
import subprocess

import lief
import pytest

from fixtures import odd_binaries as odd
from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.dlls import Dll, without_slack
from support.judges import needs_of, parse_pe
from support.making import package_wheel, place, signed, torch_wheel
from support.python import VALUE, assert_cannot_load, computes


def save(folder, image, name="a.dll"):
    return write_files(folder, {name: image}) / name


def links(inspect, path):
    return inspect("links", path).out.splitlines()[:-3]


def importer_wheel(folder):
    return package_wheel(folder, Dll("m.pyd", ["a.dll"]))


def is_mangled(repaired, name):
    return not repaired.added[name].endswith(f"/{name}")


def signed_with(folder, image, algorithm):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    request += " -subj /O=Tests/CN=Signer -keyout key.pem -out certificate.pem"
    sign = f"osslsigncode sign -h {algorithm} -certs certificate.pem -key key.pem -in a.dll -out b"
    save(folder, image)
    for command in (request, sign):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return (folder / "b").read_bytes()


def assert_judged_as_by_lief(tool, folder, image):
    at = 0x50  # In the DOS stub, which is signed but never read.
    changed = image[:at] + bytes([image[at] ^ 1]) + image[at + 1 :]
    bad_digest = lief.PE.Signature.VERIFICATION_FLAGS.BAD_DIGEST
    for data, is_broken in ((image, False), (changed, True)):
        binary = parse_pe(data)
        assert bool(binary.verify_signature() & bad_digest) == is_broken
        checked = tool.check(torch_wheel(folder, extra={"torch/lib/a.dll": data}), status=None)
        assert ("broken-signature" in checked.problems) == is_broken
    signer = binary.signatures[0].signers[0].cert.subject.replace("\\", "")
    assert f"signed by {signer}" in checked.finding("broken-signature")["message"]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256", "sha512"])
def test_signatures_by_osslsigncode(tool, tmp_path, algorithm):
    image = signed_with(tmp_path, Dll("a.dll").build(), algorithm)
    assert_judged_as_by_lief(tool, tmp_path, image)


@pytest.mark.parametrize("name", ["Library/bin/libimalloc.dll", "vcomp140.dll"])
def test_signatures_by_intel_and_microsoft(tool, tmp_path, name):
    assert_judged_as_by_lief(tool, tmp_path, (CONDA_PREFIX / name).read_bytes())


def test_a_signature_that_cannot_be_read(tool, tmp_path):
    image = signed(Dll("a.dll").build())
    indirect_data = bytes.fromhex("060a2b060104018237020104")
    binary = parse_pe(image)
    start = binary.data_directories[4].rva + 8
    for data in (
        image[:start].ljust(len(image), b"x"),
        image.replace(indirect_data, indirect_data[:-1] + b"\5"),
    ):
        checked = tool.check(torch_wheel(tmp_path, extra={"torch/lib/a.dll": data}))
        assert "cannot be read" in checked.finding("broken-signature")["message"]


def with_symbol(symbol, **options):
    placeholder = "s" * len(symbol.encode())
    dll = Dll("a.dll", symbols={"b.dll": ["first", placeholder, "zlast"]}, **options)
    return dll.build().replace(placeholder.encode(), symbol.encode())


BEYOND_LIEF = {
    "symbol": lambda: with_symbol("größe"),
    "long symbol": lambda: with_symbol("x" * 5000),
    "delayed symbol": lambda: with_symbol("größe", delay=["b.dll", "c.dll"]),
    "many symbols": lambda: odd.many_imports_dll("a.dll", "b.dll", 65_537),
    "dll": lambda: Dll("a.dll", ["b.dll", "größe.dll"]).build(),
    "delayed dll": lambda: Dll("a.dll", delay=["b.dll", "größe.dll"]).build(),
    "short dll": lambda: odd.respelled(Dll("a.dll", ["b.dll", "c.dll"]).build(), "c.dll", "c"),
    "forwarder": lambda: Dll(
        "a.dll", exports=["f=b.g", "größe=b.größe", "x" * 5000 + "=b.h"]
    ).build(),
}


@pytest.mark.parametrize("case", BEYOND_LIEF)
def test_what_lief_leaves_out_is_no_disagreement(native, inspect, tmp_path, case):
    path = save(tmp_path, BEYOND_LIEF[case]())
    before = links(inspect, path)
    assert "LIEF disagrees" in inspect("audit", path, "b.dll", "new.dll", status=1).err
    native("replace-needed", "-change", "b.dll", "new.dll", path)
    assert links(inspect, path) == [line.replace(" b.dll ", " new.dll ") for line in before]


@pytest.mark.parametrize("kind", ["imports", "delay"])
@pytest.mark.wine
def test_an_import_without_an_extension(tool, tmp_path, kind):
    libs = place(tmp_path / "libs", Dll("foo.dll", value=10))
    save(libs, odd.respelled(Dll("a.dll", **{kind: ["foo.dll"]}).build(), "foo.dll", "foo"))
    repaired = tool.repair(importer_wheel(tmp_path), "--add-path", libs)
    assert is_mangled(repaired, "foo.dll")
    assert computes(VALUE, repaired.wheel) == "12"


def test_a_trailing_dot_means_no_extension(inspect, tmp_path):
    path = save(tmp_path, odd.respelled(Dll("a.dll", ["foo.dll"]).build(), "foo.dll", "foo."))
    assert links(inspect, path) == ["import foo value_foo"]


@pytest.mark.wine
def test_renaming_to_a_file_with_no_extension(tool, tmp_path):
    path = save(tmp_path, Dll("a.dll", ["foo.dll"]).build())
    tool("replace-needed", "-change", "foo.dll", "bare.", path)
    files = {"pkg/a.dll": path.read_bytes(), "pkg/bare": Dll("foo.dll", value=10).build()}
    assert computes(VALUE, package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=files)) == "12"


@pytest.mark.parametrize(
    ("module", "file"),
    [
        ("foo", "foo.dll"),
        ("foo.DLL", "foo.DLL"),
        ("mkl_rt.2", "mkl_rt.2.dll"),
        ("Qt5.Core", "Qt5.Core.dll"),
        ("libfoo.so", "libfoo.so"),
        ("libfoo.so.1", "libfoo.so.1"),
        ("foo.ocx", "foo.ocx"),
        ("foo.", "foo"),
    ],
)
def test_the_file_that_a_forwarder_means(native, inspect, tmp_path, module, file):
    path = save(tmp_path, Dll("a.dll", exports=[f"f={module}.g"]).build())
    assert links(inspect, path) == [f"forwarder {file} g"]
    first = file if "." in file else module
    for old, new in ((first, "other.so.2"), ("other.so.2", "other.2"), ("other.2", "other.dll")):
        native("replace-needed", "-change", old, new, path)
        assert links(inspect, path) == [f"forwarder {new} g"]


@pytest.mark.wine
def test_a_forwarder_to_a_so_file_runs(tool, tmp_path):
    forwarder = Dll("f.dll", exports=["value_a=libfoo.so.value_libfoo"]).build()
    files = {"a.dll": forwarder, "libfoo.so": Dll("libfoo.so", value=10).build()}
    libs = write_files(tmp_path / "libs", files)
    assert computes(VALUE, tool.repair(importer_wheel(tmp_path), "--add-path", libs).wheel) == "11"


@pytest.mark.parametrize("room", [bytes, without_slack], ids=["slack", "section"])
@pytest.mark.wine
def test_delay_imports_by_dlltool(tool, tmp_path, room):
    image = room(odd.gnu_delay_dll("a.dll", ["b.dll", "c.dll"]))
    assert "b.dll" not in needs_of(image)
    libs = place(tmp_path / "libs", Dll("b.dll", value=10), Dll("c.dll", value=100))
    save(libs, image)
    repaired = tool.repair(importer_wheel(tmp_path), "--add-path", libs)
    assert is_mangled(repaired, "b.dll")
    assert is_mangled(repaired, "c.dll")
    assert computes(VALUE, repaired.wheel) == "112"
    assert tool.check(repaired.wheel, "--strict").problems == []


def test_data_that_resembles_a_delay_descriptor_is_none(inspect, tmp_path):
    room = 'const __attribute__((aligned(4))) char room[33] = "' + "r" * 32 + '";'
    image = odd.gnu_delay_dll("a.dll", ["b.dll"], code=room)
    binary = parse_pe(image)
    (symbol,) = (s for s in binary.symbols if s.name.startswith("__DELAY_IMPORT_DESCRIPTOR"))
    fields = struct.unpack_from("<8I", image, binary.sections[0].offset + symbol.value)

    def delay_links(copy):
        path = save(tmp_path, image.replace(b"r" * 32, struct.pack("<8I", *copy)))
        return sum(line.startswith("delay") for line in links(inspect, path))

    assert delay_links(fields) == 2
    constants = binary.get_section(".rdata")
    zeros = constants.virtual_address + bytes(constants.content).index(bytes(8))
    for i in range(8):
        for wrong in (zeros, 0x7000_0000):
            assert delay_links([*fields[:i], wrong, *fields[i + 1 :]]) == 1, (i, wrong)


@pytest.mark.wine
def test_the_packed_stand_in_needs_its_import_under_its_own_name(tool, tmp_path):
    image = odd.packed_dll("a.dll", "b.dll")
    assert image.count(b"b.dll") == 1
    path = save(tmp_path, image)
    importer, b = Dll("m.pyd", ["a.dll"]), Dll("b.dll", value=10).build()
    wheel = package_wheel(tmp_path, importer, extra={"pkg/a.dll": image, "pkg/b.dll": b})
    assert computes(VALUE, wheel) == "12"
    tool("replace-needed", "-change", "b.dll", "c.dll", path)
    renamed = {"pkg/a.dll": path.read_bytes(), "pkg/c.dll": b}
    assert_cannot_load(VALUE, package_wheel(tmp_path, importer, extra=renamed))


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        (odd.IL_ONLY, "first"),
        (odd.IL_ONLY | odd.PREFERS_32_BITS, "first"),
        (odd.IL_ONLY | odd.REQUIRES_32_BITS, "second"),
        (odd.REQUIRES_32_BITS, "second"),
        (0, "second"),
    ],
)
def test_an_x86_assembly_is_taken_only_if_it_runs_anywhere(tool, tmp_path, flags, chosen):
    save(tmp_path / "first", odd.dotnet_dll("a.dll", flags))
    folders = [tmp_path / "first", place(tmp_path / "second", "a.dll")]
    shown = tool.show(importer_wheel(tmp_path), "--add-path", folders)
    assert shown.sources == {"a.dll": tmp_path / chosen}


@pytest.mark.parametrize("place_of_name", ["version", "second version", "pdb", "data"])
def test_only_data_mentions_a_dll(tool, tmp_path, place_of_name):
    pdb = ["/debug", r"/pdbaltpath:C:\build\b.dll.pdb"]
    images = {
        "version": lambda: odd.described_dll("a.dll", ["b.dll"], ["b.dll"]),
        "second version": lambda: odd.described_dll("a.dll", ["x", "b.dll"], ["b.dll"]),
        "pdb": Dll("a.dll", ["b.dll"], link_flags=pdb).build,
        "data": Dll(
            "a.dll", ["b.dll"], code='void* p = L"b.dll";', version="1.0.0.0", link_flags=pdb
        ).build,
    }
    libs = place(tmp_path / "libs", "b.dll")
    image = save(libs, images[place_of_name]()).read_bytes()
    assert image.count(b"b.dll") + image.count("b.dll".encode("utf-16-le")) >= 2
    repaired = tool.repair(importer_wheel(tmp_path), "--add-path", libs)
    assert is_mangled(repaired, "b.dll") == (place_of_name != "data")


@pytest.mark.parametrize("name", ["b.drv", "b.so", "b.ocx", "b.cpl"])
@pytest.mark.parametrize(("text", "counts"), [('"{}"', True), ('L"{}"', True), ('"{}x"', False)])
def test_mentions_with_other_extensions(native, tmp_path, name, text, counts):
    importer = Dll("a.dll", [name], code=f"void* p = {text.format(name.upper())};")
    libs = place(tmp_path / "libs", importer, name)
    assert is_mangled(native.repair(importer_wheel(tmp_path), "--add-path", libs), name) != counts
