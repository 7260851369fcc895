"""torch refuses a cuDNN that is older than the one that it was compiled with."""

import email

import pytest

from fixtures.dlls import Dll, fatbin
from support.gpu import cudnn_9
from support.making import place, torch_wheel

CARD = ["--gpu", "GTX 1060"]
PROJECT = "nvidia-cudnn-cu12"
HEADER = "torch/include/caffe2/core/macros.h"


def torch_for(folder, compiled, *dlls, where="header"):
    setting = {
        "header": {HEADER: b'  {"CUDNN_VERSION", "%s"}, \\\n' % compiled.encode()},
        "binary": {HEADER: b'{"CUDNN_VERSION", ""}'},
    }[where]
    table = b"COMMIT_SHA\0\0%s\0\0CUDNN_VERSION\0" % (compiled.encode() * (where == "binary"))
    cpu = Dll("torch_cpu.dll", sections={".rdata": table})
    cuda = Dll("torch_cuda.dll", ["cudnn64_9.dll"], sections=fatbin("sm_60", "sm_75"))
    opened = [
        Dll(name) for name in ("cublasLt64_12.dll", "nvrtc64_120_0.dll", "nvrtc-builtins64_126.dll")
    ]
    return torch_wheel(folder, cpu, cuda, *opened, *dlls, cuda="12.6", extra=setting)


@pytest.fixture
def machine(tmp_path):
    """CUDNN_ROOT has a cuDNN that dropped Pascal, and the installer's folder one that serves it."""
    place(tmp_path / "new/bin", *cudnn_9("9.29.0.40"))
    place(tmp_path / "programs/NVIDIA/CUDNN/v9.10/bin/12.9", *cudnn_9("9.10.2.21"))
    return {"CUDNN_ROOT": tmp_path / "new", "ProgramFiles": tmp_path / "programs"}


@pytest.mark.parametrize("where", ["header", "binary"])
def test_an_older_one_is_an_error(native, tmp_path, machine, where):
    wheel = torch_for(tmp_path, "9.29.0", where=where)
    only_old = {"ProgramFiles": machine["ProgramFiles"]}
    finding = native.repair(wheel, env=only_old, status=1).finding("old-runtime")
    assert "compiled with cuDNN 9.29.0" in finding["message"]
    assert finding["hint"].startswith("build again with cuDNN 9.10")
    forced = native.repair(wheel, "--force", env=only_old, status=None).wheel
    assert native.check(forced, status=1).subjects("old-runtime") == ["torch/lib/cudnn64_9.dll"]


def test_a_card_does_not_make_it_take_an_older_one(native, tmp_path, machine):
    refused = native.repair(torch_for(tmp_path, "9.29.0"), *CARD, env=machine, status=1)
    assert refused.problems == ["gpu-unsupported"]
    assert refused.finding("gpu-unsupported")["hint"].startswith("build again with cuDNN 9.10")


def test_the_one_that_it_was_compiled_with_is_taken_for_the_card(native, tmp_path, machine):
    wheel = torch_for(tmp_path, "9.10.0")
    done = native.repair(wheel, *CARD, env=machine)
    assert (done.problems, done.sources["cudnn64_9.dll"].name) == ([], "12.9")
    for options, folder in ((CARD, "12.9"), ([], "new/bin")):
        (match,) = native("why", "--json", "cudnn64_9", wheel, *options, env=machine).json[
            "matches"
        ]
        (chosen,) = (one["path"] for one in match["candidates"] if one["chosen"])
        assert chosen.endswith(f"{folder}/cudnn64_9.dll")


def test_if_the_wheel_does_not_say_the_builds_variable_does(native, tmp_path, machine):
    wheel = torch_for(tmp_path, "")
    finding = native.repair(wheel, *CARD, env=machine, status=1).finding("old-runtime")
    assert "CUDNN_ROOT leads to 9.29.0.40" in finding["message"]
    assert finding["hint"].endswith("point CUDNN_ROOT at it")
    followed = machine | {"CUDNN_ROOT": machine["ProgramFiles"] / "NVIDIA/CUDNN/v9.10"}
    assert native.repair(wheel, *CARD, env=followed).problems == []


def test_no_option_replaces_the_one_in_the_wheel(native, tmp_path, machine):
    wheel = torch_for(tmp_path, "", *cudnn_9("9.29.0.40"))
    hint = native.repair(wheel, *CARD, env=machine, status=1).finding("gpu-unsupported")["hint"]
    assert hint == "build again with cuDNN 9.10, the last release known to support this card"


@pytest.mark.parametrize(("given", "written"), [("", "==9.10.2.*"), ("<9.11", "<9.11,>=9.10")])
def test_a_requirement_keeps_pip_from_an_older_one(native, tmp_path, machine, given, written):
    options = [*CARD, "--require", PROJECT + given]
    done = native.repair(torch_for(tmp_path, "9.10.2"), *options, env=machine)
    metadata = email.message_from_bytes(done.members["torch-2.7.1.dist-info/METADATA"])
    assert PROJECT + written in metadata.get_all("Requires-Dist")
    assert not native.repair(done.wheel, *options, into="again").json["changed"]


def test_a_requirement_that_is_too_old(native, tmp_path):
    wheel = torch_for(tmp_path, "9.29.0")
    refused = native.repair(wheel, "--require", PROJECT + "<9.11", status=1)
    assert refused.finding("old-runtime")["hint"].startswith("build again")
    refused = native.repair(wheel, "--require", PROJECT, *CARD, status=1)
    assert refused.finding("gpu-unsupported")["hint"].startswith("build again with cuDNN 9.10")
