"""--drop, --slim and --require: less in the wheel, and it still computes."""

import json
import zipfile

import pytest

from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.dlls import Dll
from fixtures.source_build import OLD, make_source_build
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wheels import make_wheel, with_metadata, write_zip
from fixtures.wine import run_in_wine
from support.making import inside, mixed_bytes, package_wheel, place, simple_case, torch_wheel
from support.python import (
    MATMUL,
    PRODUCT,
    VALUE,
    WINDOWS,
    computes,
    install,
    make_venv,
    output_of,
    run_wheels,
    unpack,
    windows_pip,
)

METADATA = "pkg-1.0.dist-info/METADATA"
LICENSE = "pkg-1.0.dist-info/licenses/LICENSE.txt"
FILES = ["pkg/a.txt", "pkg/tests/b.txt", "pkg/tests/deep/c.bin", "pkg/tests.py", "pkg/Größe.lib"]


def requirements(members):
    (metadata,) = (data for name, data in members.items() if name.endswith("/METADATA"))
    prefix = "Requires-Dist: "
    return [x.removeprefix(prefix) for x in metadata.decode().splitlines() if x.startswith(prefix)]


@pytest.mark.parametrize(
    ("patterns", "dropped"),
    [
        ("*.txt", FILES[:2]),
        ("A.TXT", FILES[:1]),
        ("tests", FILES[1:3]),
        ("pkg\\tests\\", FILES[1:3]),
        ('"./pkg/tests/*.bin; *.lib"', [FILES[2], FILES[4]]),
        ("a.txt,GRÖßE.LIB", [FILES[0], FILES[4]]),
        ("*.dist-info/*", [LICENSE]),
    ],
)
def test_drop_takes_patterns_as_people_write_them(tool, tmp_path, patterns, dropped):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra=dict.fromkeys([*FILES, LICENSE], b"x"))
    done = tool.repair(wheel, "--drop", patterns)
    assert set(zipfile.ZipFile(wheel).namelist()) - set(done.members) == set(dropped)
    assert (sorted(done.json["dropped"]), done.problems) == (sorted(dropped), [])


def test_a_pattern_is_unused_only_if_no_target_has_a_match(native, tmp_path):
    first = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg/a.txt": b""})
    second = package_wheel(tmp_path, Dll("m.pyd"), name="other")
    assert native.repair(second, "--drop", "*.txt").subjects("option-unused") == ["--drop *.txt"]
    for wheels in ([first, second], [second, first]):
        assert "warning" not in native(*wheels, "--drop", "*.txt").err


@pytest.mark.wine
def test_what_only_a_dropped_binary_needed_is_not_bundled(native, tmp_path):
    libs = place(tmp_path / "libs", "a.dll", "only_for_tests.dll")
    extra = inside("pkg/tests", Dll("t.pyd", ["only_for_tests.dll", "nowhere.dll"]))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=extra)
    done = native.repair(wheel, "--add-path", libs, "--drop", "tests")
    assert (list(done.added), done.problems) == (["a.dll"], [])
    assert computes(VALUE, done.wheel) == "2"


@pytest.mark.parametrize(
    ("dlls", "user"),
    [
        ([Dll("m.pyd", ["b.dll"])], "pkg/m.pyd"),
        ([Dll("m.pyd", delay=["b.dll"])], "pkg/m.pyd"),
        ([Dll("m.pyd"), Dll("plugin.dll", ["b.dll"])], "pkg/plugin.dll"),
        ([Dll("m.pyd", ["a.dll"])], "a.dll"),
    ],
)
def test_a_binary_that_the_rest_needs_is_not_dropped(native, tmp_path, dlls, user):
    _, libs = simple_case(tmp_path)
    wheel = package_wheel(tmp_path, *dlls, Dll("b.dll"))
    done = native.repair(wheel, "--add-path", libs, "--drop", "b.dll", status=1)
    finding = done.finding("dropped-but-needed")
    assert (finding["subject"], user in finding["message"]) == ("pkg/b.dll", True)


@pytest.mark.parametrize(
    ("name", "code", "severity"),
    [
        ("x.pyd", "from . import x\n", "error"),
        ("x.pyd", "try:\n    from .x import f\nexcept ImportError:\n    pass\n", "warning"),
        ("x.dll", "import ctypes\nctypes.CDLL(__path__[0] + '/X.dll')\n", "error"),
        ("x.pyd", "# import x\nx = 1\nimport xml\n", None),
        ("x.dll", "import ctypes\ndef later(): ctypes.CDLL('libx.dll')\n", None),
    ],
)
def test_a_binary_that_python_loads_is_not_dropped(native, tmp_path, name, code, severity):
    extra = {"pkg/__init__.py": code.encode()}
    wheel = package_wheel(tmp_path, Dll("m.pyd"), Dll(name), extra=extra)
    done = native.repair(wheel, "--drop", name, status=int(severity == "error"))
    found = [f["severity"] for f in done.json["findings"] if f["code"] == "dropped-but-needed"]
    assert found == [severity] * bool(severity)


@pytest.mark.wine
def test_a_second_copy_or_one_that_python_has_may_be_dropped(native, tmp_path):
    module = Dll("m.pyd", ["a.dll"], symbols={"vcruntime140.dll": ["memcpy"]})
    extra = inside("pkg/old", Dll("a.dll", value=50))
    wheel = package_wheel(tmp_path, module, Dll("a.dll"), Dll("vcruntime140.dll"), extra=extra)
    done = native.repair(wheel, "--drop", "old;vcruntime140.dll")
    assert (len(done.json["dropped"]), done.problems) == (2, [])
    assert computes(VALUE, done.wheel) == "2"


def test_a_dropped_dll_leaves_the_sbom(native, tmp_path):
    libs = place(tmp_path / "libs", "a.dll", "t.dll")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), Dll("t.pyd", ["t.dll"]))
    first = native.repair(wheel, "--add-path", libs, into="first")
    done = native.repair(first.wheel, "--drop", "t.pyd;t-*.dll")
    sbom = json.loads(done.members["pkg-1.0.dist-info/sboms/wheelrepair.cdx.json"])
    assert [component["name"] for component in sbom["components"]] == ["a.dll"]


def test_slim_drops_dead_weight_and_keeps_what_extensions_need(native, tmp_path):
    build = make_source_build(tmp_path)
    done = native.repair(build.torch, "--slim", env=build.environment)
    lib = "dnnl.lib kineto.lib libprotobuf.lib libprotobuf-lite.lib libprotoc.lib c10.pdb"
    lib += " torch_cpu.pdb aoti_custom_ops.dll backend_with_compiler.dll jitbackend_test.dll"
    assert set(done.json["dropped"]) == {
        *(f"torch/lib/{name}" for name in lib.split()),
        *("torch/bin/protoc.exe", "torch/bin/test_api.exe", "torch/test/test_ops.dll"),
        *("torch/test/c10_Device_test.exe", "torch/test/cuda_half_test.exe"),
    }
    assert not set(done.json["dropped"]) & set(done.members)
    again = native.repair(done.wheel, "--slim", into="again")
    assert (again.json["changed"], again.problems) == (False, [])


@pytest.mark.parametrize(
    ("name", "adds", "drops"),
    [
        ("a.pdb", "--include-symbols", ["--slim"]),
        ("a.lib", "--include-imports", ["--drop", "*.lib"]),
    ],
)
def test_what_one_option_adds_another_does_not_drop(native, tmp_path, name, adds, drops):
    own = "torch/lib/c10" + name[1:]
    wheel = torch_wheel(tmp_path, Dll("c10.dll", ["a.dll"]), extra={own: b"x"})
    libs = write_files(place(tmp_path / "libs", "a.dll"), {name: b"x"})
    repaired = native.repair(wheel, "--add-path", libs, adds, *drops)
    assert own not in repaired.members
    assert f"torch/lib/{name}" in repaired.members
    assert not native.repair(repaired.wheel, adds, *drops, into="again").json["changed"]
    assert f"torch/lib/{name}" not in native.repair(repaired.wheel, *drops, into="less").members


def test_symbols_stay_when_their_dll_moves_to_a_companion(native, tmp_path):
    dlls = [Dll(name, sections={".bulk": mixed_bytes(60_000)}) for name in ("a.dll", "b.dll")]
    libs = write_files(place(tmp_path / "libs", *dlls), {"a.pdb": b"x", "b.pdb": b"x"})
    wheel = torch_wheel(tmp_path, Dll("c10.dll", ["a.dll", "b.dll"]))
    options = ["--slim", "--include-symbols", "--max-size", "50kB"]
    repaired = native.repair(wheel, "--add-path", libs, *options)
    assert repaired.json["companions"]
    assert not native.repair(repaired.wheel, *options, into="again").json["changed"]


def test_slim_keeps_what_is_linked_and_import_libraries(native, tmp_path):
    dlls = [Dll("torch_cpu.dll", ["x_test.dll"]), Dll("x_test.dll"), Dll("libprotobuf.dll")]
    dlls.append(Dll("y_test.dll", ["gtest.dll"]))
    wheel = torch_wheel(tmp_path, *dlls, extra={"torch/lib/libprotobuf.lib": b"!<arch>\n"})
    assert native.repair(wheel, status=1).problems == ["missing-dll"]
    done = native.repair(wheel, "--slim")
    assert (done.json["dropped"], done.problems) == (["torch/lib/y_test.dll"], [])


def lender(folder, name, files, requires=()):
    return make_wheel(folder, files, name.replace("-", "_"), "1.0", "py3-none-win_amd64", requires)


@pytest.mark.wine
def test_a_required_project_supplies_its_dlls_to_torch(tool, tmp_path):
    build = make_source_build(tmp_path)
    cufft = {"nvidia/cufft/bin/cufft64_10.dll": (build.toolkit / "bin/cufft64_10.dll").read_bytes()}
    cufft = lender(tmp_path, "nvidia-cufft-cu11", cufft)
    option = ["--require", "NVIDIA_cufft_cu11 >=1.0,<2"]
    done = tool.repair(build.torch, *option, env=build.environment)
    assert requirements(done.members) == ["NVIDIA_cufft_cu11 >=1.0,<2"]
    assert not [name for name in done.members if "cufft" in name]
    assert done.subjects("not-checked") == ["nvidia-cufft-cu11"]
    vision = tool.repair(
        build.torchvision, "--cuda-root", build.toolkit, env=build.environment
    ).wheel
    assert computes(build.script, done.wheel, vision, cufft) == build.result
    error = run_wheels("import torch", done.wheel).stderr
    assert "ImportError" in error
    assert "install nvidia-cufft-cu11" in error
    tool("check", "--strict", done.wheel)
    tool("check", "--strict", done.wheel, cufft)
    for again in ([], option):
        assert not tool.repair(done.wheel, *again, into="again").json["changed"]


def test_check_needs_the_requirement_the_loader_and_the_file(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["cufft64_11.dll"]))
    done = native.repair(wheel, "--require", "nvidia-cufft-cu12")
    files = {name: data for name, data in done.members.items() if ".dist-info" not in name}
    for name, requires in {
        "unrequired": [],
        "elsewhere": ["nvidia-cufft-cu12; platform_system == 'Linux'"],
    }.items():
        broken = make_wheel(tmp_path / name, files, requires=requires)
        assert native.check(broken, status=1).problems == ["missing-dll"]
    unreached = package_wheel(
        tmp_path / "unreached", Dll("m.pyd", ["cufft64_11.dll"]), requires=["nvidia-cufft-cu12"]
    )
    assert native.check(unreached, status=1).problems == ["missing-dll"]
    newer = lender(tmp_path, "nvidia-cufft-cu12", inside("nvidia/cufft/bin", Dll("cufft64_12.dll")))
    assert "lacks it" in native("check", done.wheel, newer, status=1).out


@pytest.mark.wine
@pytest.mark.heavy
def test_the_real_mkl_is_left_to_its_project(native, tmp_path):
    wheel = make_torch_wheel(tmp_path / "dist")
    done = native.repair(wheel, "--require", "mkl", env=make_build_machine(tmp_path))
    assert not [name for name in done.members if "mkl" in name or "libiomp" in name]
    native("check", "--strict", done.wheel)
    dlls = {
        "mkl": [*CONDA_PREFIX.glob("Library/bin/mkl_[cdi]*"), *CONDA_PREFIX.glob("*/*/mkl_avx*")],
        "intel_openmp": [CONDA_PREFIX / "Library/bin/libiomp5md.dll"],
    }
    for name, paths in dlls.items():
        files = {f"{name}-2025.3.data/data/Library/bin/{p.name}": p.read_bytes() for p in paths}
        members = with_metadata(
            files, name, "2025.3", "py3-none-any", ["intel-openmp"] * (name == "mkl")
        )
        write_zip(
            done.wheel.with_name(f"{name}-2025.3-py3-none-any.whl"), members, zipfile.ZIP_STORED
        )
    python = make_venv(tmp_path / "venv")
    windows_pip(python, "install", "--no-index", "--find-links", done.wheel.parent, "torch")
    assert output_of(run_in_wine([python, "-c", MATMUL], WINDOWS)) == PRODUCT


@pytest.mark.parametrize("python", ["win64", "win64-py37"])
@pytest.mark.wine
def test_an_installed_project_needs_no_catalog_entry(native, tmp_path, python):
    """Its DLL needs one that is bundled, so the two folders must reach each other."""
    _, libs = simple_case(tmp_path)
    theirs = lender(tmp_path, "fast-a", {"fast/bin/a.dll": (libs / "a.dll").read_bytes()})
    site = install(tmp_path / "env/Lib/site-packages", theirs)
    (libs / "a.dll").unlink()
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), tag="cp37-abi3-win_amd64")
    done = native.repair(wheel, "--require", "fast-a", "--add-path", [libs, site / "fast/bin"])
    assert (list(done.added), done.problems) == (["b.dll"], [])
    assert computes(VALUE, done.wheel, theirs, python=python) == "111"
    native("check", "--strict", done.wheel)


@pytest.mark.wine
def test_parts_that_are_opened_by_name_are_reached_too(native, tmp_path):
    """Even where no copy is on this machine, and where the build copied one into the wheel."""
    build = make_source_build(tmp_path)
    whole = native.repair(build.torch, env=build.environment, into="whole")
    parts = {n.replace("torch/lib", "nvidia/cudnn/bin"): d for n, d in whole.members.items()}
    cudnn = {name: data for name, data in parts.items() if "/bin/cudnn" in name}
    cublas = {n.replace("cudnn", "cublas"): d for n, d in parts.items() if "/bin/cublas" in n}
    theirs = [
        lender(tmp_path, "nvidia-cudnn-cu11", cudnn, ["nvidia-cublas-cu11"]),
        lender(tmp_path, "nvidia-cublas-cu11", cublas),
    ]
    done = native.repair(whole.wheel, "--require", "nvidia-cudnn-cu11==8.9.5.29")
    assert len(done.json["dropped"]) == len(cudnn) + len(cublas) == 9
    code = "import torch; print(torch._C.value())"
    assert computes(code, done.wheel, *theirs) == build.result.split()[4]
    assert native.check(done.wheel).problems == ["gpu-not-built"]


def test_a_project_for_another_toolkit_is_refused(native, tmp_path):
    build = make_source_build(tmp_path, OLD)
    option = ["--require", "nvidia-cufft-cu11"]
    done = native.repair(build.torch, *option, env=build.environment, status=1)
    assert any("is for CUDA 11" in finding["message"] for finding in done.json["findings"])


def test_an_unknown_project_is_required_with_a_warning(native, tmp_path):
    done = native.repair(package_wheel(tmp_path, Dll("m.pyd")), "--require", "nvidia-cuft-cu12")
    assert done.finding("option-unused")["hint"] == "did you mean nvidia-cufft-cu12?"


@pytest.mark.parametrize("ending", ["", "\n", "\n\nRequires-Dist: in the description\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_requirement_goes_among_the_headers(native, tmp_path, newline, ending):
    head = "Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\nLicense: first\n        second"
    extra = {METADATA: (head + ending).replace("\n", newline).encode()}
    done = native.repair(package_wheel(tmp_path, Dll("m.pyd"), extra=extra), "--require", "'tbb'")
    expected = f"{head}\nRequires-Dist: tbb" + (ending or "\n")
    expected = expected.replace("\n", newline)
    assert done.members[METADATA].decode() == expected


@pytest.mark.parametrize(
    "text", ["", "mkl tbb", "mkl=2025", "mkl\nName: x", "mkl; platform_system=='Linux'"]
)
def test_a_bad_requirement_is_wrong_usage(native, tmp_path, text):
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    assert "--require" in native(wheel, "--require", text, status=2).err


@pytest.mark.parametrize("option", ["--slim", "--drop=x", "--require=mkl", "--max-size=1GB"])
def test_a_folder_is_refused(native, tmp_path, option):
    site = unpack(tmp_path / "site", package_wheel(tmp_path, Dll("m.pyd")))
    assert "takes a wheel" in native(site / "pkg", option, status=1).err


@pytest.mark.parametrize(("version", "folder"), [("2.1", ""), ("2.4", "licenses/")])
def test_dropping_a_listed_licence_is_a_warning(native, tmp_path, version, folder):
    metadata = (
        f"Metadata-Version: {version}\nName: pkg\nVersion: 1.0\nLicense-File: third/COPYING\n"
    )
    files = {"METADATA": metadata.encode(), f"{folder}third/COPYING": b"x", "other/NOTES": b"x"}
    wheel = package_wheel(tmp_path, extra={f"pkg-1.0.dist-info/{n}": d for n, d in files.items()})
    assert native.repair(wheel, "--drop", "*.dist-info/other").problems == []
    dropped = native.repair(wheel, "--drop", f"*.dist-info/{folder}third")
    assert dropped.subjects("dropped-but-needed") == [f"pkg-1.0.dist-info/{folder}third/COPYING"]
