"""A required project that is installed in the active environment supplies its DLLs."""

import pytest

from fixtures.dlls import Dll
from support.making import package_wheel, place
from support.python import VALUE, assert_cannot_load, computes, unpack


def environment(folder, *wheels):
    unpack(folder / "venv/Lib/site-packages", *wheels)
    return {"VIRTUAL_ENV": folder / "venv"}


def core_with(folder, *dlls):
    return package_wheel(folder, *dlls, name="core", version="2.5")


@pytest.mark.wine
def test_it_supplies_them_and_a_note_names_its_version(native, tmp_path):
    core = core_with(tmp_path, Dll("a.dll", value=10))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), requires=["core>=2"])
    assert_cannot_load(VALUE, wheel, core)
    done = native.repair(wheel, env=environment(tmp_path, core))
    assert (done.added, done.problems) == ({}, [])
    assert "core 2.5" in done.finding("installed-supplier")["message"]
    assert computes(VALUE, done.wheel, core) == "11"


@pytest.mark.parametrize("requires", [[], ["core<2"], ["core; extra == 'all'"]], ids=str)
def test_one_that_pip_need_not_install_supplies_nothing(native, tmp_path, requires):
    env = environment(tmp_path, core_with(tmp_path, Dll("a.dll")))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), requires=requires)
    refused = native.repair(wheel, env=env, status=1)
    assert (refused.problems, refused.subjects("installed-supplier")) == (["missing-dll"], [])


def test_a_copy_that_lacks_an_export_is_not_called_missing(native, tmp_path):
    env = environment(tmp_path, core_with(tmp_path, Dll("a.dll")))
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols={"a.dll": ["newer"]}), requires=["core"])
    assert native.repair(wheel, env=env, status=1).problems == ["missing-export"]
    assert "missing-dll" not in native.check(wheel, env=env, status=1).problems
    libs = place(tmp_path / "libs", Dll("a.dll", exports=["newer=value_a"]))
    assert list(native.repair(wheel, "--add-path", libs, env=env).added) == ["a.dll"]


def test_the_wheel_still_gets_its_own_cpp_runtime(native, tmp_path):
    env = environment(tmp_path, core_with(tmp_path, Dll("msvcp140.dll")))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["msvcp140.dll"]), requires=["core"])
    assert native.repair(wheel, env=env, status=1).problems == ["missing-dll"]
    done = native.repair(wheel, "--add-path", place(tmp_path / "libs", "msvcp140.dll"), env=env)
    assert list(done.added) == ["msvcp140.dll"]
