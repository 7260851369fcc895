"""The reader and the patcher, judged by LIEF and llvm-readobj."""

import re
import shutil
import struct
import subprocess

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll, optional_header, section_headers, without_slack
from support.judges import links_of, needs_of, parse_pe
from support.making import conda_binaries, package_wheel, place
from support.python import VALUE, computes

SUFFIX = "-0123456789abcdef0123456789abcdef.dll"


def readobj(path):
    """Its lines about imports, exports, symbols, resources and debug data, less file offsets."""
    parts = ["imports", "exports", "debug-directory", "resources", "load-config"]
    command = ["llvm-readobj-19", "--symbols", *(f"--coff-{part}" for part in parts), path]
    done = subprocess.run(command, capture_output=True, check=True, text=True, errors="replace")
    assert done.stderr == ""
    return [
        line
        for line in done.stdout.splitlines()
        if not re.match(r"File:|\s*PointerToRawData", line)
    ]


def assert_only_names_changed(original, patched, new_name):
    before, after = (parse_pe(path.read_bytes()) for path in (original, patched))
    assert links_of(after) == sorted((kind, new_name(dll), s) for kind, dll, s in links_of(before))
    if before.optional_header.checksum:
        assert after.optional_header.checksum == after.compute_checksum()
    else:
        assert after.optional_header.checksum == 0
    assert not after.has_signatures

    # Within what was there, only the 4-byte pointers to names and debug data may differ.
    forwarders = sum(kind == "forwarder" for kind, _, _ in links_of(before))
    pointers = len(before.imports) + len(before.delay_imports) + len(before.debug) + forwarders
    changed = 0
    for old, new in zip(before.sections, after.sections, strict=False):
        assert (old.name, old.virtual_address) == (new.name, new.virtual_address)
        a, b = (bytes(section.content[: old.virtual_size]) for section in (old, new))
        for at in range(0, len(a), 4096):
            if (x := a[at : at + 4096]) != (y := b[at : at + 4096]):
                changed += sum(p != q for p, q in zip(x, y, strict=True))
    assert changed <= 4 * pointers + 2  # And DependentLoadFlags.

    old_lines, new_lines = readobj(original), readobj(patched)
    for old, new in zip(old_lines, new_lines, strict=True):
        if old != new and new.strip() != "DependentLoadFlags: 0x0":
            assert re.sub(r"-[0-9a-f]{32}", "", new).lower() == old.lower()


def rename_all(program, path, suffix=SUFFIX):
    def new_name(dll):
        return dll.lower().removesuffix(".dll") + suffix

    names = {dll.lower() for dll in needs_of(path.read_bytes())}
    patched = shutil.copy(path, program.folder / "patched.dll")
    changes = [word for name in sorted(names) for word in ("-change", name, new_name(name))]
    if changes:
        program("replace-needed", *changes, patched)
        assert_only_names_changed(path, patched, new_name)
    return patched


def test_the_reader_agrees_with_lief_on_every_binary_of_the_conda_prefix(inspect):
    for path in conda_binaries():
        binary = parse_pe(path.read_bytes())
        *links, exports, flags, version = inspect("links", path).out.splitlines()
        assert sorted(tuple(line.split(" ", 2)) for line in links) == links_of(binary), path
        names = [e for e in binary.get_export().entries if e.name] if binary.has_exports else []
        assert exports == f"exports {len(names)}", path
        configuration = binary.load_configuration
        assert flags == f"flags {configuration.dependent_load_flags if configuration else 0}", path
        expected = ""
        if binary.has_resources and binary.resources_manager.has_version:
            info = binary.resources_manager.version[0].file_info
            halves = (info.file_version_ms, info.file_version_ls)
            expected = ".".join(f"{half >> 16}.{half & 0xFFFF}" for half in halves)
        assert version == f"version {expected}", path


@pytest.mark.heavy
def test_the_patcher_on_every_binary_of_the_conda_prefix(native):
    for path in conda_binaries():
        print(path)
        rename_all(native, path)


def with_full_section_table(name, **options):
    """As many sections as leave no room for another header."""
    for count in range(14):
        sections = {f".s{i}": b"data" for i in range(count)}
        image = without_slack(Dll(name, sections=sections, **options).build())
        (headers,) = struct.unpack_from("<I", image, optional_header(image) + 60)
        if headers - section_headers(image).stop < 40:
            return image
    raise AssertionError("the section table never filled the headers")


@pytest.mark.parametrize("arch", ["x64", "x86", "arm64"])
@pytest.mark.parametrize("room", ["slack", "section", "headers"])
def test_slack_then_a_new_section_then_larger_headers(tool, tmp_path, arch, room):
    options = {"imports": ["b.dll"], "delay": ["c.dll"], "exports": ["f=d.value_d"], "arch": arch}
    options["link_flags"] = ["/release", "/debug:symtab", "/build-id", "/filealign:1024"]
    image = Dll("a.dll", **options).build()
    if room != "slack":
        image = (
            with_full_section_table("a.dll", **options)
            if room == "headers"
            else without_slack(image)
        )
    original = write_files(tmp_path, {"a.dll": image + b"an overlay"}) / "a.dll"
    patched = rename_all(tool, original).read_bytes()
    before, after = parse_pe(image), parse_pe(patched)
    assert len(after.sections) - len(before.sections) == (room != "slack")
    grew = after.optional_header.sizeof_headers > before.optional_header.sizeof_headers
    assert grew == (room == "headers")
    assert patched.endswith(b"an overlay")
    assert [bytes(entry.payload) for entry in after.debug] == [
        bytes(e.payload) for e in before.debug
    ]
    assert len(after.symbols) == len(before.symbols) > 0


@pytest.mark.wine
def test_a_dll_whose_headers_grew_still_runs(tool, tmp_path):
    libs = place(tmp_path / "libs", Dll("b.dll", value=10), Dll("c.dll", value=100))
    write_files(
        libs, {"a.dll": with_full_section_table("a.dll", imports=["b.dll"], delay=["c.dll"])}
    )
    repaired = tool.repair(package_wheel(tmp_path, Dll("m.pyd", ["a.dll"])), "--add-path", libs)
    assert computes(VALUE, repaired.wheel) == "112"


@pytest.mark.wine
def test_an_unstripped_mingw_dll_with_no_room(tool, tmp_path):
    libs = place(tmp_path / "libs", Dll("b.dll", value=10))
    source = (
        "int value_b(void); __declspec(dllexport) int value_a(void) { return 100 + value_b(); }"
    )
    command = [
        "x86_64-w64-mingw32-gcc-posix",
        "-g",
        "-shared",
        "-xc",
        "-",
        "-xnone",
        "b.dll",
        "-o",
        "a.dll",
    ]
    subprocess.run(command, input=source, text=True, cwd=libs, check=True)
    image = without_slack((libs / "a.dll").read_bytes())
    (libs / "a.dll").write_bytes(image)
    repaired = tool.repair(package_wheel(tmp_path, Dll("m.pyd", ["a.dll"])), "--add-path", libs)
    patched = repaired.members[repaired.added["a.dll"]]
    overlay = image[parse_pe(image).overlay_offset :]
    assert len(overlay) > 1000
    assert patched.endswith(overlay)
    original, result = libs / "a.dll", write_files(tmp_path, {"out.dll": patched}) / "out.dll"
    new_b = repaired.added["b.dll"].removeprefix("pkg.libs/")
    assert_only_names_changed(original, result, lambda dll: new_b if dll == "b.dll" else dll)
    assert computes(VALUE, repaired.wheel) == "111"


def with_every_table(padding, **options):
    """The linker puts its tables in `.rdata`, behind the padding."""
    sections = {".rdata": bytes(padding)}
    tables = {"delay": ["c.dll"], "exports": ["f=d.g"], "load_flags": 0x800}
    return Dll("a.dll", ["b.dll"], sections=sections, **tables, **options)


@pytest.mark.parametrize("name", ["b.dll", "c.dll", "d.dll"])
@pytest.mark.parametrize("padding", [1, 65_400, 1_000_000])
def test_lief_notices_a_name_that_was_not_patched(inspect, tmp_path, name, padding):
    path = place(tmp_path, with_every_table(padding)) / "a.dll"
    inspect("audit", path, name, name)
    assert "LIEF disagrees" in inspect("audit", path, name, "new.dll", status=1).err


@pytest.mark.parametrize("padding", [1, 1_000_000])
def test_lief_notices_load_flags_that_were_not_cleared(inspect, tmp_path, padding):
    path = place(tmp_path, with_every_table(padding)) / "a.dll"
    assert "DependentLoadFlags is still set" in inspect("audit", path, "", "", status=1).err


@pytest.mark.parametrize("size", [0, 8, 1 << 24])
@pytest.mark.parametrize("directory", [1, 10, 13], ids=["imports", "load config", "delay"])
def test_a_false_table_size_is_no_disagreement(native, inspect, tmp_path, directory, size):
    """Windows goes by the tables themselves."""
    image = bytearray(with_every_table(100_000).build())
    struct.pack_into("<I", image, optional_header(image) + 116 + 8 * directory, size)
    path = write_files(tmp_path, {"a.dll": image}) / "a.dll"
    native("replace-needed", "-change", "b.dll", "x.dll", "-change", "c.dll", "y.dll", path)
    assert {"x.dll", "y.dll"} <= set(inspect("links", path).out.split())


def test_needed(tool, tmp_path):
    dll = Dll(
        "msvcp140.dll",
        ["Zeta.dll", "alpha.dll"],
        delay=["Late.dll", "concrt140.dll"],
        exports=["f=g.h"],
    )
    path = place(tmp_path, dll) / dll.name
    listed = tool("needed", "-v", path)
    assert (listed.out, listed.err) == ("alpha.dll\nkernel32.dll\nLate.dll\nZeta.dll\n", "")
    assert tool("needed", "--json", path).json["needed"] == listed.out.split()


@pytest.mark.parametrize(
    ("changes", "status", "cause"),
    [
        ("other.dll x.dll", 1, "does not import other.dll"),
        ("b.dll B.DLL", 2, "changed to itself"),
        ("b.dll x.dll -change B.dll y.dll", 2, "changed twice"),
        ("b.dll x.dll -change c.dll X.dll", 2, "two names"),
        ("b.dll sub/x.dll", 2, "not a DLL's name"),
    ],
)
def test_replace_needed_refuses(tool, tmp_path, changes, status, cause):
    dll = Dll("a.dll", ["b.dll", "c.dll"])
    path = place(tmp_path, dll) / dll.name
    assert (
        cause
        in tool("replace-needed", path, "--strip", "-change", *changes.split(), status=status).err
    )
    assert path.read_bytes() == dll.build()


def test_replace_needed_clears_the_load_flags(native, inspect, tmp_path):
    (file := tmp_path / "a.dll").write_bytes(Dll("a.dll", ["b.dll"], load_flags=0x800).build())
    native("replace-needed", "-change", "b.dll", "c.dll", file)
    assert "flags 0\n" in inspect("links", file).out
