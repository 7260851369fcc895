"""torch and its extensions are one set."""

import json
from pathlib import Path

import pytest

from fixtures import torch_init
from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.torch_wheel import make_toolkit
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place, torch_wheel
from support.program import from_windows
from support.proof import run
from support.python import output_of, unpack

CUDART, NVJPEG = "cudart64_110.dll", "nvjpeg64_11.dll"
CODE = "import vision.m; print(vision.m.value())"


def make_torch(folder, *dlls):
    loader = {"torch/__init__.py": Path(torch_init.__file__).read_bytes()}
    return torch_wheel(folder, Dll("c10.dll", [CUDART]), *dlls, cuda="11.8", extra=loader)


def make_vision(folder, *dlls, name="vision", **fields):
    module = Dll("m.pyd", **(fields or {"imports": ["c10.dll", CUDART, NVJPEG]}))
    init = {f"{name}/__init__.py": b"import torch\n"}
    return package_wheel(folder, module, *dlls, extra=init, name=name, requires=["torch<3"])


def results(outcome):
    """By project."""
    every = json.loads(outcome.out)["results"]
    return {from_windows(result["target"]).name.split("-")[0]: result for result in every}


def codes(result):
    return sorted(f["code"] for f in result["findings"] if f["severity"] != "note")


@pytest.fixture
def machine(tmp_path):
    """CUDA_PATH names a toolkit with the same file names as the one that built torch."""
    dlls = [f"bin/{CUDART}", f"bin/{NVJPEG}"]
    return {
        "CUDA_PATH": make_toolkit(tmp_path / "11.4", "11.4", dlls, value=1000),
        "CUDA_PATH_V11_8": make_toolkit(tmp_path / "11.8", "11.8", dlls, value=10),
    }


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.wine
def test_one_command_repairs_both_from_one_toolkit(tool, tmp_path, machine, step):
    wheels = [make_torch(tmp_path), make_vision(tmp_path)][::step]
    assert run(CODE, *wheels).returncode != 0
    repaired = results(tool("--json", *wheels, env=machine))
    added = {name: [dll["name"] for dll in result["added"]] for name, result in repaired.items()}
    assert added == {"torch": [CUDART], "vision": [NVJPEG]}
    assert [codes(result) for result in repaired.values()] == [[], []]
    outputs = [tmp_path / "wheelhouse" / wheel.name for wheel in wheels]
    assert output_of(run(CODE, *outputs)) == "32"
    checked = results(tool("check", "--json", "--strict", *outputs))
    assert checked["vision"]["findings"] == []
    again = results(tool("--json", *outputs, "-w", "again", env=machine))
    assert not any(result["changed"] for result in again.values())


@pytest.mark.parametrize("place_of_torch", ["VIRTUAL_ENV", "CONDA_PREFIX", "beside"])
@pytest.mark.wine
def test_an_installed_torch(native, tmp_path, machine, place_of_torch):
    torch = native.repair(make_torch(tmp_path), env=machine).wheel
    site = unpack(tmp_path / "env/Lib/site-packages", torch)
    vision = make_vision(tmp_path)
    if place_of_torch == "beside":
        repaired = native("--json", unpack(site, vision) / "vision", env=machine)
        assert native.check(site / "vision", "--strict").json["findings"] == []
    else:
        repaired = native.repair(vision, env=machine | {place_of_torch: tmp_path / "env"})
        assert output_of(run(CODE, torch, repaired.wheel)) == "32"
    assert repaired.sources == {NVJPEG: machine["CUDA_PATH_V11_8"] / "bin"}


def test_the_target_beats_the_environments_torch(native, tmp_path, machine):
    other = torch_wheel(tmp_path / "other", Dll("c10.dll"), Dll(NVJPEG), cuda="11.4")
    unpack(tmp_path / "env/Lib/site-packages", other)
    environment = machine | {"VIRTUAL_ENV": tmp_path / "env"}
    shown = results(native("--json", make_vision(tmp_path), make_torch(tmp_path), env=environment))
    assert [Path(dll["source"]).parts[-3] for dll in shown["vision"]["added"]] == ["11.8"]


def test_with_no_torch_at_hand(native, tmp_path, machine):
    repaired = native.repair(make_vision(tmp_path), env=machine)
    assert repaired.sources == dict.fromkeys([CUDART, NVJPEG], machine["CUDA_PATH"] / "bin")
    assert repaired.problems == []
    assert "c10.dll" in repaired.finding("not-checked")["message"]


@pytest.mark.parametrize("how", ["check", "repair", "installed"])
@pytest.mark.parametrize(
    ("dll", "code"), [("c10.dll", "missing-export"), ("torch_cuda.dll", "missing-dll")]
)
def test_what_its_torch_lacks(native, tmp_path, how, dll, code):
    torch, vision = (
        make_torch(tmp_path, Dll(CUDART)),
        make_vision(tmp_path, symbols={dll: ["newer"]}),
    )
    if how == "installed":
        result = native.check(unpack(tmp_path / "site", torch, vision) / "vision", status=1).json
    else:
        result = results(native(how, "--json", vision, torch, status=1))["vision"]
    assert codes(result) == [code]
    native.check(vision, "--strict")


def test_each_extension_goes_with_the_torch_for_its_python(native, tmp_path):
    files = {"torch/__init__.py": b""} | inside("torch/lib", Dll("other.dll"))
    other = make_wheel(tmp_path, files, "torch", tag="cp310-cp310-win_amd64")
    vision = make_vision(tmp_path, imports=["c10.dll"])
    native("check", "--strict", other, vision, make_torch(tmp_path, Dll(CUDART)))


def test_an_extension_for_another_toolkit(native, tmp_path):
    vision = make_vision(tmp_path, Dll("cudart64_12.dll"), imports=["c10.dll", "cudart64_12.dll"])
    checked = results(native("check", "--json", make_torch(tmp_path, Dll(CUDART)), vision))
    assert codes(checked["vision"]) == ["mixed-cuda"]


def test_torchs_openmp_is_never_doubled(native, tmp_path):
    vision = make_vision(tmp_path, symbols={"c10.dll": ["value_c10"], "libomp.dll": ["newer"]})
    libs = place(
        tmp_path / "libs", Dll("libomp.dll", code="void newer(void) {}", exports=["newer"])
    )
    torch = make_torch(tmp_path, Dll(CUDART), Dll("libomp.dll"))
    shown = results(native("show", "--json", vision, torch, "--add-path", libs))
    assert codes(shown["vision"]) == ["missing-export"]


def test_a_runtime_that_is_left_to_an_older_torch(native, tmp_path):
    def torch(linker):
        return make_torch(
            tmp_path / str(linker), Dll(CUDART), Dll("msvcp140.dll", linker=(14, linker))
        )

    vision = make_vision(tmp_path, imports=["c10.dll", "msvcp140.dll"], linker=(14, 40))
    native(vision, torch(40))
    checked = results(native("check", "--json", tmp_path / "wheelhouse" / vision.name, torch(29)))
    assert codes(checked["vision"]) == ["old-runtime"]


@pytest.mark.parametrize("command", ["repair", "show", "check"])
@pytest.mark.parametrize(("value", "expected"), [(1, []), (2, ["shadowed-dll"])])
def test_two_dlls_of_one_name(native, tmp_path, command, value, expected):
    torch = make_torch(tmp_path, Dll(CUDART), Dll("zlib.dll"))
    vision = make_vision(tmp_path, Dll("zlib.dll", value=value), imports=["c10.dll", "zlib.dll"])
    for wheels in ([torch, vision], [vision, torch]):
        judged = results(native(command, "--json", *wheels))
        assert codes(judged["torch"]) + codes(judged["vision"]) == expected


@pytest.mark.wine
@pytest.mark.parametrize(("value", "expected"), [(10, []), (20, ["shadowed-dll"])])
def test_a_dll_that_is_added_to_one_wheel_and_held_by_another(native, tmp_path, value, expected):
    # The added copy is edited to import a renamed b.dll, which makes it no other build.
    module, held = Dll("m.pyd", ["a.dll"]), Dll("a.dll", ["b.dll"], value=10)
    libs = place(tmp_path / "libs", Dll("a.dll", ["b.dll"], value=value), "b.dll")
    one = package_wheel(tmp_path, module, held, Dll("b.dll"), name="one")
    two = package_wheel(tmp_path, module, name="two")
    repaired = results(native("--json", one, two, "--add-path", libs, "--no-mangle", "a.dll"))
    outputs = sorted((tmp_path / "wheelhouse").iterdir())
    assert codes(repaired["two"]) == expected
    assert codes(results(native("check", "--json", *outputs))["two"]) == expected
    code = "import two.m, one.m; print(one.m.value())"
    assert (output_of(run(code, *outputs)) == "12") == (not expected)


@pytest.mark.parametrize("command", ["repair", "show", "check"])
def test_projects_that_provide_for_each_other(native, tmp_path, command):
    family = "[[family]]\nname = '{0}'\nrole = 'provided'\nproject = '{0}'\ndlls = ['{0}.dll']\n"
    write_files(tmp_path, {"both.toml": (family.format("a") + family.format("b")).encode()})
    wheels = [
        package_wheel(
            tmp_path,
            Dll("m.pyd", symbols={f"{other}.dll": ["absent"]}),
            Dll(f"{own}.dll"),
            name=own,
            requires=[other],
        )
        for own, other in ("ab", "ba")
    ]
    outcome = native(
        command,
        "--json",
        *wheels,
        "--catalog",
        "both.toml",
        *["--force"] * (command == "repair"),
        status=None,
    )
    assert [codes(result) for result in results(outcome).values()] == [["missing-export"]] * 2


def test_a_torch_that_cannot_be_read_is_reported_once(native, tmp_path):
    torch = make_torch(tmp_path)
    torch.write_bytes(b"not a zip")
    checked = results(
        native("check", "--json", make_vision(tmp_path, imports=["c10.dll"]), torch, status=1)
    )
    assert (checked["vision"]["ok"], checked["torch"]["ok"]) == (True, False)
