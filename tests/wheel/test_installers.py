"""`check` passes only what pip, uv and PyPI take. The real uv and pip are the judges."""

import base64
import hashlib
import io
import struct
import zipfile

import pytest
from packaging.metadata import Metadata

from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.conda_wheel import NUMPY_CHECK, NUMPY_RESULT, conda_wheel
from fixtures.dlls import Dll
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wheels import TAG, make_wheel, record_hash, with_metadata, with_record, write_zip
from support.judges import assert_plain_zip, read_sound_wheel
from support.making import UNPACKED, package_wheel, place, simple_case
from support.python import MATMUL, PRODUCT, VALUE, install, output_of, run_installed, uv_install

NAME = f"pkg-1.0-{TAG}.whl"
INFO = "pkg-1.0.dist-info"
FILES = with_metadata({"pkg/__init__.py": b"text = 1\n"}, "pkg", "1.0", TAG)


def is_refused(wheel):
    """By pip or by uv."""
    if uv_install(wheel.parent / "uv", "--no-deps", wheel).returncode != 0:
        return True
    try:
        install(wheel.parent / "pip", wheel)
    except ChildProcessError:
        return True
    return False


@pytest.mark.wine
def test_outputs_install_with_uv(tool, tmp_path):
    simple, libs = simple_case(tmp_path)
    top_level = make_wheel(tmp_path, {"top.pyd": Dll("top.pyd", delay=["b.dll"]).build()}, "top")
    wheels = [tool.repair(wheel, "--add-path", libs).wheel for wheel in (simple, top_level)]
    output_of(uv_install(site := tmp_path / "site", *wheels))
    assert output_of(run_installed(f"{VALUE}; import top; print(top.value())", site)).split() == [
        "111",
        "101",
    ]
    assert tool.check(site / "pkg", "--strict").problems == []


@pytest.mark.wine
@pytest.mark.heavy
def test_torch_and_numpy_install_with_uv(native, tmp_path):
    torch = native.repair(make_torch_wheel(tmp_path / "dist"), env=make_build_machine(tmp_path))
    numpy = native.repair(conda_wheel("numpy"), *UNPACKED, env={"CONDA_PREFIX": CONDA_PREFIX})
    output_of(uv_install(site := tmp_path / "site", torch.wheel, numpy.wheel))
    assert output_of(run_installed(MATMUL, site)) == PRODUCT
    assert output_of(run_installed(NUMPY_CHECK, site)).splitlines() == NUMPY_RESULT


@pytest.mark.parametrize(
    "name",
    [
        f"pkg-1.0-{TAG} (1).whl",
        f"pkg-1.0-{TAG}(1).whl",
        f"pkg-1.0-{TAG} - Copy.whl",
        f"pkg-1.0-{TAG}.WHL",
        f"pkg-1.0-fixed-{TAG}.whl",
        f"pkg-1.0_cu118-{TAG}.whl",
        f"Copy of pkg-1.0-{TAG}.whl",
    ],
)
def test_a_file_name_that_installers_refuse(native, tmp_path, name):
    wheel = write_zip(tmp_path / name, FILES)
    assert is_refused(wheel)
    assert native.check(wheel, status=1).problems == ["bad-file-name"]
    finding = native.repair(wheel, status=1).finding("bad-file-name")
    assert (NAME in finding["hint"]) == name.startswith(f"pkg-1.0-{TAG}")


@pytest.mark.parametrize("name", [f"PKG-1.0.0-7b-{TAG}.whl", f"pkg-1.0+cu118.sm35-{TAG}.whl"])
def test_an_unusual_file_name_that_uv_takes(native, tmp_path, name):
    wheel = write_zip(tmp_path / name, FILES)
    output_of(uv_install(tmp_path / "site", wheel))
    assert native.check(wheel, "--strict").problems == []


def edited(folder, file, old, new):
    files = {name: data for name, data in FILES.items() if not name.endswith("/RECORD")}
    files[f"{INFO}/{file}"] = files[f"{INFO}/{file}"].replace(old, new, 1) if old else None
    return write_zip(
        folder / NAME, with_record({n: d for n, d in files.items() if d is not None}, INFO)
    )


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("WHEEL", None, None),
        ("METADATA", None, None),
        ("WHEEL", b"Wheel-Version: 1.0\n", b""),
        ("WHEEL", b"1.0", b"2.0"),
        ("WHEEL", b"Wheel-", b"\xef\xbb\xbfWheel-"),
        ("METADATA", b"Metadata-", b"\xef\xbb\xbfMetadata-"),
        ("METADATA", b"Name: pkg", b"Name: other"),
        ("METADATA", b"\nVersion: 1.0", b"\nVersion: 1.1"),
        ("METADATA", b"\nVersion: 1.0", b""),
        ("METADATA", b"Name:", b"Author: Andr\xe9\nName:"),
        ("METADATA", b"Name:", b"Requires-Dist: torch 2.0\nName:"),
        ("METADATA", b"Name:", b"Requires-Python: <3.9\nName:"),
    ],
)
def test_metadata_that_installers_refuse(native, tmp_path, file, old, new):
    wheel = edited(tmp_path, file, old, new)
    assert is_refused(wheel)
    assert set(native.check(wheel, status=1).subjects("bad-metadata")) == {f"{INFO}/{file}"}
    assert native.repair(wheel, status=1).problems == ["bad-metadata"]


@pytest.mark.parametrize(
    ("member", "text", "code"),
    [
        (f"{INFO}/entry_points.txt", b"[console_scripts]\ntool = pkg.cli\n", "bad-metadata"),
        (
            f"{INFO}/entry_points.txt",
            b"[console_scripts]\nt = pkg:f [x]\n[other]\nt = pkg\n",
            None,
        ),
        ("pkg-1.0.data/scripts/sub/tool.py", b"", "bad-member-name"),
    ],
)
def test_scripts(native, tmp_path, member, text, code):
    wheel = package_wheel(tmp_path, extra={member: text})
    assert is_refused(wheel) == bool(code)
    assert native.check(wheel, status=int(bool(code))).problems == [code] * bool(code)


def test_a_malformed_requires_python_is_a_warning(native, tmp_path):
    wheel = edited(tmp_path, "METADATA", b"Name:", b"Requires-Python: three\nName:")
    assert native.check(wheel).problems == ["bad-metadata"]


def test_a_tag_that_promises_another_architecture(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), tag="cp311-cp311-win32.win_amd64")
    assert native.check(wheel, status=1).subjects("wrong-architecture") == ["win32"]


@pytest.mark.parametrize(("abi", "is_paired"), [("abi3t", True), ("abi3", False)])
def test_a_free_threaded_wheel_pairs_only_with_its_own_stable_abi(native, tmp_path, abi, is_paired):
    base = package_wheel(tmp_path, name="base", tag="cp315-cp315t-win_amd64")
    wheel = package_wheel(tmp_path, requires=["base>1"], tag=f"cp315-{abi}-win_amd64")
    assert ("unmet-requirement" in native("check", wheel, base, status=None).out) == is_paired


def test_a_variant_label_is_no_tag(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    checked = native.check(wheel.rename(wheel.with_name(f"pkg-1.0-{TAG}-cu128.whl")))
    assert (checked.json["architecture"], checked.problems) == ("x64", ["bad-file-name"])


@pytest.mark.parametrize("algorithm", ["sha3_256", "blake2b", "blake2s"])
@pytest.mark.parametrize("is_true", [True, False])
def test_other_hashes_in_record(native, tmp_path, algorithm, is_true):
    data = FILES["pkg/__init__.py"]
    digest = base64.urlsafe_b64encode(hashlib.new(algorithm, data * is_true).digest()).rstrip(b"=")
    record = FILES[f"{INFO}/RECORD"].replace(
        record_hash(data).encode(), algorithm.encode() + b"=" + digest
    )
    wheel = write_zip(tmp_path / NAME, FILES | {f"{INFO}/RECORD": record})
    assert native.check(wheel, status=int(not is_true)).problems == ["false-record"] * (not is_true)


@pytest.mark.parametrize("version", ["2.1", "2.4"])
def test_a_bundled_licence_is_listed_where_metadata_allows_it(native, tmp_path, version):
    libs = write_files(place(tmp_path / "libs", "a.dll"), {"LICENSE": b"text"})
    metadata = f"Metadata-Version: {version}\nName: pkg\nVersion: 1.0\n".encode()
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra={f"{INFO}/METADATA": metadata})
    members = native.repair(wheel, "--add-path", libs).members
    listed = Metadata.from_email(members[f"{INFO}/METADATA"], validate=True).license_files or []
    assert [members[f"{INFO}/licenses/{name}"] for name in listed] == [b"text"] * (version == "2.4")


def test_metadata_as_windows_writes_it_is_good(native, tmp_path):
    files = {
        name: data.replace(b"\n", b"\r\n") for name, data in FILES.items() if "RECORD" not in name
    }
    files[f"{INFO}/METADATA"] += (
        "Requires-Dist: a (>=1,<2) ; os_name == 'x'\r\n\r\nName: André".encode()
    )
    wheel = write_zip(tmp_path / NAME, with_record(files, INFO))
    assert not is_refused(wheel)
    assert native.check(wheel, "--strict").problems == []


def test_a_wheel_renamed_to_other_tags_is_a_warning(native, tmp_path):
    assert native.check(write_zip(tmp_path / "pkg-1.0-py3-none-any.whl", FILES)).problems == [
        "bad-metadata"
    ]


@pytest.mark.parametrize(
    "name", ["pkg-1.0.data/lib/x.py", "pkg/__init__.py/x", "pkg/a?.txt", "pkg/a\n"]
)
def test_a_member_that_cannot_be_installed(native, tmp_path, name):
    assert native.check(package_wheel(tmp_path, extra={name: b""}), status=1).problems == [
        "bad-member-name"
    ]


def test_a_needless_zip64_field(native, tmp_path):
    """Python's writer takes the field out, so it is written under another number."""
    field = struct.pack("<HHQQ", 0xABCD, 16, 0, 0)
    (wheel := tmp_path / NAME).write_bytes(
        zipped(extra=field).replace(b"\xcd\xab\x10", b"\1\0\x10")
    )
    assert is_refused(wheel)
    assert native.check(wheel, status=1).problems == ["bad-zip"]
    assert not is_refused(native.repair(wheel).wheel)


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise OSError


def zipped(stream=io.BytesIO, prefix=b"", between=b"", archive_comment=b"", **fields):
    buffer = stream()
    buffer.write(prefix)
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = archive_comment
        for name, data in FILES.items():
            entry = zipfile.ZipInfo(name)
            for field, value in fields.items():
                setattr(entry, field, value)
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
            archive.start_dir += buffer.write(between)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(zipped(Pipe), id="data descriptors"),
        pytest.param(zipped(prefix=b"MZ, a self-extractor"), id="prefix"),
        pytest.param(b"prefix that offsets ignore" + zipped(), id="concatenated"),
        pytest.param(zipped() + b"trailer", id="trailer"),
        pytest.param(zipped(between=b"gap"), id="gaps"),
        pytest.param(zipped(comment=b"note"), id="member comments"),
        pytest.param(zipped().replace(b"pkg/__init__", b"pkg/__evil__", 1), id="local name"),
        pytest.param(zipped()[:14] + b"CRC!" + zipped()[18:], id="local CRC"),
    ],
)
def test_a_zip_that_readers_could_disagree_on_is_rewritten(tool, tmp_path, data):
    (wheel := tmp_path / NAME).write_bytes(data)
    with pytest.raises(AssertionError):
        assert_plain_zip(wheel)
    assert tool.check(wheel, status=1).problems == ["bad-zip"]
    repaired = tool.repair(wheel)
    assert (repaired.finding("zip-rewritten")["severity"], repaired.members) == ("note", FILES)
    assert tool.check(repaired.wheel, "--strict").problems == []
    output_of(uv_install(tmp_path / "site", repaired.wheel))


def test_extra_fields_and_a_comment_on_the_archive_are_good(native, tmp_path):
    timestamp = struct.pack("<HHBI", 0x5455, 5, 1, 0)
    (wheel := tmp_path / NAME).write_bytes(zipped(extra=timestamp, archive_comment=b"built by CI"))
    assert not is_refused(wheel)
    assert not native.repair(wheel).json["changed"]


def with_name_in(folder, name, encoding, recorded=b"content"):
    """As Explorer zips it: in the machine's code page, with no mark."""
    stored = name.encode(encoding)
    stand_in = "?" * len(stored)
    files = with_metadata({name: recorded}, "pkg", "1.0", TAG)
    del files[name]
    wheel = write_zip(folder / NAME, {stand_in: b"content"} | files)
    wheel.write_bytes(wheel.read_bytes().replace(stand_in.encode(), stored))
    return wheel


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("pkg/данные.txt", "cp866"),
        ("pkg/表.txt", "shift_jis"),
        ("pkg/é.txt", "cp437"),
        ("pkg/é.txt", "utf-8"),
    ],
)
def test_a_name_in_a_code_page_is_taken_from_record(tool, tmp_path, name, encoding):
    wheel = with_name_in(tmp_path, name, encoding)
    assert tool.check(wheel, status=1).problems == ["bad-zip"]
    assert tool.repair(wheel).members[name] == b"content"


def test_a_name_that_record_cannot_give_is_refused(tool, tmp_path):
    wheel = with_name_in(tmp_path, "pkg/данные.txt", "cp866", recorded=b"other content")
    assert "is not UTF-8" in tool.repair(wheel, status=1).err


def test_non_ascii_letter_case(tool, tmp_path):
    assert (
        "one file on Windows"
        in tool(package_wheel(tmp_path, extra={"pkg/Ж.py": b"", "pkg/ж.py": b""}), status=1).err
    )
    assert (
        tool.check(
            package_wheel(tmp_path, extra={"pkg/é.py": b"", "pkg/è.py": b""}), "--strict"
        ).problems
        == []
    )


@pytest.mark.parametrize("folder", [[], ["-w", "dist"]])
def test_in_place(tool, tmp_path, folder):
    wheel, libs = simple_case(tmp_path)
    expected = tool.repair(wheel, "--add-path", libs, into="reference").members
    assert "--in-place" in tool(wheel, "--add-path", libs, "-w", "dist", status=1).err
    assert "-w" in tool(wheel, "--add-path", libs, "-w", "out", "--in-place", status=1).err
    tool("dist/*.whl", "--add-path", libs, "--in-place", *folder)
    assert (list(wheel.parent.iterdir()), read_sound_wheel(wheel)) == ([wheel], expected)
    assert not (tmp_path / "wheelhouse").exists()

    inode = wheel.stat().st_ino
    for again in (["-w", "dist"], ["--in-place"]):
        assert "Nothing to repair in" in tool(wheel, *again).out
    assert wheel.stat().st_ino == inode
