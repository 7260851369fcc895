"""`show --size`, `show --markdown`, and the guide to a release."""

import hashlib
import re
import shlex
import subprocess

import pytest

from fixtures.cache import ROOT
from fixtures.dlls import Dll
from fixtures.source_build import PASCAL, make_source_build
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wine import run_in_wine
from support.making import module_for, package_wheel, simple_case
from support.python import WINDOWS, make_venv, output_of, windows_pip
from support.serving import commands_on, served


def by_name(shares):
    return {share["name"]: share["packed"] for share in shares}


@pytest.mark.heavy
def test_each_saving_is_what_its_option_saves(native, tmp_path):
    build = make_source_build(tmp_path)
    report = native.show(build.torch, "--size", env=build.environment).json["size"]

    def size(*options):
        return native.repair(build.torch, *options, env=build.environment).wheel.stat().st_size

    whole = size()
    assert report["total"]["packed"] == pytest.approx(whole, rel=0.01)
    assert sum(by_name(report["kinds"]).values()) == report["total"]["packed"]
    assert list(by_name(report["families"]))[:2] == ["cuDNN", "CUDA"]
    savings = by_name(report["savings"])
    assert {"--slim", '--drop "*.pdb"', "--require nvidia-cufft-cu11", "--max-size"} < set(savings)
    assert "--require nvidia-cudnn-cu12" not in savings
    movable = savings.pop("--max-size")
    for option, saved in savings.items():
        assert whole - size(*shlex.split(option)) == pytest.approx(saved, abs=4000), option
    native.repair(build.torch, "--max-size", str(whole - movable + 4000), env=build.environment)
    too_low = ["--max-size", str(whole - movable - 20_000)]
    native.repair(build.torch, *too_low, into="none", env=build.environment, status=1)
    text = native("show", build.torch, "--size", env=build.environment).out
    assert "--slim (15 files)" in text
    assert "files; extensions link against some of them)" in text


@pytest.mark.heavy
def test_the_estimate_holds_for_real_dlls(native, tmp_path):
    wheel, machine = make_torch_wheel(tmp_path / "dist"), make_build_machine(tmp_path)
    report = native.show(wheel, "--size", env=machine).json["size"]
    assert report["families"][0]["name"] == "Intel MKL"
    size = native.repair(wheel, env=machine).wheel.stat().st_size
    assert report["total"]["packed"] == pytest.approx(size, rel=0.06)


def test_the_release_text_has_the_whole_set(tool, tmp_path):
    build = make_source_build(tmp_path)
    tool(*build.wheels, "--max-size", "2MB", env=build.environment)
    text = tool("show", "--markdown", "wheelhouse/torch-*", "wheelhouse/torchvision-*").out
    wheels = list((tmp_path / "wheelhouse").iterdir())
    assert len(wheels) == text.count(".whl` |") > 3
    for wheel in wheels:
        digest, size = hashlib.sha256(wheel.read_bytes()).hexdigest(), wheel.stat().st_size
        shown = f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
        assert f"| `{wheel.name}` | {shown} | `{digest}` |" in text
    for fact in ("Windows 10 or later (x64)", "Python 3.11", "GTX 780", "driver", "cuDNN-Software"):
        assert fact in text
    assert "Last driver for 3.5, 3.7: R470" in text
    assert text.count("\npip install") == 1
    assert f"pip install --find-links . {build.torch.name} {build.torchvision.name}" in text


def test_each_python_gets_its_command(native, tmp_path):
    tags = ["cp39-cp39-win_amd64", "cp313-cp313t-win_amd64"]
    modules = [{"pkg/m.pyd": module_for(dll)} for dll in ("python39.dll", "python313t.dll")]
    wheels = [package_wheel(tmp_path, extra=m, tag=t) for m, t in zip(modules, tags, strict=True)]
    general = package_wheel(tmp_path, Dll("m.pyd"), name="x", tag="cp38-abi3-win_amd64")
    text = native("show", "--markdown", *wheels, general, "--windows", "7").out
    assert "- Windows 7 or later (x64)\n- Python 3.9, Python 3.13 (free-threaded)\n" in text
    assert re.findall(r"--find-links \. (.*)", text) == [
        f"{wheels[0].name} {general.name}",
        wheels[1].name,
    ]


def test_names_stay_text_in_markdown(native, tmp_path):
    odd = "`` <img src=x> [a](b) *c* | @d \x1b `"
    metadata = f"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\nLicense: {odd}\n".encode()
    wheel = package_wheel(tmp_path, Dll("m.pyd"), extra={"pkg-1.0.dist-info/METADATA": metadata})
    wheel = wheel.rename(wheel.with_name(f"{wheel.stem} (<b>|``` `_x_).whl"))
    text = native("show", "--markdown", wheel, status=None).out
    renderer = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink"]
    html = subprocess.check_output(renderer, input=text, text=True)
    plain = {"h2", "ul", "li", "p", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", html)) == plain
    assert "<code>`` &lt;img src=x&gt; [a](b) *c* | @d " in html
    assert "(&lt;b&gt;|``` `_x_).whl</code></td>" in html
    assert "\x1b" not in text


def test_there_is_no_clean_release_text_for_a_broken_wheel(native, tmp_path):
    wheel, _ = simple_case(tmp_path)
    assert "a.dll" in native("show", "--markdown", wheel, status=1).err


def test_the_guide_runs_as_written(exe, tmp_path):
    """In cmd.exe. Only the limit is scaled to the stand-in, which has its own script too."""
    build = make_source_build(tmp_path, PASCAL)
    (tmp_path / "smoke.py").write_text(build.script)
    python = make_venv(tmp_path / "venv")
    (python.parent / "wheelrepair.exe").write_bytes(exe.path.read_bytes())
    folders = [python.parent, build.environment["PATH"], WINDOWS["PATH"]]
    environment = WINDOWS | build.environment | {"PATH": folders, "CUDA_PATH": build.toolkit}
    blocks = re.findall(r"```bat\n(.*?)```", (ROOT / "docs/releasing.md").read_text(), re.DOTALL)
    before, *commands, install, keep = (
        "".join(blocks).replace("--max-size 2GiB", "--max-size 1MiB").splitlines()
    )
    assert len(commands) == 3
    for command in (before, *commands):
        (tmp_path / "step.bat").write_text(f"@{command}\r\n@exit /b %errorlevel%\r\n")
        output_of(
            run_in_wine([r"C:\windows\system32\cmd.exe", "/c", "step.bat"], environment, tmp_path)
        )
    assert len(list((tmp_path / "wheelhouse").iterdir())) >= 4
    offered = commands_on(tmp_path / "site/index.html", "https://example.org")
    assert install.split() in offered
    assert [*keep.split()[:-1], "PACKAGE"] in offered
    with served(tmp_path / "site") as (url, _):
        for line in (install, keep):
            words = line.replace("https://example.org", url).split()[1:]
            windows_pip(python, *words, "--index-url", f"{url}/none/")
    assert output_of(run_in_wine([python, "smoke.py"], WINDOWS, tmp_path)) == build.result
