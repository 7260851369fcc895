"""`--require` is held against the release that pip will install."""

import email
import re
from dataclasses import replace

import pytest

from fixtures.dlls import Dll, fatbin
from fixtures.wheels import make_wheel
from support.gpu import cudnn_9
from support.making import inside, package_wheel, place
from support.proof import run
from support.python import VALUE, output_of, unpack

CUDNN, CUBLAS = "nvidia-cudnn-cu11", "nvidia-cublas-cu11"


def needing(folder, dll, **options):
    return package_wheel(folder, Dll("m.pyd", [dll], sections=fatbin("sm_35", "sm_50")), **options)


def required_by(done):
    return email.message_from_bytes(done.members["pkg-1.0.dist-info/METADATA"]).get_all(
        "Requires-Dist"
    )


def cublas(folder, version, place):
    files = inside(f"nvidia/cublas/{place}", Dll("cublas64_11.dll", value=10))
    return make_wheel(folder, files, "nvidia_cublas_cu11", version)


@pytest.mark.parametrize(
    ("project", "dll", "version", "pin"),
    [
        (CUDNN, "cudnn64_8.dll", "8.9.5.29", "==8.9.5.29"),
        (CUDNN, "cudnn64_8.dll", "8.7.0.84", "==8.9.4.25"),
        (CUDNN, "cudnn64_9.dll", "9.3.0.75", "==9.3.0.*"),
        (CUDNN, "cudnn64_8.dll", None, "==8.9.5.29"),
        ("nvidia-cuda-cupti-cu11", "cupti64_2022.2.1.dll", None, "==11.7.101"),
        ("nvidia-cufft-cu12", "cufft64_11.dll", "11.2.1.3", "==11.2.1.*"),
        ("mkl", "mkl_rt.1.dll", "2021.4.1.0", "==2021.4.*"),
    ],
)
def test_a_name_is_pinned_to_the_builds_release(native, tmp_path, project, dll, version, pin):
    libs = place(tmp_path / "libs", Dll(dll, version=version) if version else "other.dll")
    options = ["--require", project, "--add-path", libs, "--force"]
    done = native.repair(needing(tmp_path, dll), *options)
    assert required_by(done) == [project + pin]
    assert not native.repair(done.wheel, *options, into="again").json["changed"]


@pytest.mark.parametrize(
    ("pin", "words", "status"),
    [
        ("==9.1.0.70", "has no such DLL", 1),
        ("==8.7.*", "not published for Windows", 1),
        (">=8", "newest release has no such DLL", 0),
    ],
)
def test_a_pin_that_lacks_the_dll(native, tmp_path, pin, words, status):
    wheel = needing(tmp_path, "cudnn64_8.dll")
    assert words in native(wheel, "--require", CUDNN + pin, status=status).err


def test_a_required_library_counts_for_the_cards(native, tmp_path):
    wheel, option = needing(tmp_path, "cudnn64_8.dll"), ["--require", f"{CUDNN}==8.9.5.29"]
    assert "gpu-unsupported" in native.repair(wheel, *option, "--gpu", "GTX 780", status=1).problems
    done = native.repair(wheel, *option, "--gpu", "5.0")
    text = native("show", "--markdown", done.wheel).out
    assert "capability 5.0" in text
    assert "capability 3.5" not in text
    assert f"pip installs: `{CUDNN}==8.9.5.29`" in text


@pytest.mark.wine
def test_the_snippet_finds_a_dll_wherever_its_release_put_it(native, tmp_path):
    wheel = needing(tmp_path, "cublas64_11.dll")
    old, new = cublas(tmp_path, "11.10.3.66", "lib/x64"), cublas(tmp_path, "11.11.3.6", "bin")
    for pin, releases in {"==11.10.3.66": [old], ">=11": [old, new]}.items():
        done = native.repair(wheel, "--require", CUBLAS + pin)
        for release in releases:
            native("check", "--strict", done.wheel, release)
            assert output_of(run(VALUE, done.wheel, release)) == "11"


def test_check_verifies_the_path(native, tmp_path):
    done = native.repair(needing(tmp_path, "cublas64_11.dll"), "--require", f"{CUBLAS}==11.11.3.6")
    moved = cublas(tmp_path, "11.11.3.6", "lib/x64")
    assert "has it as nvidia/cublas/lib/x64/" in native("check", done.wheel, moved, status=1).out
    files = {name: data for name, data in done.members.items() if ".dist-info" not in name}
    older = make_wheel(tmp_path / "older", files, requires=[f"{CUBLAS}==11.10.3.66"])
    assert "keeps it in nvidia/cublas/lib/x64" in native("check", older, status=1).out


def test_an_installed_project_is_read(native, tmp_path):
    unpack(tmp_path / "env/Lib/site-packages", cublas(tmp_path, "11.12.0", "elsewhere"))
    environment = {"VIRTUAL_ENV": tmp_path / "env"}
    done = native.repair(needing(tmp_path, "cublas64_11.dll"), "--require", CUBLAS, env=environment)
    assert required_by(done) == [f"{CUBLAS}==11.12.0"]
    assert b"nvidia/cublas/elsewhere/cublas64_11.dll" in done.members["pkg/__init__.py"]


def test_a_wheels_own_requirement_is_kept_or_contradicted(native, tmp_path):
    wheel = needing(tmp_path, "mkl_rt.1.dll", requires=["mkl==2021.4.0"])
    refused = native.repair(wheel, "--require", "mkl==2025.3.*", status=1)
    assert "unmet-requirement" in refused.problems
    assert required_by(native.repair(wheel, "--require", "mkl")) == ["mkl==2021.4.0"]


@pytest.mark.parametrize("start", ["\ufeffMetadata-Version: 2.1", "Metadata-Version: 2.1"])
def test_installers_see_an_added_requirement(native, tmp_path, start):
    text = f"{start}\nName: pkg\nVersion: 1.0\nthis is no header\nSummary: x\n".encode()
    wheel = needing(tmp_path, "tbb12.dll", extra={"pkg-1.0.dist-info/METADATA": text})
    assert required_by(native.repair(wheel, "--require", "tbb==2021.11.0")) == ["tbb==2021.11.0"]


def test_a_marker_that_does_not_hold_for_the_wheel(native, tmp_path):
    option = ["--require", f'{CUBLAS}; python_version < "3.8"']
    refused = native.repair(needing(tmp_path, "cublas64_11.dll"), *option, status=1)
    assert "unmet-requirement" in refused.problems


def for_cuda_12(folder, *dlls, symbols=None):
    module = Dll("m.pyd", dlls, symbols=symbols or {}, sections=fatbin("sm_60", "sm_80"))
    return package_wheel(folder, module)


@pytest.mark.parametrize("bound", ["==9.29.0.40", ">=9.10"])
@pytest.mark.parametrize("is_installed", [False, True])
def test_a_release_that_dropped_the_card(native, tmp_path, bound, is_installed):
    """pip gives users the newest that is allowed, whichever the build machine has."""
    files = inside("nvidia/cudnn/bin", *cudnn_9("9.10.2.21"))
    installed = [make_wheel(tmp_path, files, "nvidia_cudnn_cu12", "9.10.2.21")] * is_installed
    unpack(tmp_path / "env/Lib/site-packages", *installed)
    wheel, environment = for_cuda_12(tmp_path, "cudnn64_9.dll"), {"VIRTUAL_ENV": tmp_path / "env"}
    options = ["--gpu", "GTX 1060", "--require"]
    refused = native.repair(wheel, *options, f"nvidia-cudnn-cu12{bound}", env=environment, status=1)
    followed = refused.finding("gpu-unsupported")["hint"].split('"')[1]
    assert followed == "nvidia-cudnn-cu12<9.11"
    done = native.repair(wheel, *options, followed, env=environment)
    assert done.json["gpu"]["support"]["6.1"] == "cubin"


@pytest.mark.parametrize(("card", "bound"), [("6.1", ">=9.7,<9.11"), ("8.6", ">=9.11,<9.30")])
def test_the_card_chooses_the_bound_if_nothing_else_does(native, tmp_path, card, bound):
    options = ["--gpu", card, "--require", "nvidia-cudnn-cu12"]
    done = native.repair(for_cuda_12(tmp_path, "cudnn64_9.dll"), *options)
    assert required_by(done) == [f"nvidia-cudnn-cu12{bound}"]


@pytest.mark.parametrize("bound", ["==9.99.0.1", ">=9.20"])
def test_a_release_that_the_catalog_lacks_is_unknown(native, tmp_path, bound):
    options = ["--gpu", "8.6", "--require", f"nvidia-cudnn-cu12{bound}"]
    done = native.repair(for_cuda_12(tmp_path, "cudnn64_9.dll"), *options)
    assert done.json["gpu"]["support"]["8.6"] == "unknown"
    assert "nvidia-cudnn-cu12<9.30" in done.finding("gpu-unknown")["hint"]
    assert "GPU 8.6" in (said := native("check", done.wheel, "--gpu", "8.6").out)
    assert "supported" not in said


def test_a_line_that_has_ended_is_known_to_its_end(native, tmp_path):
    options = ["--gpu", "6.1", "--require", "nvidia-cublas-cu12>=12.6"]
    assert native.repair(for_cuda_12(tmp_path, "cublas64_12.dll"), *options).problems == []


CUSPARSE = Dll("cusparse64_12.dll", symbols={"nvJitLink_120_0.dll": ["__nvJitLinkCreate_12_6"]})


def nvjitlink(minor):
    code = f"__declspec(dllexport) int __nvJitLinkCreate_12_{minor}(void) {{ return 0; }}"
    return Dll("nvJitLink_120_0.dll", code=code, version=f"12.{minor}.85.0")


@pytest.mark.parametrize(
    ("given", "has_toolkit", "bound"),
    [
        ("", True, "==12.6.85.*"),
        ("==12.5.10.65", True, "==12.9.*"),
        ("==12.5.4.2", False, "==12.6.*"),
    ],
)
def test_what_a_required_project_needs_gets_a_bound_too(
    native, tmp_path, given, has_toolkit, bound
):
    toolkit = [replace(CUSPARSE, version="12.5.4.2"), nvjitlink(6)] if has_toolkit else ["x.dll"]
    options = ["--require", f"nvidia-cusparse-cu12{given}"]
    options += ["--add-path", place(tmp_path / "libs", *toolkit)]
    done = native.repair(for_cuda_12(tmp_path, "cusparse64_12.dll"), *options)
    assert required_by(done)[1:] == [f"nvidia-nvjitlink-cu12{bound}"]
    assert b"nvidia/nvjitlink/bin/nvJitLink_120_0.dll" in done.members["pkg/__init__.py"]
    assert not native.repair(done.wheel, *options, into="again").json["changed"]


@pytest.mark.parametrize(("minor", "status"), [(6, 0), (1, 1)])
def test_check_on_a_folder_reads_the_installed_copies(native, tmp_path, minor, status):
    wheel = for_cuda_12(tmp_path, "cusparse64_12.dll")
    done = native.repair(wheel, "--require", "nvidia-cusparse-cu12==12.5.4.2")
    site = unpack(
        tmp_path / "site-packages",
        done.wheel,
        make_wheel(tmp_path, inside("nvidia/cusparse/bin", CUSPARSE), "nvidia_cusparse_cu12"),
        make_wheel(
            tmp_path, inside("nvidia/nvjitlink/bin", nvjitlink(minor)), "nvidia_nvjitlink_cu12"
        ),
    )
    checked = native.check(site / "pkg", status=status)
    assert checked.subjects("missing-export") == ["nvJitLink_120_0.dll"] * status


def test_intels_projects_are_known_by_release(native, tmp_path):
    refused = native.repair(
        needing(tmp_path, "mkl_rt.2.dll"), "--require", "mkl==2021.4.0", status=1
    )
    assert "which has no such DLL" in refused.finding("missing-dll")["message"]
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["mkl_rt.2.dll", "tbb12.dll"]))
    libs = place(tmp_path / "libs", Dll("tbb12.dll", version="2023.1.0.0"))
    done = native.repair(wheel, "--require", "mkl==2025.3.1", "--add-path", libs)
    assert required_by(done) == ["mkl==2025.3.1", "tbb==2022.*"]


@pytest.mark.parametrize(
    ("dll", "requirement"),
    [
        ("cupti64_2024.3.2.dll", "nvidia-cuda-cupti-cu12==12.6.80"),
        ("cupti64_2025.3.1.dll", "nvidia-cuda-cupti==13.0.85"),
        ("cudnn64_9.dll", "nvidia-cudnn-cu13>=9.12,<9.30"),
    ],
)
def test_the_projects_for_cuda_12_and_13(native, tmp_path, dll, requirement):
    name = re.match(r"[\w-]+", requirement)[0]
    libs = ["--add-path", place(tmp_path / "libs", "msvcp140.dll")]
    done = native.repair(package_wheel(tmp_path, Dll("m.pyd", [dll])), "--require", name, *libs)
    assert required_by(done) == [requirement]
    assert list(done.added) == ["msvcp140.dll"] * dll.startswith("cupti")
