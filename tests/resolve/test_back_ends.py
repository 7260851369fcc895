"""Alternative back ends, libraries that are linked in, and modules under the wrong name."""

import pytest

from fixtures.dlls import Dll, fatbin
from fixtures.published import published
from fixtures.source_build import CUDNN_8
from fixtures.wheels import make_wheel
from support.gpu import cudnn_8, nvidia, with_containers
from support.making import ctypes_wheel, inside, package_wheel, place, torch_wheel
from support.proof import prove, run
from support.python import VALUE

BACK_ENDS = [Dll(f"video{n}.pyd", [f"codec-{n}.dll", f"format-{n}.dll"]) for n in (4, 5)]


@pytest.mark.wine
def test_alternatives_are_one_note_and_get_what_is_found(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), *BACK_ENDS)
    (note,) = native.check(wheel, "--strict").json["findings"]
    assert (note["code"], len(note["details"])) == ("optional-dll", 4)
    libs = place(tmp_path / "libs", "codec-5.dll", "format-5.dll")
    repaired = prove(
        native, wheel, "import pkg.video5 as v; print(v.value())", "3", "--add-path", libs
    )
    assert "codec-4.dll" in repaired.finding("optional-dll")["message"]


@pytest.mark.parametrize(
    ("dlls", "init"),
    [
        (BACK_ENDS, ""),
        ([Dll("m.pyd"), *BACK_ENDS], "from . import video4"),
        ([Dll("m.pyd"), Dll("part1.pyd", ["a.dll"]), Dll("part2.pyd", ["a.dll"])], ""),
        ([Dll("m.pyd"), Dll("part1.pyd", ["a.dll"]), Dll("part2.pyd", ["b.dll"])], ""),
    ],
    ids=["nothing else", "imported", "one release", "other libraries"],
)
def test_modules_that_are_no_choice_are_still_refused(native, tmp_path, dlls, init):
    wheel = package_wheel(tmp_path, *dlls, extra={"pkg/__init__.py": init.encode()})
    assert native.repair(wheel, status=1).problems == ["missing-dll"]


def test_optional_libraries_are_one_warning(native, tmp_path):
    dlls = [Dll("engine.dll"), Dll("gpu.dll", ["x.dll", "y.dll"]), Dll("net.dll", ["z.dll"])]
    finding = native.repair(ctypes_wheel(tmp_path, *dlls)).finding("missing-dll")
    assert finding["severity"] == "warning"
    assert all(name in finding["message"] for name in ("x.dll", "y.dll", "z.dll"))


def test_a_card_is_served_by_any_back_end(native, tmp_path):
    old = with_containers("gpu_cuda11.dll", (1, "sm_50 sm_75"))
    new = with_containers("gpu_cuda13.dll", (1, "sm_75 sm_120"))
    wheel = ctypes_wheel(tmp_path, Dll("engine.dll"), old, new)
    served = native.check(wheel, "--gpu", "5.0;7.5;12.0", "--strict").json["gpu"]["served_by"]
    assert [served[card] for card in ("5.0", "7.5", "12.0")] == [
        [old.name],
        [old.name, new.name],
        [new.name],
    ]
    assert (
        "each of the 2"
        in native.check(wheel, "--gpu", "3.5", status=1).finding("gpu-unsupported")["message"]
    )
    linked = ctypes_wheel(tmp_path, Dll("engine.dll", [old.name, new.name]), old, new)
    native.check(linked, "--gpu", "5.0", status=1)


@pytest.mark.heavy
def test_bitsandbytes_serves_a_gtx_1080(native):
    text = native("show", published("bitsandbytes==0.51.0"), "--gpu", "GTX 1080").out
    assert text.startswith("GPU 6.1 (GTX 1080): supported, by libbitsandbytes_cuda118.dll, ")
    assert "cuda130" not in text.splitlines()[0]


def test_a_container_with_no_kernel_decides_nothing(native, tmp_path):
    (tmp_path / "empty.ptx").write_text(".version 8.8\n.target sm_75\n.address_size 64\n")
    nvidia(tmp_path, "ptxas", "-arch=sm_75", "empty.ptx", "-o", "empty.cubin")
    nvidia(tmp_path, "fatbinary", "--create=out", "-64", "--image3=kind=elf,sm=75,file=empty.cubin")
    empty = (tmp_path / "out").read_bytes()
    own = Dll("torch_cuda.dll", sections={".nv_fatb": 2 * empty + fatbin("sm_35")[".nv_fatb"]})
    wheel = torch_wheel(tmp_path, own, Dll("nvblas64_11.dll", sections={".nv_fatb": empty}))
    assert len(native.check(wheel, "--gpu", "3.5", "--strict").json["gpu"]["binaries"]) == 1
    native.check(wheel, "--gpu", "7.5", status=1)


@pytest.mark.parametrize(
    ("targets", "options", "warns"),
    [("sm_50", [], True), ("sm_50", ["--gpu", "5.0"], False), ("sm_35 sm_50", [], False)],
)
def test_a_library_that_takes_cards_away(native, tmp_path, targets, options, warns):
    own = with_containers(
        "torch_cuda.dll", (1, "sm_35 sm_50 compute_50"), imports=["cudnn64_8.dll"]
    )
    environment = {"PATH": cudnn_8(tmp_path / "cudnn", targets, 1)}
    repaired = native.repair(torch_wheel(tmp_path, own, cuda="11.8"), *options, env=environment)
    assert repaired.problems == ["gpu-not-built"] * warns
    if warns:
        finding = repaired.finding("gpu-not-built")
        assert "3.5 (Tesla K40) and 3.7" in finding["message"]
        assert "use cuDNN 8.7," in finding["hint"]


@pytest.mark.parametrize(
    ("version", "severity"), [("8.9.5.29", "note"), ("8.9.3.28", "warning"), ("", "warning")]
)
def test_zlib_is_only_a_note_for_a_cudnn_that_holds_it(native, tmp_path, version, severity):
    wheel = torch_wheel(tmp_path, Dll("torch_cuda.dll", ["cudnn64_8.dll"]))
    libs = place(tmp_path / "libs", Dll("cudnn64_8.dll", version=version), *CUDNN_8)
    assert (
        native.repair(wheel, "--add-path", libs).finding("missing-companion")["severity"]
        == severity
    )
    assert "zlibwapi.dll" in native.repair(wheel, "--add-path", place(libs, "zlibwapi.dll")).added


@pytest.mark.parametrize(
    ("names", "reported"),
    [
        (["mkl_def.2.dll", "mkl_avx2.2.dll"], []),
        (["mkl_def.2.dll", "mkl_avx2.2.dll", "mkl_rt.2.dll"], ["mkl_rt.2.dll"]),
        (["mkl_def.2.dll"], ["mkl_def.2.dll"]),
    ],
)
def test_a_library_that_is_linked_in_is_not_missing(native, tmp_path, names, reported):
    module = Dll(
        "m.pyd", code=f"const char* names[] = {{{str(names)[1:-1].replace(chr(39), chr(34))}}};"
    )
    assert native.check(package_wheel(tmp_path, module)).subjects("mentioned-dll") == reported


@pytest.mark.parametrize(
    ("dlls", "problems"),
    [
        (["vcomp140.dll", "libiomp5md.dll"], []),
        (["libomp.dll", "libiomp5md.dll"], ["multiple-openmp"]),
    ],
)
def test_only_two_runtimes_of_intels_kind_abort(native, tmp_path, dlls, problems):
    wheel = torch_wheel(tmp_path, Dll("c10.dll", dlls), *map(Dll, dlls))
    assert native.check(wheel).problems == problems


@pytest.mark.parametrize(
    ("requires", "missing"),
    [
        (">=3.9", []),
        (">= 3.5, <4", ["vcruntime140_1.dll"]),
        (">=3.4", ["vcruntime140.dll", "vcruntime140_1.dll"]),
    ],
)
def test_requires_python_says_which_runtime_python_brings(native, tmp_path, requires, missing):
    metadata = f"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\nRequires-Python: {requires}\n"
    engine = Dll("engine.dll", ["vcruntime140.dll", "vcruntime140_1.dll"])
    wheel = ctypes_wheel(tmp_path, engine, extra={"pkg-1.0.dist-info/METADATA": metadata.encode()})
    assert [
        dll["name"] for dll in native.check(wheel).json["dlls"] if dll["origin"] == "missing"
    ] == missing


@pytest.mark.wine
@pytest.mark.parametrize(
    "name",
    [
        "pyd",
        "m.so",
        "m.dll",
        "m_d.pyd",
        "m.cp310-win_amd64.pyd",
        "m.cp311-win32.pyd",
        "m.abi3.pyd",
        "other.pyd",
    ],
)
@pytest.mark.wine
def test_a_module_under_a_name_that_python_does_not_try(native, tmp_path, name):
    wheel = package_wheel(tmp_path, extra={f"pkg/{name}": Dll("m.pyd").build()})
    assert run(VALUE, wheel).returncode == 1
    assert native.check(wheel, status=1).subjects("unimportable-module") == [f"pkg/{name}"]
    assert native.repair(wheel, status=1).problems == ["unimportable-module"]


@pytest.mark.parametrize(
    ("names", "tag", "init"),
    [
        (["m.cp311-win_amd64.pyd"], "cp311-cp311", ""),
        (["m.PYD"], "cp311-cp311", ""),
        (["m.cp310-win_amd64.pyd", "m.cp311-win_amd64.pyd"], "cp311-cp311", ""),
        (["m.cp310-win_amd64.pyd"], "cp310-none", ""),
        (["m.pypy310-pp73-win_amd64.pyd"], "pp310-pypy310_pp73", ""),
        (["m/__init__.pyd"], "cp311-cp311", ""),
        (["m.bin"], "cp311-cp311", "load(here + '/m.bin')"),
    ],
)
def test_names_that_are_tried_or_loaded_by_hand(native, tmp_path, names, tag, init):
    files = {f"pkg/{name}": Dll("m.pyd").build() for name in names} | {
        "pkg/__init__.py": init.encode()
    }
    native.check(make_wheel(tmp_path, files, tag=f"{tag}-win_amd64"), "--strict")


def test_findings_of_one_kind_share_a_line_and_a_hint(native, tmp_path):
    plugins = inside("pkg/plugins", *(Dll(f"{name}.dll", ["absent.dll"]) for name in "abc"))
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra=plugins)
    first, hint, _ = native("check", wheel).out.splitlines()
    assert "likewise pkg/plugins/b.dll, pkg/plugins/c.dll" in first
    assert hint.startswith("  hint:")
    assert (
        native("check", "-v", wheel).out.count("warning[")
        == len(native.check(wheel).json["findings"])
        == 3
    )
