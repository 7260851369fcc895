"""What a new user is told."""

import json

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from support.making import package_wheel, place, simple_case, torch_wheel


@pytest.mark.parametrize(
    ("words", "suggestion"),
    [
        (["chek"], "`wheelrepair check`"),
        (["repiar"], "`wheelrepair repair`"),
        (["--cuda-path", "x"], "`--cuda-root`"),
        (["show", "--exlude=x"], "`--exclude`"),
        (["why", "mkl_core"], "mkl_core.2.dll"),
        (["why", "MKL_COER.2.dll"], "mkl_core.2.dll"),
    ],
)
def test_the_near_miss_is_suggested(native, tmp_path, words, suggestion):
    outcome = native(*words, torch_wheel(tmp_path, Dll("a.dll", ["mkl_core.2.dll"])), status=None)
    assert outcome.status != 0
    assert f"did you mean {suggestion}?" in outcome.err


def test_options_that_match_nothing(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    options = ["--add-path", [libs, "absent"], "--exclude", "b,z*", "--no-mangle", "A.DLL, c.dl"]
    repaired = tool.repair(wheel, *options)
    assert repaired.subjects("option-unused") == ["--exclude b", "--exclude z*", "--no-mangle c.dl"]
    assert repaired.subjects("unusable-folder") == ["--add-path absent"]
    assert repaired.added["a.dll"] == "pkg.libs/a.dll"
    hints = {finding["subject"]: finding["hint"] for finding in repaired.json["findings"]}
    assert hints["--exclude b"] == "did you mean b.dll?"


def test_a_folder_that_has_none_of_the_needed_dlls(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    other = place(tmp_path / "other", "unrelated.dll")
    repaired = native.repair(wheel, "--add-path", [other, libs])
    assert repaired.subjects("option-unused") == [f"--add-path {other}"]
    # A script passes the same folders to a wheel that needs nothing more.
    assert native.repair(repaired.wheel, "--add-path", libs, into="again").problems == []


@pytest.mark.parametrize("command", ["repair", "show", "check"])
@pytest.mark.parametrize("step", [1, -1])
def test_an_option_need_match_only_one_of_the_targets(native, tmp_path, command, step):
    wheels = [package_wheel(tmp_path, Dll("m.pyd", [f"{name}.dll"]), name=name) for name in "ab"]
    out = native(command, "--json", *wheels[::step], "--exclude", "a.dll,b.dll,c.dll").out
    findings = [finding for result in json.loads(out)["results"] for finding in result["findings"]]
    assert [f["subject"] for f in findings if f["severity"] != "note"] == ["--exclude c.dll"]


def test_it_says_when_no_conda_environment_is_active(native, tmp_path):
    wheel, _ = simple_case(tmp_path)
    assert "no conda environment is active" in native(wheel, status=1).err
    prefix = place(tmp_path / "env/Library/bin", "other.dll").parent.parent
    assert "no conda" not in native(wheel, env={"CONDA_PREFIX": prefix}, status=1).err
    assert "no conda" not in native(wheel, "--conda-prefix", prefix, status=1).err


@pytest.mark.parametrize("name", ["LICENSE", "Licence.txt", "COPYING.md", "a.LICENSE"])
def test_a_licence_file_beside_a_dll_is_its_licence(native, tmp_path, name):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    libs = place(tmp_path / "libs", "a.dll")
    hint = native.repair(wheel, "--add-path", libs).finding("license-not-found")["hint"]
    assert "beside its DLL" in hint
    repaired = native.repair(wheel, "--add-path", write_files(libs, {name: b"The terms."}))
    assert repaired.subjects("license-not-found") == []
    (member,) = (member for member, data in repaired.members.items() if data == b"The terms.")
    assert member.startswith("pkg-1.0.dist-info/licenses/")


def test_show_leads_with_the_verdict_and_spares_a_long_tree(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    assert native("show", wheel).out.splitlines()[1] == "It cannot be repaired: 1 error"
    short = native("show", wheel, "--add-path", libs).out
    assert short.splitlines()[1] == "It can be repaired, by adding 2 DLLs"
    assert short.index("To be added") < short.index("  pkg/m.pyd\n")

    many = {f"pkg/m{i}.pyd": Dll("m.pyd", ["a.dll"]).build() for i in range(30)}
    wheel = package_wheel(tmp_path, extra=many)
    assert "  pkg/m7.pyd\n" not in native("show", wheel, "--add-path", libs).out
    assert "  pkg/m7.pyd\n" in native("show", "-v", wheel, "--add-path", libs).out
