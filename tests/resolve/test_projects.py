"""Any required project can hold a wheel's DLLs, and no option takes away one that is opened."""

import json
import random

import pytest

from fixtures.dlls import Dll
from fixtures.odd_binaries import opener_fields, program
from fixtures.wheels import make_wheel
from support.judges import read_sound_wheel, read_tree
from support.making import inside, package_wheel, place, torch_wheel
from support.proof import assert_fails_for_a_dll, assert_settled, exit_code_of, run
from support.python import VALUE, output_of

CUDART = "cudart64_110.dll"
HERE = "import ctypes, os\nlib = os.path.join(os.path.dirname(__file__), 'lib')\n"


def bulky(name, *imports, **fields):
    return Dll(name, imports, sections={".bulk": random.Random(name).randbytes(50_000)}, **fields)


def with_init(code):
    return {"pkg/__init__.py": code.encode()}


def outputs(tmp_path, folder="wheelhouse"):
    return sorted((tmp_path / folder).iterdir())


@pytest.mark.wine
@pytest.mark.parametrize("imports_it", [True, False])
def test_a_required_wheel_of_the_set_supplies_its_dll(native, tmp_path, imports_it):
    base = package_wheel(
        tmp_path, Dll("b.pyd", ["core.dll"]), Dll("core.dll", value=10), name="base"
    )
    init = with_init("import base.b\n" * imports_it)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["core.dll"]), extra=init, requires=["base"])
    native(wheel, base, "--add-path", place(tmp_path / "libs", "core.dll"))
    assert not [name for name in read_sound_wheel(outputs(tmp_path)[1]) if name.endswith(".dll")]
    native("check", "--strict", *outputs(tmp_path))
    assert output_of(run(VALUE, *outputs(tmp_path))) == "11"


def test_a_wheel_of_the_set_that_is_not_required_supplies_nothing(native, tmp_path):
    base = package_wheel(tmp_path, Dll("core.dll"), name="base")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["core.dll"]))
    assert "missing-dll" in native("check", wheel, base, status=1).out


def test_what_a_lent_dll_opens_by_name(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["cudnn64_8.dll"]))
    libs = place(tmp_path / "libs", "zlibwapi.dll")
    done = native.repair(wheel, "--require", "nvidia-cudnn-cu11", "--add-path", libs)
    native("check", "--strict", done.wheel)


def test_torch_and_an_extension_share_a_requirement(native, tmp_path):
    torch = torch_wheel(tmp_path, Dll("c10.dll", [CUDART]), cuda="11.8")
    module, init = Dll("m.pyd", ["c10.dll", CUDART]), with_init("import torch\n")
    extension = package_wheel(tmp_path, module, extra=init, requires=["torch"])
    native(torch, extension, "--require", "nvidia-cuda-runtime-cu11")
    native(extension, torch, "--require", "nvidia-cuda-runtime-cu11", "-w", "other")
    assert read_tree(tmp_path / "wheelhouse") == read_tree(tmp_path / "other")
    native("check", "--strict", *outputs(tmp_path))


@pytest.mark.parametrize("variable", ["x", "preloaded", "folders"])
def test_a_dll_that_python_opens_is_not_dropped(native, tmp_path, variable):
    init = with_init(f"{HERE}{variable} = ctypes.CDLL(os.path.join(lib, 'a.dll'))\n")
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra=init | inside("pkg/lib", Dll("a.dll")))
    assert "pkg/__init__.py" in native(wheel, "--drop", "a.dll", status=1).err


@pytest.mark.wine
@pytest.mark.parametrize(
    "option", [["--max-size", "52kB"], ["--require", "nvidia-cuda-runtime-cu11"]]
)
@pytest.mark.parametrize("opens", [True, False])
def test_a_folder_that_python_uses(native, tmp_path, option, opens):
    """It survives its last file, and a file that is opened by its path stays."""
    code = f"ctypes.CDLL(os.path.join(lib, '{CUDART}'))" if opens else "os.add_dll_directory(lib)"
    files = with_init(HERE + code) | inside("pkg/lib", bulky(CUDART, value=10))
    wheel = package_wheel(tmp_path, Dll("m.pyd", [CUDART]), extra=files)
    done = native(
        wheel, "--lib-dir", "pkg/lib", *option, status=int(opens and "--max-size" in option)
    )
    if opens:
        assert "pkg/__init__.py, line 3" in done.err
        return
    theirs = inside("nvidia/cuda_runtime/bin", Dll(CUDART, value=10))
    runtime = make_wheel(tmp_path, theirs, "nvidia_cuda_runtime_cu11")
    assert output_of(run(VALUE, *outputs(tmp_path), runtime)) == "11"
    native("check", "--strict", *outputs(tmp_path), "--lib-dir", "pkg/lib")


def plugin_case(folder):
    opener = bulky("a.dll", "b.dll", **opener_fields("plug.dll", beside=True))
    libs = place(folder / "libs", opener, bulky("b.dll"), bulky("plug.dll", value=10))
    options = ["--add-path", libs, "--include", "plug.dll", "--max-size", "110kB"]
    return package_wheel(folder, Dll("m.pyd", ["a.dll"])), options


@pytest.mark.wine
def test_a_split_keeps_a_dll_beside_the_one_that_opens_it(native, tmp_path):
    wheel, options = plugin_case(tmp_path)
    native(wheel, *options)
    assert len(outputs(tmp_path)) > 1
    assert output_of(run(VALUE, *outputs(tmp_path))) == "13"


def test_a_split_set_needs_no_second_repair(native, tmp_path):
    wheel, options = plugin_case(tmp_path)
    native(wheel, *options)
    for given in ([outputs(tmp_path)[0]], outputs(tmp_path)):
        results = json.loads(native("--json", *given, *options, "-w", "again").out)["results"]
        assert not any(result["changed"] for result in results)
    assert read_tree(tmp_path / "again") == read_tree(tmp_path / "wheelhouse")


def test_show_prints_the_split_or_why_there_is_none(native, tmp_path):
    wheel, options = plugin_case(tmp_path)
    shown = native("show", wheel, *options).out
    assert "kB packed" in native("show", wheel, *options[:-1], "30kB", status=1).err
    native(wheel, *options)
    assert all(path.name in shown for path in outputs(tmp_path))


def test_one_companion_name_never_stands_for_two_contents(native, tmp_path):
    wheel, options = plugin_case(tmp_path)
    for level in ("1", "12"):
        native(wheel, *options, "--compression-level", level, "-w", level)
    fast, small = read_tree(tmp_path / "1"), read_tree(tmp_path / "12")
    assert fast.keys() & small.keys() == {wheel.name}


def test_a_split_leaves_the_findings_as_they_are(native, tmp_path):
    libs = place(tmp_path / "libs", bulky("a.dll", "b.dll"), bulky("b.dll"))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), bulky("idle.dll", "absent.dll"))
    whole = native.repair(wheel, "--add-path", libs, into="whole")
    split = native.repair(wheel, "--add-path", libs, "--max-size", "110kB")
    assert split.json["companions"]
    assert split.json["findings"] == whole.json["findings"] != []
    assert native.check(split.wheel).json["findings"] == native.check(whole.wheel).json["findings"]


@pytest.mark.wine
def test_both_copies_of_a_dll_are_patched(native, tmp_path):
    files = inside("torch/bin", Dll("a.dll", ["b.dll"]))
    wheel = torch_wheel(tmp_path, Dll("c.dll", ["a.dll"]), extra=files)
    done = native.repair(wheel, "--mangle", "--add-path", place(tmp_path / "libs", "b.dll"))
    for folder in ("lib", "bin"):
        code = f"""import ctypes, os, torch
os.add_dll_directory(torch.__path__[0] + '/lib')
print(ctypes.CDLL(torch.__path__[0] + '/{folder}/a.dll').value_a())"""
        assert output_of(run(code, done.wheel)) == "2"


@pytest.mark.wine
@pytest.mark.parametrize("folder", ["", "bin/"])
def test_a_programs_copy_is_not_taken_for_the_projects(native, tmp_path, folder):
    files = with_init(HERE + "os.add_dll_directory(lib)") | inside("pkg/lib", Dll("core.dll"))
    files[f"pkg/{folder}t.exe"] = program("t.exe", ["core.dll"])
    base = package_wheel(tmp_path, Dll("b.pyd"), extra=files)
    init = {"ext/__init__.py": b"import pkg"}
    module = Dll("m.pyd", ["core.dll"])
    wheel = package_wheel(tmp_path, module, extra=init, name="ext", requires=["pkg"])
    native(base, wheel, "--analyze-existing-exes")
    assert f"pkg/{folder}core.dll" in read_sound_wheel(outputs(tmp_path)[1])
    native("check", "--strict", *outputs(tmp_path))
    assert output_of(run("import ext.m; print(ext.m.value())", *outputs(tmp_path))) == "2"


def runtime_wheel(folder):
    files = inside("nvidia/cuda_runtime/bin", Dll(CUDART, value=10))
    return make_wheel(folder / "dist", files, "nvidia_cuda_runtime_cu11", "11.8.89")


@pytest.mark.wine
def test_a_namespace_package_that_opens_a_dll_reaches_what_is_lent(native, tmp_path):
    init = with_init(HERE + "m = ctypes.CDLL(os.path.join(lib, 'm.dll'))")
    wheel = package_wheel(tmp_path, extra=init | inside("pkg/lib", Dll("m.dll", [CUDART])))
    runtime, code = runtime_wheel(tmp_path), "import pkg; print(pkg.m.value_m())"
    assert_fails_for_a_dll(run(code, wheel, runtime), "11")
    native(wheel, runtime, "--require", "nvidia-cuda-runtime-cu11", "--namespace-pkg", "pkg")
    native("check", "--strict", *outputs(tmp_path))
    assert output_of(run(code, *outputs(tmp_path))) == "11"


@pytest.mark.parametrize("step", [1, -1])
def test_an_extension_sees_torch_as_repaired_beside_a_required_wheel(native, tmp_path, step):
    torch = torch_wheel(tmp_path, Dll("c10.dll", [CUDART, "a.dll"]))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["c10.dll", "a.dll"]), requires=["torch"])
    wheels = [runtime_wheel(tmp_path), wheel, torch][::step]
    libs = place(tmp_path / "libs", "a.dll")
    native(*wheels, "--add-path", libs, "--require", "nvidia-cuda-runtime-cu11")
    assert not [name for name in read_sound_wheel(outputs(tmp_path)[1]) if name.endswith(".dll")]


def test_a_lent_dll_that_no_python_can_reach(native, tmp_path):
    wheel = make_wheel(tmp_path / "dist", inside("pkg", Dll("m.dll", [CUDART])))
    said = native(wheel, runtime_wheel(tmp_path), "--require", "nvidia-cuda-runtime-cu11").err
    assert "[unreachable-dll]" in said
    assert "leave out `--require`" in said


OPENER = Dll("a.dll", **opener_fields("plug.dll", beside=True))
PLUG = Dll("plug.dll", ["b.dll"], value=10)


@pytest.mark.wine
def test_a_copy_for_a_library_keeps_what_it_opens_beside_itself(native, tmp_path):
    init = with_init(HERE + "m = ctypes.CDLL(os.path.join(lib, '../m.dll'))")
    extra = init | inside("pkg/lib", OPENER, PLUG, Dll("b.dll"))
    wheel = package_wheel(tmp_path, Dll("m.dll", ["a.dll"]), extra=extra)
    repaired = native.repair(wheel, "--namespace-pkg", "pkg")
    assert output_of(run("import pkg; print(pkg.m.value_m())", repaired.wheel)) == "13"


@pytest.mark.wine
def test_a_copy_in_torch_lib_keeps_what_it_opens_beside_itself(native, tmp_path):
    extra = inside("torch/bin", OPENER, PLUG, Dll("b.dll"))
    repaired = native.repair(torch_wheel(tmp_path, Dll("c.dll", ["a.dll"]), extra=extra))
    code = "import ctypes, torch; print(ctypes.CDLL(torch.__path__[0] + '/lib/c.dll').value_c())"
    assert output_of(run(code, repaired.wheel)) == "13"
    assert_settled(native, repaired)


def test_a_neighbour_that_cannot_load_stays_out_of_torch_lib(native, tmp_path):
    extra = inside("torch/bin", OPENER, PLUG)
    repaired = native.repair(torch_wheel(tmp_path, Dll("c.dll", ["a.dll"]), extra=extra))
    assert "torch/lib/a.dll" in repaired.members
    assert "torch/lib/plug.dll" not in repaired.members


@pytest.mark.wine
@pytest.mark.parametrize("is_held", [True, False])
def test_a_programs_copy_keeps_what_it_opens_beside_itself(native, tmp_path, is_held):
    dlls = [OPENER, PLUG, Dll("b.dll")]
    extra = {"pkg/bin/t.exe": program("t.exe", ["a.dll"])}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), *dlls * is_held, extra=extra)
    options = ["--add-path", place(tmp_path / "libs", *dlls), "--include", "plug.dll"]
    repaired = native.repair(wheel, *options, "--analyze-existing-exes")
    assert exit_code_of("pkg/bin/t.exe", repaired.wheel) == 13
