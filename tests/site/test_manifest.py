"""`WHEELREPAIR` says where each added file came from, and a later repair goes by it."""

import hashlib
import json

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.odd_binaries import program
from fixtures.wheels import make_wheel
from support.judges import assert_true_record, read_tree
from support.making import inside, package_wheel, place, simple_case
from support.python import VALUE, output_of, run_installed, unpack

MANIFEST = "pkg-1.0.dist-info/WHEELREPAIR"


def origins_in(manifest):
    lines = manifest.decode().splitlines()
    assert lines[0] == "Format: 2"
    files = [json.loads(line[6:]) for line in lines if line.startswith("File: ")]
    return {file.pop("path"): file for file in files}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def dlls_in(folder):
    return sorted(path.name.split("-")[0].removesuffix(".dll") for path in folder.rglob("*.dll"))


def test_it_lists_each_added_file_and_no_path_of_this_machine(native, tmp_path):
    libs = place(tmp_path / "libs", Dll("a.dll", ["b.dll"]), "b.dll")
    write_files(libs, {"a.pdb": b"symbols"})
    extra = {"pkg/bin/t.exe": program("t.exe", ["b.dll"])}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=extra)
    done = native.repair(wheel, "--add-path", libs, "--include-symbols", "--analyze-existing-exes")
    origins = origins_in(done.members[MANIFEST])
    a, b = done.added["a.dll"], done.added["b.dll"]
    copy = b.replace("pkg.libs", "pkg/bin")
    assert origins.keys() == {a, b, copy, "pkg.libs/a.pdb"}
    assert origins[a] == {
        "kind": "added",
        "name": "a.dll",
        "sha256": sha256((libs / "a.dll").read_bytes()),
        "sha256_in_wheel": sha256(done.members[a]),
    }
    assert origins[copy]["copy_of"] == b
    assert (origins["pkg.libs/a.pdb"]["kind"], origins["pkg.libs/a.pdb"]["name"]) == (
        "attached",
        "a.dll",
    )
    assert tmp_path.name.encode() not in done.members[MANIFEST]


def test_check_knows_what_the_repair_was_told(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    libs = place(tmp_path / "libs", Dll("x.dll", ["absent.dll"]))
    done = native.repair(wheel, "--add-path", libs, "--include", "x.dll", "--force")
    assert native.check(done.wheel, status=1).problems == done.problems == ["missing-dll"]


@pytest.mark.parametrize("text", [b"Format: 3\n", b"Format: 2\nFile: {\n"])
def test_one_that_cannot_be_read_is_refused(native, tmp_path, text):
    wheel = package_wheel(tmp_path, extra={MANIFEST: text})
    assert "WHEELREPAIR is damaged, or from a later" in native(wheel, status=1).err


def test_the_sbom_has_each_dll_of_a_program_outside_site_packages(native, tmp_path):
    files = {"pkg-1.0.data/scripts/t.exe": program("t.exe", ["a.dll"])}
    libs = place(tmp_path / "libs", Dll("a.dll", ["b.dll"]), "b.dll")
    done = native.repair(make_wheel(tmp_path, files), "--add-path", libs, "--analyze-existing-exes")
    sbom = json.loads(done.members["pkg-1.0.dist-info/sboms/wheelrepair.cdx.json"])
    hashes = {dll["name"]: dll["hashes"][0]["content"] for dll in sbom["components"]}
    assert hashes == {name: sha256((libs / name).read_bytes()) for name in ("a.dll", "b.dll")}


@pytest.fixture(params=["source tree", "installed"])
def site(request, tmp_path):
    wheel, _ = simple_case(tmp_path)
    if request.param == "installed":
        return unpack(tmp_path / "site", wheel)
    files = {"pkg/__init__.py": b""} | inside("pkg", Dll("m.pyd", ["a.dll"]))
    return write_files(tmp_path / "site", files)


def repair_folder(tool, site, *options):
    done = tool("--json", site / "pkg", "--add-path", site.parent / "libs", *options)
    assert done.problems == []
    files = {name: data for name, data in read_tree(site).items() if data is not None}
    if "pkg-1.0.dist-info/RECORD" in files:
        assert_true_record("pkg-1.0.dist-info/RECORD", files)
    return done


@pytest.mark.wine
@pytest.mark.parametrize("options", [[], ["--no-mangle-all"]], ids=str)
def test_a_folder_gets_the_dlls_as_they_are_now(tool, site, options):
    repair_folder(tool, site, *options)
    place(site.parent / "libs", Dll("b.dll", value=200))
    assert repair_folder(tool, site, *options).json["changed"]
    assert output_of(run_installed(VALUE, site)) == "211"
    assert dlls_in(site) == ["a", "b"]
    assert len(list(site.glob("pkg.libs/?-*.dll"))) == (0 if options else 2)
    assert not repair_folder(tool, site, *options).json["changed"]


@pytest.mark.parametrize("site", ["source tree"], indirect=True)
def test_a_folder_loses_what_it_no_longer_needs_but_not_what_was_included(native, site):
    place(site.parent / "libs", "x.dll")
    repair_folder(native, site, "--include", "x.dll")
    place(site / "pkg", Dll("m.pyd", ["b.dll"]))
    repair_folder(native, site)
    assert dlls_in(site) == ["b", "x"]


def test_a_folder_keeps_its_dlls_where_the_build_is_gone(native, site):
    repair_folder(native, site)
    before = read_tree(site)
    assert not native("--json", site / "pkg").json["changed"]
    assert read_tree(site) == before


def test_a_dll_that_someone_has_replaced_is_not_removed(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = unpack(tmp_path / "site", wheel)
    native(site / "pkg", "--add-path", libs, "--no-mangle-all")
    place(site / "pkg.libs", Dll("b.dll", value=7))
    place(site / "pkg", Dll("m.pyd"))
    native(site / "pkg", "--add-path", libs)
    assert dlls_in(site) == ["b"]


def test_an_installed_wheel_keeps_the_dlls_that_it_was_repaired_with(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = unpack(tmp_path / "site", native.repair(wheel, "--add-path", libs).wheel)
    place(libs, Dll("b.dll", value=200))
    assert not native("--json", site / "pkg", "--add-path", libs).json["changed"]


def test_one_that_was_replaced_stays_theirs_when_a_repair_edits_it(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = unpack(tmp_path / "site", wheel)
    native(site / "pkg", "--add-path", libs)
    (theirs,) = site.glob("pkg.libs/a-*.dll")
    theirs.write_bytes(theirs.read_bytes() + b"theirs")
    for value in (200, 300):
        native(site / "pkg", "--add-path", place(libs, Dll("b.dll", value=value)))
        assert b"theirs" in theirs.read_bytes()


@pytest.mark.wine
@pytest.mark.parametrize("relinked", [False, True])
def test_the_renamed_copy_of_a_folders_own_dll_follows_it(native, tmp_path, relinked):
    module = Dll("m.pyd", ["a.dll"])
    files = {"pkg/__init__.py": b""} | inside("pkg", module, Dll("a.dll", value=10))
    site = write_files(tmp_path / "site", files)
    command = ["--json", site / "pkg", "--mangle-existing", "a.dll"]
    native(*command)
    place(site / "pkg", Dll("a.dll", value=20), *[module] * relinked)
    assert native(*command).problems == []
    assert dlls_in(site) == ["a", "a"]
    assert output_of(run_installed(VALUE, site)) == "21"
    assert not native(*command).json["changed"]
