"""torch and torchvision as a source build leaves them, from the oldest loader to the newest."""

import json
import re

import pytest

from fixtures.clean_python import clean_python
from fixtures.source_build import CURRENT, KEPLER, OLD, PASCAL, make_source_build
from support.judges import read_sound_wheel
from support.program import from_windows
from support.proof import DLL_FAILURE
from support.python import output_of, run_installed, unpack
from support.running import run_test

stacks = pytest.mark.parametrize(
    "stack", [OLD, KEPLER, PASCAL, CURRENT], ids=lambda stack: stack.cuda
)


def run(build, site, *wheels):
    return run_installed(build.script, unpack(site, *wheels), build.python)


@stacks
@pytest.mark.wine
def test_unrepaired_they_fail(tmp_path, stack):
    build = make_source_build(tmp_path, stack)
    done = run(build, tmp_path / "site", *build.wheels)
    assert (done.returncode, bool(re.search(DLL_FAILURE, done.stderr))) == (1, True), done.stderr


@stacks
@pytest.mark.wine
def test_one_command_repairs_both_from_one_toolkit(tool, tmp_path, stack):
    build = make_source_build(tmp_path, stack)
    results = json.loads(tool("--json", *build.wheels[::-1], env=build.environment).out)["results"]
    added = [dll for result in results for dll in result["added"]]
    sources = [from_windows(dll["source"]) for dll in added]
    from_cuda = [path for path in sources if path.is_relative_to(tmp_path / "CUDA")]
    assert len(from_cuda) >= 10
    assert all(path.is_relative_to(build.toolkit) for path in from_cuda)
    of_vision = {dll["name"] for dll in added if dll["member"].startswith("torchvision")}
    assert of_vision == {stack.dll("nvjpeg"), "libwebp-7.dll"}

    torch, vision = (tmp_path / "wheelhouse" / wheel.name for wheel in build.wheels)
    for wheel in (torch, vision):
        read_sound_wheel(wheel)
    tool("check", "--strict", "--gpu", stack.card, torch, vision)
    assert output_of(run(build, tmp_path / "site", torch, vision)) == build.result


@stacks
def test_they_pass_their_test(exe, tmp_path, stack):
    build = make_source_build(tmp_path, stack)
    exe(*build.wheels, env=build.environment)
    done = run_test(exe, build.script, "wheelhouse/*.whl", python=clean_python(build.python))
    assert (done.json["script_output"].strip(), done.problems) == (build.result, [])


@pytest.mark.wine
def test_torchvision_needs_a_repair_of_its_own(native, tmp_path):
    build = make_source_build(tmp_path)
    torch = native.repair(build.torch, env=build.environment).wheel
    done = run(build, tmp_path / "site", torch, build.torchvision)
    assert (done.returncode, "image.pyd" in done.stderr) == (1, True), done.stderr
    native("check", torch, build.torchvision, status=1)
