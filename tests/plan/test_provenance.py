"""The SBOM and the licence texts."""

import hashlib
import json

import pytest

from fixtures.cache import CONDA_BIN, CONDA_PREFIX, ROOT, write_files
from fixtures.dlls import Dll
from fixtures.torch_wheel import make_toolkit
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place, simple_case
from support.python import VALUE, computes

INFO = "pkg-1.0.dist-info"
SBOM = f"{INFO}/sboms/wheelrepair.cdx.json"


def components(repaired):
    return {entry["name"]: entry for entry in json.loads(repaired.members[SBOM])["components"]}


def properties(entry):
    return {p["name"].removeprefix("wheelrepair:"): p["value"] for p in entry["properties"]}


def test_conda_names_the_package_and_its_licence(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols={"zlib.dll": ["crc32"]}))
    repaired = tool.repair(wheel, "--conda-prefix", CONDA_PREFIX)
    (record,) = (
        json.loads(path.read_text()) for path in CONDA_PREFIX.glob("conda-meta/libzlib-*.json")
    )
    zlib = components(repaired)["zlib.dll"]
    assert zlib["purl"] == f"pkg:conda/libzlib@{record['version']}"
    assert zlib["version"].startswith(record["version"])
    assert zlib["licenses"] == [{"expression": "Zlib"}]
    assert (
        zlib["hashes"][0]["content"]
        == hashlib.sha256((CONDA_BIN / "zlib.dll").read_bytes()).hexdigest()
    )
    assert properties(zlib)["path"] == repaired.added["zlib.dll"]
    assert b"Mark Adler" in repaired.members[f"{INFO}/licenses/bundled/libzlib/LICENSE"]


def test_the_catalog_names_the_rest_and_gaps_are_reported(tool, tmp_path):
    toolkit = make_toolkit(tmp_path / "secret-folder", "11.8", ["bin/cudart64_110.dll"])
    libs = place(
        tmp_path / "secret-folder/libs", Dll("a.dll", ["b.dll"], version="1.2.3.4"), "b.dll"
    )
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["cudart64_110.dll", "a.dll"]))
    repaired = tool.repair(wheel, "--cuda-root", toolkit, "--add-path", libs)
    found = components(repaired)
    assert properties(found["cudart64_110.dll"])["package"] == "CUDA"
    assert (
        repaired.members[f"{INFO}/licenses/bundled/cuda/EULA.txt"]
        == (toolkit / "EULA.txt").read_bytes()
    )
    assert repaired.finding("license-not-found")["message"].endswith("for a.dll, b.dll")

    patched = repaired.members[repaired.added["a.dll"]]
    assert found["a.dll"]["version"] == "1.2.3.4"
    assert (
        found["a.dll"]["hashes"][0]["content"]
        == hashlib.sha256((libs / "a.dll").read_bytes()).hexdigest()
    )
    assert properties(found["a.dll"])["sha256-in-wheel"] == hashlib.sha256(patched).hexdigest()
    assert not any(b"secret-folder" in data for data in repaired.members.values())


TERMS = b"Copyright 2009-2026 Acme. Redistribution is permitted, with NO WARRANTY.\n"
FLEXNET = b"SERVER build01 0050569a12bc\nFEATURE acme acmed 1.0 permanent 4 SIGN=5F3A91C277D0\n"


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("license.dat", b"secret"),
        ("LICENSE.LIC", TERMS + b"secret"),
        ("a.license.key", b"secret"),
        ("license.xml", b"<owner>secret</owner>"),
        ("license.txt", TERMS + FLEXNET),
        ("a.LICENSE", FLEXNET.decode().encode("utf-16")),
        ("a_license.txt", b"7F3A-91C2-77D0-5E1B\r\n"),
        ("license-a.txt", TERMS + b"License key: secret\n"),
        ("eula.txt", bytes(range(1, 200))),
    ],
)
def test_a_licence_key_stays_on_the_machine(native, tmp_path, name, key):
    wheel, libs = simple_case(tmp_path)
    write_files(libs, {name: key})
    assert native.repair(wheel, "--add-path", libs).finding("license-not-found")
    write_files(libs, {"LICENSE": TERMS})
    members = native.repair(wheel, "--add-path", libs).members
    assert {text for member, text in members.items() if "/licenses/" in member} == {TERMS}


def test_a_key_in_condas_cache_or_in_a_toolkit_stays_too(native, tmp_path):
    write_files(tmp_path / "cache/info/licenses", {"license.dat": FLEXNET, "NOTICE.MIT": TERMS})
    record = {"name": "a", "files": ["Library/bin/a.dll"], "extracted_package_dir": "cache"}
    prefix = write_files(tmp_path / "env", {"conda-meta/a-1-0.json": json.dumps(record).encode()})
    place(prefix / "Library/bin", "a.dll")
    toolkit = make_toolkit(tmp_path / "cuda", "11.8", ["bin/cudart64_110.dll"])
    write_files(toolkit, {"EULA.txt": FLEXNET, "LICENSE": TERMS})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll", "cudart64_110.dll"]))
    options = ["--conda-prefix", prefix, "--cuda-root", toolkit]
    texts = [member for member in native.repair(wheel, *options).members if "/licenses/" in member]
    assert texts == [f"{INFO}/licenses/bundled/{text}" for text in ("a/NOTICE.MIT", "cuda/LICENSE")]
    for command in ("repair", "show"):
        said = native(command, "-v", wheel, *options).out
        assert f"{toolkit}/LICENSE as licenses/bundled/cuda/LICENSE" in said
        assert "NOTICE.MIT as licenses/bundled/a/NOTICE.MIT" in said


def test_a_wheel_that_gains_no_dll_gets_no_sbom(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=inside("pkg/lib", Dll("a.dll")))
    repaired = tool.repair(wheel)
    assert repaired.json["changed"]
    assert SBOM not in repaired.members


@pytest.mark.wine
def test_what_format_1_stored_still_opens(tool, tmp_path):
    """tests/stored holds a snippet and an SBOM as a release wrote them. Never edit them."""
    stored = ROOT / "tests/stored/format-1"
    old_sbom = (stored / "wheelrepair.cdx.json").read_bytes()
    old = json.loads(old_sbom)["components"]
    names = {entry["name"]: entry["bom-ref"].removeprefix("pkg.libs/") for entry in old}
    a = Dll(names["a.dll"], delay=[names["b.dll"]], value=10)
    extra = {"pkg/__init__.py": (stored / "init.txt").read_bytes(), SBOM: old_sbom}
    extra |= inside("pkg.libs", a, Dll(names["b.dll"], value=100))
    wheel = package_wheel(tmp_path, Dll("m.pyd", [a.name]), extra=extra)
    assert tool.check(wheel, "--strict").problems == []
    assert not tool.repair(wheel).json["changed"]

    grown = tool.repair(
        wheel, "--include", "c.dll", "--add-path", place(tmp_path / "libs", "c.dll")
    )
    found = components(grown)
    assert found.pop("c.dll")
    assert list(found.values()) == old
    assert computes(VALUE, grown.wheel) == "111"


def test_a_licence_file_that_is_a_dangling_link(tool, tmp_path):
    licenses = write_files(tmp_path / "cache/info/licenses", {})
    (licenses / "LICENSE").symlink_to("nowhere")
    record = {
        "name": "a",
        "version": "1",
        "files": ["Library/bin/a.dll"],
        "extracted_package_dir": "cache",
    }
    prefix = write_files(tmp_path / "env", {"conda-meta/a-1-0.json": json.dumps(record).encode()})
    place(prefix / "Library/bin", "a.dll")
    repaired = tool.repair(
        package_wheel(tmp_path, Dll("m.pyd", ["a.dll"])), "--conda-prefix", prefix
    )
    assert repaired.finding("license-not-found")["severity"] == "note"


@pytest.mark.parametrize("text", [b"{", b"[]", b'{"components": [1]}', b'{"components": {"a": 1}}'])
def test_a_damaged_sbom_is_named_in_our_words(native, tmp_path, text):
    wheel, libs = simple_case(tmp_path)
    members = native.repair(wheel, "--add-path", libs).members
    (sbom,) = (name for name in members if "/sboms/" in name)
    files = {name: data for name, data in members.items() if ".dist-info" not in name}
    damaged = make_wheel(tmp_path / "damaged", files | {sbom: text})
    place(libs, "c.dll")
    done = native(damaged, "--add-path", libs, "--include", "c.dll", "-w", "again", status=1)
    assert "json.exception" not in done.out + done.err
    assert "wheelrepair.cdx.json is damaged" in done.err
