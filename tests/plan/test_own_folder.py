"""A package with its own DLL folder uses the DLLs there, whatever its loader does."""

import pytest

from fixtures import odd_binaries as odd
from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place, torch_wheel
from support.proof import assert_settled, prove, run
from support.python import VALUE, output_of
from support.running import run_test

REGISTERS = """
import ctypes, glob, os
lib = os.path.join(os.path.dirname(__file__), "lib")
os.add_dll_directory(lib)
"""
LOADS_ALL = "for dll in glob.glob(os.path.join(lib, '*.dll')):\n    ctypes.CDLL(dll)\n"
ASKS_FIRST = "import cuda.pathfinder\n"
CALL = "import torch._C; print(torch._C.value())"
# Like the real one, it takes a DLL that is loaded, and else the first on PATH.
FINDER = b"import ctypes\nctypes.WinDLL('kernel32').LoadLibraryW('cublas64_12.dll')\n"
CUBLAS = Dll("cublas64_12.dll", value=10)


def torch_with(folder, loader, *dlls):
    extra = {"torch/__init__.py": loader.encode()} | inside("torch", Dll("_C.pyd", [dlls[0].name]))
    return torch_wheel(folder, *dlls, cuda="12.6", extra=extra)


@pytest.fixture
def finder(tmp_path):
    return make_wheel(tmp_path / "finder", {"cuda/pathfinder.py": FINDER}, "finder")


def beside_another_cublas(folder, code):
    other = place(folder / "other", Dll(CUBLAS.name, value=500))
    return f"import os; os.environ['PATH'] += {';Z:' + str(other)!r}\n{code}"


@pytest.mark.parametrize(
    "importer",
    [
        Dll("torch_cuda.dll", delay=["a.dll"]),
        Dll("torch_cuda.dll", **odd.opener_fields("a.dll")),
    ],
    ids=["delayed", "opened"],
)
@pytest.mark.wine
def test_what_the_loader_leaves_out_is_preloaded(native, tmp_path, importer):
    wheel = torch_with(tmp_path, REGISTERS, importer, Dll("a.dll", value=10))
    assert native.check(wheel).problems == ["unreachable-dll"] * bool(importer.delay)
    prove(native, wheel, CALL, "12")


@pytest.mark.wine
def test_a_loader_that_is_sure_to_load_all_needs_no_snippet(native, tmp_path):
    dlls = [Dll("torch_cuda.dll", delay=[CUBLAS.name]), CUBLAS]
    wheel = torch_with(tmp_path, REGISTERS + LOADS_ALL, *dlls)
    assert not native.repair(wheel).json["changed"]
    assert output_of(run(CALL, wheel)) == "12"


@pytest.mark.wine
def test_one_that_only_may_gets_it_with_a_warning(native, tmp_path):
    loader = f"{REGISTERS}if 'EAGER' in os.environ:\n    " + LOADS_ALL.replace("\n ", "\n     ")
    wheel = torch_with(tmp_path, loader, Dll("torch_cuda.dll", delay=[CUBLAS.name]), CUBLAS)
    assert native.check(wheel).problems == ["unreachable-dll"]
    prove(native, wheel, CALL, "12")


@pytest.mark.parametrize("loader", [REGISTERS, REGISTERS + LOADS_ALL], ids=["lazy", "eager"])
@pytest.mark.wine
def test_its_own_copy_comes_before_a_finders(native, tmp_path, finder, loader):
    wheel = torch_with(tmp_path, ASKS_FIRST + loader, Dll("torch_cuda.dll", [CUBLAS.name]), CUBLAS)
    assert "line 1 imports `cuda`" in native.check(wheel).finding("shadowed-dll")["message"]
    prove(native, wheel, beside_another_cublas(tmp_path, CALL), "12", beside=[finder])


def test_a_finder_that_comes_after_the_loader_is_harmless(native, tmp_path):
    loader = REGISTERS + LOADS_ALL + ASKS_FIRST
    wheel = torch_with(tmp_path, loader, Dll("torch_cuda.dll", [CUBLAS.name]), CUBLAS)
    assert native.check(wheel, "--strict").problems == []
    assert not native.repair(wheel).json["changed"]


@pytest.mark.wine
def test_any_other_wheel_beats_the_finder_too(native, tmp_path, finder):
    init = {"pkg/__init__.py": ASKS_FIRST.encode()}
    wheel = package_wheel(tmp_path, Dll("m.pyd", [CUBLAS.name]), extra=init)
    options = ["--add-path", place(tmp_path / "libs", CUBLAS)]
    prove(native, wheel, beside_another_cublas(tmp_path, VALUE), "11", *options, beside=[finder])


def test_a_wheel_that_takes_a_decoy_fails_its_test(exe, native, tmp_path, finder):
    wheel = torch_with(
        tmp_path, ASKS_FIRST + REGISTERS, Dll("torch_cuda.dll", [CUBLAS.name]), CUBLAS
    )
    failed = run_test(exe, CALL, wheel, finder, status=1)
    assert "took a decoy of cublas64_12.dll" in failed.finding("outside-dll")["message"]
    repaired = native.repair(wheel)
    assert_settled(native, repaired)
    assert run_test(exe, CALL, repaired.wheel, finder).problems == []


def test_cuda_path_leads_to_the_decoys(exe, native, tmp_path):
    loader = "import os\nos.add_dll_directory(os.path.join(os.environ['CUDA_PATH'], 'bin'))\n"
    init = {"pkg/__init__.py": loader.encode()} | inside("pkg/lib", CUBLAS)
    wheel = package_wheel(tmp_path, Dll("m.pyd", [CUBLAS.name]), extra=init)
    assert run_test(exe, VALUE, wheel, status=1).subjects("outside-dll") == [CUBLAS.name]
    assert run_test(exe, VALUE, native.repair(wheel).wheel).problems == []


@pytest.mark.wine
def test_a_back_end_that_the_package_chooses_is_not_preloaded(native, tmp_path):
    crashing = Dll("kernels_avx512.dll", on_load="__builtin_trap();")
    files = {"pkg/__init__.py": REGISTERS.encode()}
    files |= inside("pkg/lib", crashing, Dll("other.dll", on_load="__builtin_trap();"))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=files)
    libs = write_files(tmp_path / "libs", {"a.dll": Dll("a.dll", value=10).build()})
    prove(native, wheel, VALUE, "11", "--lib-dir", "pkg/lib", "--add-path", libs)
