"""What the catalog says of projects on PyPI, against their real wheels."""

import email
import json
import re
import tomllib
import zipfile
from fnmatch import fnmatch

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from fixtures.cache import ROOT
from fixtures.dlls import Dll
from fixtures.published import fetch, pins_of, published
from fixtures.real_torch import visual_studio
from support.making import package_wheel

PROJECTS = {
    project["name"]: project
    for file in ("projects", "nvidia_projects")
    for project in tomllib.loads((ROOT / f"data/{file}.toml").read_text())["project"]
}


def release_of(pin):
    name, version = pin.split("==")
    releases = PROJECTS[name]["releases"]
    (release,) = (one for one in releases if version in SpecifierSet(one["versions"]))
    return PROJECTS[name] | {"requires": []} | release


def requirements_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (member,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        lines = email.message_from_bytes(archive.read(member)).get_all("Requires-Dist", [])
    return {one.name: one.specifier for one in map(Requirement, lines)}


PINS = [pin for name, one in PROJECTS.items() if "releases" in one for pin in pins_of(name)]


def test_each_release_has_a_real_wheel_to_be_held_against():
    covered = {(pin.split("==")[0], release_of(pin)["versions"]) for pin in PINS}
    assert covered == {
        (name, release["versions"])
        for name, project in PROJECTS.items()
        for release in project.get("releases", [])
        if "unpublished" not in release
    }


@pytest.mark.slow
@pytest.mark.parametrize("pin", PINS)
def test_the_catalog_says_what_the_real_wheel_holds(native, tmp_path, pin):
    release, real = release_of(pin), fetch(pin, tmp_path / "real")
    with zipfile.ZipFile(real) as archive:
        paths = [re.sub(r".*\.data/data/", "", name) for name in archive.namelist()]
    names = [path.rpartition("/")[2] for path in paths if path.startswith(release["folder"] + "/")]

    def matching(patterns):
        return [name for name in names if any(fnmatch(name.lower(), p.lower()) for p in patterns)]

    assert [pattern for pattern in release["dlls"] if not matching([pattern])] == []
    theirs = requirements_of(real)
    for ours in map(Requirement, release["requires"]):
        year = str(ours.specifier).strip("=.*")
        tried = [f"{year}.{minor}.{patch}" for minor in range(14) for patch in range(4)]
        assert any(theirs.get(ours.name, SpecifierSet()).filter(tried)), ours
    if not pin.startswith("nvidia"):
        return
    # The project's own `requires` may only exceed the wheel's, since a repair writes them out.
    assert {name for name in theirs if re.fullmatch("nvidia(?!.*(nvrtc|runtime)).*", name)} <= set(
        PROJECTS[release["name"]].get("requires", [])
    )

    # A wheel that needs its DLLs is repaired by the catalog alone, and then judged with the wheel.
    runtime = {"11": "cudart64_110", "12": "cudart64_12", "13": "cudart64_13"}[
        release["release"][5:]
    ]
    needed = {*matching(release["dlls"]), f"{runtime}.dll"}
    module = Dll("m.pyd", symbols={name: [f"f{i}"] for i, name in enumerate(sorted(needed))})
    options = ["--exclude", "cudart*"] * ("runtime" not in pin)
    done = native.repair(
        package_wheel(tmp_path, module), "--require", pin, *options, env=visual_studio()
    )
    judged = json.loads(native("check", "--json", done.wheel, real, status=None).out)["results"][0]
    assert {f["code"] for f in judged["findings"]} & {"missing-dll", "unreachable-dll"} == set()
    said, true = done.json["gpu"], judged["gpu"]
    if "gpu_code" in release:
        assert said["support"].items() <= true["support"].items() | {
            (card, "none") for card, support in true["support"].items() if support == "unknown"
        }
        assert said["oldest_driver"] == true["oldest_driver"]
    else:
        assert (set(said["support"].values()) - {"unknown"}, true["support"]) == (set(), {})


@pytest.mark.slow
@pytest.mark.parametrize("toolkit", pins_of("cuda-toolkit"))
def test_each_release_is_of_the_toolkit_that_the_catalog_says(toolkit):
    with zipfile.ZipFile(published(toolkit)) as archive:
        (member,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        metadata = archive.read(member).decode()
    # nvJitLink is given as a range, which starts at the toolkit's own.
    found = re.findall(r"Requires-Dist: ([\w-]+)(?:<[\d.]+,)?[=>]=([\d.]*\d)", metadata)
    pins = {f"{name}=={version}" for name, version in found if name in PROJECTS}
    assert len(pins) == 9
    assert {release_of(pin)["toolkit"] for pin in pins} == {toolkit.split("==")[1][:4]}
