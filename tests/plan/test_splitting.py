"""--max-size: a main wheel and its companions."""

import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from fixtures.dlls import Dll
from fixtures.source_build import KEPLER, OLD, make_source_build
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wheels import make_wheel
from fixtures.wine import run_in_wine
from support.judges import read_sound_wheel, read_tree, stored_bytes
from support.making import inside, package_wheel, place, torch_wheel
from support.program import from_windows
from support.python import (
    MATMUL,
    PRODUCT,
    VALUE,
    WINDOWS,
    computes,
    install,
    make_venv,
    output_of,
    run_installed,
    run_wheels,
    uv_install,
    windows_pip,
)

KB = 1000


def bulky(name, size, *imports, **options):
    return Dll(name, imports, sections={".bulk": random.Random(name).randbytes(size)}, **options)


def companions_of(done):
    return [done.wheel.with_name(from_windows(path).name) for path in done.json["companions"]]


def dlls_in(wheel):
    return sorted(Path(name).name for name in read_sound_wheel(wheel) if name.endswith(".dll"))


def chain_case(folder, **options):
    """pkg.m.value() is 4. Each DLL takes 100 kB."""
    dlls = bulky("a.dll", 100 * KB, "b.dll"), bulky("b.dll", 100 * KB, "c.dll")
    libs = place(folder / "libs", *dlls, bulky("c.dll", 100 * KB))
    return package_wheel(folder, Dll("m.pyd", ["a.dll"]), **options), libs


@pytest.mark.wine
def test_the_set_installs_computes_and_uninstalls(tool, tmp_path):
    build = make_source_build(tmp_path)
    tool(*build.wheels, "--slim", "--max-size", "1.5MB", env=build.environment)
    house = tmp_path / "wheelhouse"
    wheels = sorted(house.iterdir())
    assert len(list(house.glob("torch_dlls_*"))) >= 2
    assert max(wheel.stat().st_size for wheel in wheels) < 1_500_000
    assert sum(any("cublas" in name for name in dlls_in(wheel)) for wheel in wheels) == 1
    tool("check", "--strict", *wheels, "--gpu", "3.5")

    python = make_venv(tmp_path / "venv")
    site = tmp_path / "venv/Lib/site-packages"
    before = read_tree(site)
    windows_pip(python, "install", "--no-index", "--find-links", house, "torch", "torchvision")
    assert output_of(run_in_wine([python, "-c", build.script], WINDOWS)) == build.result
    tool("check", "--strict", site / "torch", site / "torchvision")
    windows_pip(python, "uninstall", "--yes", "torch", "torchvision")
    assert {path.parent.name[:11] for path in site.rglob("*.dll")} == {"torch.dlls-"}
    windows_pip(python, "uninstall", "--yes", *(w.name.split("-")[0] for w in house.glob("*dlls*")))
    assert read_tree(site) == before

    done = uv_install(tmp_path / "uv", "--find-links", house, "torch", "torchvision")
    assert done.returncode == 0, done.stderr
    assert output_of(run_installed(build.script, tmp_path / "uv")) == build.result


def test_the_set_passes_its_test(exe, tmp_path):
    build = make_source_build(tmp_path)
    (tmp_path / "smoke.py").write_text(build.script)
    exe(*build.wheels, "--slim", "--max-size", "1.5MB", env=build.environment)
    python = make_venv(tmp_path / "venv")
    exe("test", "wheelhouse/*.whl", "--script", "smoke.py", "--python", python, env=WINDOWS)


@pytest.mark.wine
def test_an_old_torch_on_python_3_7_reaches_its_companions(native, tmp_path):
    build = make_source_build(tmp_path, OLD)
    native(*build.wheels, "--slim", "--max-size", "700kB", env=build.environment)
    wheels = list((tmp_path / "wheelhouse").iterdir())
    assert len(wheels) > 3
    assert computes(build.script, *wheels, python=build.python) == build.result


@pytest.mark.wine
@pytest.mark.heavy
def test_the_real_mkl_finds_its_parts_across_companions(native, tmp_path):
    options = ["--max-size", "40MiB", "--compression-level", "1"]
    done = native.repair(
        make_torch_wheel(tmp_path / "dist"), *options, env=make_build_machine(tmp_path)
    )
    companions = companions_of(done)
    assert sum(any("mkl_" in name for name in dlls_in(wheel)) for wheel in companions) >= 2
    assert computes(MATMUL, done.wheel, *companions) == PRODUCT
    native("check", "--strict", done.wheel, *companions)


@pytest.mark.parametrize("python", ["win64", "win64-py39", "win64-py37"])
@pytest.mark.wine
def test_mangled_dlls_reach_each_other_from_either_wheel(native, tmp_path, python):
    wheel, libs = chain_case(tmp_path, tag="py3-none-win_amd64")
    done = native.repair(wheel, "--add-path", libs, "--max-size", "150k")
    companions = companions_of(done)
    assert [len(dlls_in(wheel)) for wheel in (done.wheel, *companions)] == [1, 1, 1]
    everything = {name for w in (done.wheel, *companions) for name in read_sound_wheel(w)}
    assert set(done.added.values()) < everything
    assert computes(VALUE, done.wheel, *companions, python=python) == "4"


def test_builds_for_several_pythons_share_their_companions(native, tmp_path):
    companions = []
    for i, tag in enumerate(["cp38-cp38-win_amd64", KEPLER.tag, "cp313-cp313-win_amd64"]):
        build = make_source_build(tmp_path / tag, replace(KEPLER, tag=tag))
        environment = build.environment | {"SOURCE_DATE_EPOCH": f"17000000{i}0"}
        done = native.repair(build.torch, "--slim", "--max-size=2MB", env=environment, into=tag)
        companions.append({wheel.name: wheel.read_bytes() for wheel in companions_of(done)})
    assert companions[0] == companions[1] == companions[2]
    assert all(name.endswith("-py3-none-win_amd64.whl") for name in companions[0])


@pytest.mark.wine
def test_a_companion_is_pinned_by_its_content(native, tmp_path):
    wheel, libs = chain_case(tmp_path)
    first = native.repair(wheel, "--add-path", libs, "--max-size", "250kB", into="first")
    place(libs, bulky("c.dll", 100 * KB, value=7))
    second = native.repair(wheel, "--add-path", libs, "--max-size", "250kB", into="second")
    ((old,), (new,)) = companions_of(first), companions_of(second)
    name, version = new.name.split("-")[:2]
    assert (name, version[:5], old.name == new.name) == ("pkg_dlls_1", "1+sha", False)
    assert f"Requires-Dist: pkg-dlls-1=={version}\n" in second.members[
        "pkg-1.0.dist-info/METADATA"
    ].decode("ascii")
    # The other build's companion is no substitute.
    error = run_wheels(VALUE, second.wheel, old).stderr
    assert "ImportError" in error
    assert "install pkg-dlls-1" in error
    second.wheel.rename(alone := tmp_path / wheel.name)
    assert native.check(alone).problems == ["missing-wheel"]


def test_check_judges_the_whole_set(native, tmp_path):
    wheel, libs = chain_case(tmp_path)
    done = native.repair(wheel, "--add-path", libs, "--max-size", "150kB")
    first, second = companions_of(done)
    assert native.check(done.wheel, "--strict").json["findings"] == []
    assert "pkg-dlls-2" in native("check", done.wheel, first, status=1).out
    site = install(tmp_path / "site", done.wheel, second)
    assert "missing-wheel" in native.check(site / "pkg", status=1).problems
    for member in (done.wheel, first):
        assert not native.repair(member, "--max-size", "150kB", into="again").json["changed"]
    assert "split already" in native(done.wheel, "-w", "x", "--max-size", "50kB", status=1).err


def test_moved_dlls_keep_their_bytes_licences_and_sbom_entries(native, tmp_path):
    wheel, libs = chain_case(tmp_path)
    (libs / "LICENSE").write_text("terms")
    whole = native.repair(wheel, "--add-path", libs, into="whole")
    done = native.repair(whole.wheel, "--max-size", "150kB")
    for part in (done.wheel, *companions_of(done)):
        files = read_sound_wheel(part)
        (sbom,) = (json.loads(data) for name, data in files.items() if "/sboms/" in name)
        (dll,) = (name for name in files if name.endswith(".dll"))
        assert [component["bom-ref"] for component in sbom["components"]] == [dll]
        assert b"terms" in files.values()
        assert stored_bytes(part, dll) == stored_bytes(whole.wheel, f"pkg.libs/{Path(dll).name}")


def test_a_family_stays_together_where_it_can(native, tmp_path):
    sizes = {"cublas64_11.dll": 60, "cufft64_10.dll": 30, "cudnn64_7.dll": 40, "x.dll": 50}
    libs = place(tmp_path / "libs", *(bulky(name, size * KB) for name, size in sizes.items()))
    wheel = torch_wheel(tmp_path, bulky("torch_cuda.dll", 80 * KB, *sizes))
    done = native.repair(wheel, "--add-path", libs, "--max-size", "105kB")
    assert sorted(map(dlls_in, companions_of(done))) == [
        ["cublas64_11.dll", "cufft64_10.dll"],
        ["cudnn64_7.dll", "x.dll"],
    ]


def test_every_limit_is_met_or_refused(native, tmp_path):
    """Limits around the exact sizes, where the added metadata decides."""
    wheel, libs = chain_case(tmp_path)
    whole = native.repair(wheel, "--add-path", libs, into="whole").wheel
    size = whole.stat().st_size
    assert not native.repair(whole, "--max-size", str(size + 1)).json["changed"]
    counts = set()
    for limit in [size, *range(100_500, 104_500, 250), *range(201_500, 205_500, 500)]:
        done = native.repair(whole, "--max-size", str(limit), into=str(limit), status=None)
        outputs = list((tmp_path / str(limit)).glob("*"))
        assert all(output.stat().st_size < limit for output in outputs)
        assert bool(outputs) == (done.status == 0)
        counts.add(len(outputs))
    assert counts >= {0, 2, 3, 4}


def test_a_limit_that_cannot_be_met_names_the_file(tool, tmp_path):
    wheel, libs = chain_case(tmp_path)
    place(libs, bulky("b.dll", 200 * KB, "c.dll"))
    done = tool.repair(wheel, "--add-path", libs, "--max-size", "150kB", status=1)
    assert "can hold pkg.libs/b-" in done.json["error"]["message"]
    own = torch_wheel(tmp_path, bulky("torch_cuda.dll", 90 * KB), bulky("torch_cpu.dll", 80 * KB))
    done = tool.repair(own, "--max-size", "150kB", status=1)
    assert "torch/lib/torch_cuda.dll" in done.json["error"]["message"]
    assert not list((tmp_path / "wheelhouse").glob("*"))


def test_what_loads_before_any_snippet_stays(native, tmp_path):
    _, libs = chain_case(tmp_path)
    wheel = make_wheel(tmp_path / "top", {"m.pyd": Dll("m.pyd", ["a.dll"]).build()})
    done = native.repair(wheel, "--add-path", libs, "--max-size", "250kB", status=1)
    assert "must stay in the main wheel" in done.json["error"]["message"]


def test_a_dll_that_imports_python_stays(native, tmp_path):
    tied = bulky("tied.dll", 100 * KB, symbols={"python311.dll": ["PyLong_FromLong"]})
    libs = place(tmp_path / "libs", tied, bulky("free.dll", 50 * KB))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["tied.dll", "free.dll"]))
    done = native.repair(wheel, "--add-path", libs, "--max-size", "130kB", "--no-mangle-all")
    assert [dlls_in(wheel) for wheel in companions_of(done)] == [["free.dll"]]


@pytest.mark.wine
def test_a_ctypes_package_reaches_its_companions(native, tmp_path):
    _, libs = chain_case(tmp_path)
    code = b"import ctypes, os\ne = ctypes.CDLL(os.path.join(__path__[0], 'e.dll'), winmode=0)\n"
    files = {"pkg/__init__.py": code} | inside("pkg", Dll("e.dll", ["a.dll"]))
    done = native.repair(make_wheel(tmp_path, files), "--add-path", libs, "--max-size", "150kB")
    assert computes("import pkg; print(pkg.e.value_e())", done.wheel, *companions_of(done)) == "4"


def test_all_outputs_appear_or_none(tool, tmp_path):
    wheel, libs = chain_case(tmp_path)
    (tmp_path / "wheelhouse" / wheel.name / "in the way").mkdir(parents=True)
    tool(wheel, "--add-path", libs, "--max-size", "150kB", status=1)
    assert [path.name for path in (tmp_path / "wheelhouse").iterdir()] == [wheel.name]


@pytest.mark.wine
def test_in_place_puts_the_companions_beside_the_wheel(tool, tmp_path):
    wheel, libs = chain_case(tmp_path)
    tool(wheel, "--add-path", libs, "--in-place")
    assert "--in-place" in tool(wheel, "-w", "dist", "--max-size", "250kB", status=1).err
    tool(wheel, "--in-place", "--max-size", "250 KiB")
    assert computes(VALUE, *wheel.parent.iterdir()) == "4"
    assert len(zipfile.ZipFile(wheel).namelist()) > len(list(wheel.parent.iterdir())) == 2


@pytest.mark.parametrize("size", ["", "0", "big", "2TB", "-1MB", "1,5GB", "1.2.3MB"])
def test_a_bad_size_is_wrong_usage(native, size):
    assert "--max-size" in native("x.whl", f"--max-size={size}", status=2).err
