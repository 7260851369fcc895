"""The wheels of one command are planned and judged together, and written all or not at all."""

import json
import random
from pathlib import Path

import pytest

from fixtures import torch_init
from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.judges import read_sound_wheel, read_tree
from support.making import ANY_PYTHON, inside, package_wheel, place, simple_case
from support.python import VALUE, assert_cannot_load, computes, output_of, run_installed, uv_install

TORCH_INIT = {"torch/__init__.py": Path(torch_init.__file__).read_bytes()}
MSVCP = Dll("msvcp140.dll", version="14.44.0.0", company="Microsoft Corporation", linker=(14, 44))


def results_of(outcome):
    return json.loads(outcome.out)["results"]


def problems_of(outcome):
    """For each target."""
    return [
        sorted(f["code"] for f in result["findings"] if f["severity"] != "note")
        for result in results_of(outcome)
    ]


def outputs(folder):
    return sorted((folder / "wheelhouse").iterdir())


def torch_with(folder, *dlls, version="2.7.1", extra=None):
    files = TORCH_INIT | inside("torch/lib", *dlls) | (extra or {})
    return make_wheel(folder / "dist", files, "torch", version)


def test_in_place_touches_neither_if_one_would_break_the_other(native, tmp_path):
    core = package_wheel(tmp_path, Dll("c.pyd", ["a.dll"]), Dll("a.dll"), name="core")
    ext = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), requires=["core"])
    native(core, ext, "--in-place")
    before = read_tree(tmp_path / "dist")
    refused = native("--json", core, ext, "--in-place", "--mangle-existing", "a.dll", status=1)
    assert problems_of(refused) == [[], ["missing-dll"]]
    assert [result["output"] for result in results_of(refused)] == [None, None]
    assert read_tree(tmp_path / "dist") == before


@pytest.mark.parametrize("options", [[], ["--in-place", "--local-version", "k"]], ids=str)
def test_nothing_is_written_until_every_wheel_can_be(native, tmp_path, options):
    first, libs = simple_case(tmp_path)
    second = package_wheel(tmp_path, Dll("e.pyd", ["c.dll"]), name="second")
    before = read_tree(tmp_path)
    native(first, second, "--add-path", libs, *options, status=1)
    assert read_tree(tmp_path) == before
    place(libs, "c.dll")
    done = native("--json", first, second, "--add-path", libs, *options)
    assert all(read_sound_wheel(tmp_path / result["output"]) for result in results_of(done))


def test_a_wheel_that_cannot_be_put_in_place_takes_the_others_back(native, tmp_path):
    first, libs = simple_case(tmp_path)
    second = package_wheel(tmp_path, name="second")
    write_files(tmp_path / "wheelhouse", {first.name: b"earlier", f"{second.name}/file": b""})
    before = read_tree(tmp_path / "wheelhouse")
    native(first, second, "--add-path", libs, status=1)
    assert read_tree(tmp_path / "wheelhouse") == before


def test_a_new_version_replaces_no_build_beside_the_input(native, tmp_path):
    wheel = package_wheel(tmp_path, version="1.0+git1")
    other = package_wheel(tmp_path, Dll("m.pyd"), version="1.0+k")
    before = other.read_bytes()
    refused = native(wheel, "-w", "dist", "--local-version", "k", status=1)
    assert "would be replaced, and is not the input" in refused.err
    assert other.read_bytes() == before


def test_lib_dir_applies_to_the_wheel_that_has_it(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    ext = package_wheel(tmp_path, Dll("e.pyd", ["c.dll"]), name="ext", requires=["pkg"])
    done = native("--json", wheel, ext, "--add-path", place(libs, "c.dll"), "--lib-dir", "pkg/lib")
    folders = [{d["member"].rpartition("/")[0] for d in r["added"]} for r in results_of(done)]
    assert folders == [{"pkg/lib"}, {"ext.libs"}]


@pytest.mark.wine
def test_a_lib_dir_that_nothing_registers(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    done = native.repair(wheel, "--add-path", libs, "--lib-dir", "pkg/libs")
    assert native.check(done.wheel).problems == done.problems == []
    assert computes(VALUE, done.wheel) == "111"


def test_show_and_repair_agree_on_a_required_wheel_that_lacks_a_dll(native, tmp_path):
    theirs = package_wheel(tmp_path, Dll("a.dll"), Dll("t.pyd", ["absent.dll"]), name="theirs")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    options = ["--json", wheel, theirs, "--require", "theirs"]
    refused = native(*options, status=1)
    assert problems_of(native("show", *options, status=None)) == problems_of(refused)
    assert problems_of(refused) == [[], ["missing-dll"]]
    native(*options, *refused.ways_out["--exclude"])


@pytest.mark.wine
def test_what_a_required_projects_dll_lacks_is_bundled(native, tmp_path):
    files = inside("core/bin", Dll("a.dll", ["b.dll"], value=10))
    core = package_wheel(tmp_path, Dll("c.pyd"), name="core", extra=files)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), requires=["core"])
    assert_cannot_load(VALUE, wheel, core)
    done = native(
        "--json", wheel, core, "--add-path", place(tmp_path / "libs", Dll("b.dll", value=100))
    )
    assert [dll["member"] for dll in results_of(done)[0]["added"]] == ["pkg.libs/b.dll"]
    assert computes(VALUE, *outputs(tmp_path)) == "111"


def test_an_included_dll_goes_into_torch_alone(native, tmp_path):
    vision = package_wheel(tmp_path, Dll("m.pyd", ["c10.dll"]), requires=["torch"])
    options = ["--include", "x.dll", "--add-path", place(tmp_path / "libs", "x.dll")]
    done = native("--json", vision, torch_with(tmp_path, Dll("c10.dll")), *options)
    added = [[dll["member"] for dll in result["added"]] for result in results_of(done)]
    assert added == [[], ["torch/lib/x.dll"]]
    native("check", "--strict", *outputs(tmp_path))


@pytest.mark.wine
def test_an_extension_finds_what_has_moved_to_a_companion_of_its_torch(native, tmp_path):
    bulk = {".bulk": random.Random(1).randbytes(40_000)}
    libs = place(
        tmp_path / "libs", MSVCP, Dll("big.dll", sections=bulk), Dll("huge.dll", sections=bulk)
    )
    torch = torch_with(tmp_path, Dll("c10.dll", ["msvcp140.dll", "big.dll", "huge.dll"]))
    ext = package_wheel(tmp_path, Dll("m.pyd", ["c10.dll", "msvcp140.dll"]), requires=["torch"])
    native(torch, ext, "--add-path", libs, "--mangle", "--max-size", "60kB")
    members = {name for wheel in outputs(tmp_path) for name in read_sound_wheel(wheel)}
    snippet = read_sound_wheel(tmp_path / "wheelhouse" / ext.name)["pkg/__init__.py"].decode()
    (runtime,) = (name for name in members if "msvcp140-" in name)
    assert runtime.startswith("torch.dlls-")
    assert runtime in snippet
    output_of(uv_install(tmp_path / "site", "--link-mode", "hardlink", *outputs(tmp_path)))
    assert output_of(run_installed(VALUE, tmp_path / "site")) == "6"

    repaired = tmp_path / "wheelhouse" / ext.name
    native(torch, repaired, "--add-path", libs, "--mangle", "-w", "unsplit")
    snippet = read_sound_wheel(tmp_path / "unsplit" / ext.name)["pkg/__init__.py"].decode()
    assert "torch.dlls-" not in snippet


def test_each_extension_is_judged_with_the_torch_that_it_pins(native, tmp_path):
    wheels = []
    for build, export in {"cpu": "on_cpu", "cu118": "on_gpu"}.items():
        c10 = Dll("c10.dll", exports=[f"{export}=value_c10"])
        module = Dll("m.pyd", symbols={"c10.dll": [export]})
        pin = [f"torch==2.7.1+{build}"]
        wheels.append(torch_with(tmp_path, c10, version=f"2.7.1+{build}"))
        wheels.append(package_wheel(tmp_path, module, version=f"1.0+{build}", requires=pin))
    assert problems_of(native("check", "--json", *wheels)) == [[]] * 4
    assert problems_of(native("--json", *wheels, "--set-version", "torch=2.8")) == [[]] * 4


def test_a_dll_in_another_folder_gives_way_to_a_required_project(native, tmp_path):
    spare = inside("torch/bin", Dll("cudart64_110.dll"))
    torch = torch_with(tmp_path, Dll("c.dll", ["cudart64_110.dll"]), extra=spare)
    done = native.repair(torch, "--require", "nvidia-cuda-runtime-cu11")
    assert "torch/lib/cudart64_110.dll" not in done.members
    assert b"nvidia/cuda_runtime/bin/cudart64_110.dll" in done.members["torch/__init__.py"]


@pytest.mark.wine
def test_a_requirements_requirement_supplies_its_dll(native, tmp_path):
    files = {"core/__init__.py": b""} | inside("core", Dll("a.dll", value=10))
    others = [
        make_wheel(tmp_path / "dist", files, "core", tag=ANY_PYTHON),
        make_wheel(tmp_path / "dist", {"middle.py": b""}, "middle", requires=["core", "pkg"]),
    ]
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), requires=["middle"])
    assert_cannot_load(VALUE, wheel, *others)
    assert results_of(native("--json", wheel, *others))[0]["added"] == []
    assert computes(VALUE, *outputs(tmp_path)) == "11"
    (alone,) = (tmp_path / "wheelhouse").glob("pkg-*")
    assert native.check(alone, "--strict").subjects("not-checked") == ["core"]


def test_a_namespace_of_one_wheel_is_no_fault_of_the_other(native, tmp_path):
    ext, libs = simple_case(tmp_path)
    core = make_wheel(tmp_path / "dist", inside("ns/core", Dll("m.pyd", ["a.dll"])), "core")
    done = native("--json", core, ext, "--add-path", libs, "--namespace-pkg", "ns;typo")
    findings = [finding for result in results_of(done) for finding in result["findings"]]
    assert [f["subject"] for f in findings if f["code"] == "unknown-namespace"] == ["typo"]


def test_equal_files_of_two_origins_do_not_shadow_each_other(native, tmp_path):
    dll = Dll("a.dll", ["b.dll"])
    own = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), dll, name="own")
    other = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    libs = place(tmp_path / "libs", dll, "b.dll")
    native(own, other, "--add-path", libs, "--mangle-existing", "a.dll")
    native("check", "--strict", *outputs(tmp_path))
