"""--local-version and --set-version."""

import email
import json
import subprocess
import sys

import pytest

from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.judges import read_sound_wheel, read_tree
from support.making import inside, package_wheel, place, simple_case
from support.python import unpack

SOURCE_BUILD = "2.7.1a0+gite2d141d"
LABEL = ["--set-version", "torch=2.7.1", "--local-version", "CU117-kepler"]


def source_built_pair(folder):
    files = inside("torch/lib", Dll("c10.dll", ["a.dll"])) | {
        "torch/__init__.py": b"from .version import __version__\n",
        "torch/version.py": f'__version__ = "{SOURCE_BUILD}"\r\ncuda = None\r\n'.encode(),
        f"torch-{SOURCE_BUILD}.data/scripts/tool.py": b"#!python\n",
    }
    torch = make_wheel(folder / "dist", files, "torch", SOURCE_BUILD)
    requires = ["torch (==2.7.1); os_name == 'nt'"]
    vision = package_wheel(folder, name="torchvision", version="0.22.1", requires=requires)
    return [torch, vision, "--add-path", place(folder / "libs", "a.dll")]


def metadata_of(members):
    (name,) = (name for name in members if name.endswith(".dist-info/METADATA"))
    return email.message_from_bytes(members[name])


def test_every_place_follows_the_new_version(tool, tmp_path):
    tool(*source_built_pair(tmp_path), *LABEL)
    torch, vision = sorted((tmp_path / "wheelhouse").iterdir())
    assert torch.name == "torch-2.7.1+cu117.kepler-cp311-cp311-win_amd64.whl"
    assert vision.name == "torchvision-0.22.1+cu117.kepler-cp311-cp311-win_amd64.whl"
    members = read_sound_wheel(torch)
    assert not [name for name, data in members.items() if b"gite2d" in name.encode() + data]
    assert "torch-2.7.1+cu117.kepler.data/scripts/tool.py" in members
    assert members["torch/version.py"] == b"__version__ = '2.7.1+cu117.kepler'\r\ncuda = None\r\n"
    assert metadata_of(members)["Version"] == "2.7.1+cu117.kepler"
    sbom = json.loads(members["torch-2.7.1+cu117.kepler.dist-info/sboms/wheelrepair.cdx.json"])
    assert sbom["metadata"]["component"]["version"] == "2.7.1+cu117.kepler"
    required = metadata_of(read_sound_wheel(vision)).get_all("Requires-Dist")
    assert required == ["torch==2.7.1+cu117.kepler; os_name == 'nt'"]

    tool("check", "--strict", torch, vision)
    tool(vision, torch, *LABEL, "-w", "again")
    assert read_tree(tmp_path / "again") == read_tree(tmp_path / "wheelhouse")


def test_a_repaired_wheel_gets_the_label_that_one_repair_gives(native, tmp_path):
    arguments = source_built_pair(tmp_path)
    native(*arguments, *LABEL, "-w", "at-once")
    native(*arguments, "--force")  # The pin does not fit yet.
    native("wheelhouse/*.whl", *LABEL, "--in-place")
    for wheel in (tmp_path / "wheelhouse").iterdir():
        assert read_sound_wheel(wheel) == read_sound_wheel(tmp_path / "at-once" / wheel.name)
    assert len(list((tmp_path / "wheelhouse").iterdir())) == 2


def test_check_fails_the_set_that_pip_fails(native, tmp_path):
    def pip_resolves(*wheels):
        command = [sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", "-q"]
        command += ["--platform", "win_amd64", "--only-binary", ":all:", "--target", tmp_path / "t"]
        return subprocess.run([*command, *wheels], capture_output=True, check=False).returncode == 0

    torch = package_wheel(tmp_path, name="torch", version=SOURCE_BUILD)
    vision = package_wheel(tmp_path, name="torchvision", requires=["torch==2.7.1"])
    assert not pip_resolves(torch, vision)
    assert "`--set-version torch=2.7.1`" in native("check", torch, vision, status=1).out
    assert "error[unmet-requirement]" in native(torch, vision, status=1).err
    assert "warning" not in native(torch, vision, "--set-version", "torch=2.7.1").err
    assert pip_resolves(*(tmp_path / "wheelhouse").iterdir())
    native("check", "--strict", "wheelhouse/*.whl")


def test_one_project_needs_no_name(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    done = native("--json", wheel, "--add-path", libs, "--set-version", "v2.0-RC1")
    assert done.json["output"].endswith("pkg-2.0rc1-cp311-cp311-win_amd64.whl")


@pytest.mark.parametrize(
    "option",
    [
        ["--local-version", "cu 117"],
        ["--local-version", "ü"],
        ["--local-version", "a..b"],
        ["--set-version", "torch=two"],
        ["--set-version", "torch=2.7.1+cu117"],
        ["--set-version", "2.7.1"],
        ["--set-version", "troch=2.7.1"],
    ],
)
def test_a_bad_version_is_wrong_usage(native, tmp_path, option):
    assert option[0] in native(*source_built_pair(tmp_path), *option, status=2).err
    assert not (tmp_path / "wheelhouse").exists()


def test_a_folder_keeps_its_version(native, tmp_path):
    site = unpack(tmp_path / "site", package_wheel(tmp_path))
    assert "takes a wheel" in native(site / "pkg", "--local-version", "x", status=1).err


def test_no_wheel_is_lost_to_a_new_name(native, tmp_path):
    cpu, gpu = (package_wheel(tmp_path, version=f"1.0+{label}") for label in ("cpu", "gpu"))
    before = read_tree(tmp_path / "dist")
    assert "both become" in native(cpu, gpu, "--local-version", "x", "--in-place", status=2).err
    assert "not the input" in native(cpu, "--local-version", "gpu", "--in-place", status=1).err
    assert read_tree(tmp_path / "dist") == before


def test_a_replaced_wheel_still_lends_its_dlls(native, tmp_path):
    base = package_wheel(tmp_path, Dll("core.dll"), name="base")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["core.dll"]), requires=["base"])
    native(base, wheel, "--local-version", "x", "--in-place")
    assert ["+x" in path.name for path in (tmp_path / "dist").iterdir()] == [True, True]


def test_a_pin_on_itself_follows_and_one_in_a_required_wheel_cannot(native, tmp_path):
    wheel = package_wheel(tmp_path, requires=["pkg[a]==1.0; extra == 'all'"])
    theirs = package_wheel(tmp_path, name="theirs", requires=["pkg==1.0"])
    done = native(wheel, theirs, "--require", "theirs", "--set-version", "2.0", "--force")
    assert ".whl: it requires pkg==1.0" in done.err
    members = read_sound_wheel(next((tmp_path / "wheelhouse").glob("pkg-2.0-*")))
    assert metadata_of(members)["Requires-Dist"] == "pkg[a]==2.0; extra == 'all'"
