"""What a release wrote, and what was written against it, keeps working.

Its journals are finished in apply/test_recovery.py.
"""

import json
import re
import subprocess

import pytest

from fixtures.cache import CACHE, ROOT, write_files
from support.judges import read_sound_wheel, read_tree
from support.making import package_wheel, place
from support.python import computes, uv_install
from support.recovery import copy_exactly
from support.samples import RANDOM_WHEELS, RELEASES, answer, options_of, samples

EACH_RELEASE = pytest.mark.parametrize("release", RELEASES)


def each(pattern):
    """The samples of this kind, of all the releases that have it."""
    found = {
        f"{release}/{path.name}": path
        for release in RELEASES
        for path in sorted(samples(release).glob(pattern))
    }
    assert found
    return pytest.mark.parametrize("sample", found.values(), ids=found)


def enter(program, sample, folder):
    """Moves the program to a copy of the sample."""
    program.folder = copy_exactly(sample, folder / sample.name)
    return program.folder


def read_json(path):
    return json.loads(path.read_text())


def test_each_release_in_the_changelog_is_stored():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert sorted(re.findall(r"^## ([\d.]+)$", changelog, re.MULTILINE)) == RELEASES


@EACH_RELEASE
def test_its_random_wheels_need_no_second_repair(native, tmp_path, release):
    for seed in range(RANDOM_WHEELS):
        folder = enter(native, samples(release) / f"random/{seed}", tmp_path)
        (wheel,), case = folder.glob("wheelhouse/*"), read_json(folder / "case.json")
        assert set(native.check(wheel).problems) <= {"unanalysed-dll"}
        assert not native("--json", wheel, "-w", "again", *case["options"]).json["changed"]


def components(wheels):
    files = {name: data for wheel in wheels for name, data in read_sound_wheel(wheel).items()}
    boms = [json.loads(data) for name, data in files.items() if name.endswith(".cdx.json")]
    return {component["name"] for bom in boms for component in bom["components"]}


@pytest.mark.wine
@each("wheels/*")
def test_its_wheels_pass_and_take_a_further_repair(native, tmp_path, sample):
    folder = enter(native, sample, tmp_path)
    old, beside = sorted(folder.glob("wheelhouse/*")), list(folder.glob("beside/*"))
    native("check", "--strict", *old, *beside)
    more = place(folder / "more", "more.dll")
    native(*old, "--add-path", more, "--include", "more.dll", "-w", "again")
    new, case = sorted(folder.glob("again/*")), read_json(folder / "case.json")
    assert components(new) == components(old) | {"more.dll"}
    assert computes(case["code"], *new, *beside) == case["prints"]


@each("catalog")
def test_its_catalog_is_read_as_a_users(native, tmp_path, sample):
    """Those files use every key that it knew."""
    # A toolkit cannot be declared twice.
    files = {f.name: f.read_bytes().replace(b'\nid = "', b'\nid = "old') for f in sample.iterdir()}
    write_files(tmp_path, files)
    options = [word for name in sorted(files) for word in ("--catalog", name)]
    wheel = next(sample.parent.glob("wheels/plain/wheelhouse/*"))
    assert native.check(wheel, *options).problems == []


@each("index")
def test_its_options_file_and_its_list_of_excluded_dlls(native, tmp_path, sample):
    folder = enter(native, sample, tmp_path)
    (old,) = folder.glob("configured/*")
    expected = read_sound_wheel(old)
    assert any(name.endswith(".dist-info/WHEELREPAIR") for name in expected)
    (folder / "pyproject.toml").rename(folder / "options.toml")
    assert native.check(old).dll("b.dll")["origin"] == "excluded"
    old.unlink()
    native("dist/*.whl", "--config", "options.toml")
    assert read_sound_wheel(old).keys() == expected.keys()


@each("index")
def test_its_index_takes_a_further_wheel(native, tmp_path, sample):
    folder = enter(native, sample, tmp_path)
    before = read_tree(folder / "site/simple/pkg")
    native("index", package_wheel(tmp_path, name="other"), "-w", "site")
    after = read_tree(folder / "site/simple/pkg")
    links = [re.findall(rb'href="[^"]*"', tree.pop("index.html")) for tree in (before, after)]
    assert (after, links[1]) == (before, links[0])
    page = (folder / "site/index.html").read_text()
    assert ("pkg==1.0+cu118.kepler" in page, "b.dll" in page, "other==1.0" in page) == (True,) * 3
    done = uv_install(tmp_path / "env", "--find-links", folder / "site/simple/pkg", "pkg")
    assert done.returncode == 0, done.stderr


@EACH_RELEASE
def test_its_options_are_still_there(native, release):
    old = read_json(samples(release) / "options.json")
    assert len(old) >= 7
    for command, options in old.items():
        assert set(options) <= set(options_of(native, command))


WORDING = {
    "message",
    "hint",
    "details",
    "reason",
    "name_kept_because",
    "version",
    "meaning",
    "remedy",
}


def assert_holds(new, old, where):
    """Every field and value, but for the wording."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, (where, key)
            if key not in WORDING:
                assert_holds(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        if where.endswith(".results.findings"):
            old, new = ([f for f in side if f["severity"] != "note"] for side in (old, new))
        assert len(new) == len(old), where
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item, where)
    else:
        assert new == old, where


@each("answers")
def test_its_exit_codes_and_json(native, tmp_path, sample):
    for arguments, status, old in read_json(enter(native, sample, tmp_path) / "answers.json"):
        new_status, new = answer(native, arguments)
        assert new_status == status, arguments
        assert_holds(new, old, arguments[0])


@pytest.mark.packaging
@EACH_RELEASE
def test_a_program_written_against_its_header(native, tmp_path, release):
    """It names each field in the old order, with its type, but those that the changelog drops."""
    old = (samples(release) / "wheelrepair.hpp").read_text()
    old = re.sub(r".* (cuda_root|oneapi_root|conda_prefix);.*\n", "", old)
    lines = ["#include <wheelrepair/wheelrepair.hpp>", "using namespace wheelrepair;"]
    for struct, body in re.findall(r"^struct (\w+) \{(.*?)^\};", old, re.MULTILINE | re.DOTALL):
        fields = re.findall(r"^  ((?:[\w:<>]|, )+) (\w+)[ ;]", body, re.MULTILINE)
        lines.append(f"{struct} a{struct}{{{', '.join(f'{kind}()' for kind, _ in fields)}}};")
        lines += [f"{kind}* {struct}_{name} = &a{struct}.{name};" for kind, name in fields]
    assert len(lines) > 40
    lines += re.findall(r"^\S.* \w+\(.*\);$", old, re.MULTILINE)  # A changed result would conflict.
    lines.append('int main() { try { repair("x", {}); check("x", {}); } catch (const Error& e) {')
    lines.append(
        "  return e.hint().empty() || version().empty() || current_environment().empty(); } }"
    )
    source = "\n".join(
        [*lines[:1], "namespace wheelrepair {", *lines[2:-2], "}", lines[1], *lines[-2:]]
    )
    write_files(tmp_path, {"old.cpp": source.encode()})
    libraries = [f"-L{CACHE}/env/lib", f"-Wl,-rpath,{CACHE}/env/lib"]
    libraries += [f"-l{name}" for name in ("zip", "deflate", "isal", "crypto", "fmt", "LIEF")]
    libraries.append(CACHE / "zydis/lib/libZydis.a")
    command = [
        "g++",
        "-std=c++20",
        f"-I{ROOT}/include",
        "old.cpp",
        native.path.with_name("libwheelrepair.a"),
    ]
    subprocess.run([*command, *libraries], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], cwd=tmp_path, check=True)
