"""Which cards a wheel serves."""

import re
import subprocess

import pytest

from fixtures.cache import CACHE
from fixtures.dlls import Dll, fatbin
from support.making import place, torch_wheel

KERNEL = ".version {}\n.target sm_{}\n.address_size 64\n.visible .entry kernel() {{ ret; }}\n"


def nvidia(folder, program, *arguments):
    command = [CACHE / "cuda/bin" / program, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def real_fatbin(folder, cubins, ptx, *options):
    images = []
    for target in {*cubins, *ptx}:
        (folder / f"{target}.ptx").write_text(KERNEL.format("8.8", target))
    for target in cubins:
        nvidia(folder, "ptxas", f"-arch=sm_{target}", f"{target}.ptx", "-o", f"{target}.cubin")
        images.append(f"--image3=kind=elf,sm={target},file={target}.cubin")
    images += [f"--image3=kind=ptx,sm={target},file={target}.ptx" for target in ptx]
    nvidia(folder, "fatbinary", "--create=out.fatbin", "-64", *options, *images)
    return (folder / "out.fatbin").read_bytes()


@pytest.mark.parametrize("options", [["--compress=false"], ["--compress-all"]])
def test_the_table_agrees_with_cuobjdump(tool, tmp_path, options):
    first = real_fatbin(tmp_path, ["75", "86", "90a"], ["86"], *options)
    second = real_fatbin(tmp_path, ["80", "100", "120"], ["90a", "120"], *options)
    (tmp_path / "section").write_bytes(first + second)
    expected = {
        f"{prefix}_{target}"
        for prefix, flag in (("sm", "--list-elf"), ("compute", "--list-ptx"))
        for target in re.findall(r"\.sm_(\w+)\.", nvidia(tmp_path, "cuobjdump", flag, "section"))
    }
    assert len(expected) == 9
    wheel = torch_wheel(tmp_path, Dll("a.dll", sections={".nv_fatb": first + bytes(24) + second}))
    (binary,) = tool.show(wheel).json["gpu"]["binaries"]
    assert (set(binary["targets"]), binary["complete"]) == (expected, True)
    served = {card for card, support in binary["support"].items() if support == "cubin"}
    assert served == {"7.5", "8.0", "8.6", "8.9", "9.0", "10.0", "12.0"}


def test_specific_and_family_targets(tool, tmp_path):
    section = real_fatbin(tmp_path, ["100f"], ["90a"])
    wheel = torch_wheel(tmp_path, Dll("a.dll", sections={".nv_fatb": section}))
    tool.check(wheel, "--gpu", "9.0;10.0;10.3")
    assert len(tool.check(wheel, "--gpu", "8.9;12.0", status=1).subjects("gpu-unsupported")) == 2


@pytest.mark.parametrize(
    ("targets", "cuda", "ptx", "card", "runs"),
    [
        (["sm_37"], "11.8", (7, 8), "3.5", False),
        (["sm_37"], "11.8", (7, 8), "3.7", True),
        (["sm_35"], "11.8", (7, 8), "sm_37", True),
        (["sm_35"], "11.8", (7, 8), "5.0", False),
        (["sm_35", "sm_50"], "11.8", (7, 8), "Kepler 5.0;5.2+PTX", True),
        (["compute_35"], "11.4", (7, 4), "3.5", True),
        (["compute_35"], "11.8", (7, 8), "3.5", False),
        (["compute_35"], None, (7, 8), "3.5", False),
        (["compute_35"], "11.8", (7, 8), "8.6", True),
        (["compute_50"], "11.4", (7, 4), "3.5", False),
    ],
)
def test_the_cubin_and_ptx_rules(tool, tmp_path, targets, cuda, ptx, card, runs):
    dlls = [Dll("torch_cuda.dll", sections=fatbin(*targets, ptx_version=ptx)), Dll("cpu_only.dll")]
    checked = tool.check(
        torch_wheel(tmp_path, *dlls, cuda=cuda), "--gpu", card, status=int(not runs)
    )
    assert checked.subjects("gpu-unsupported") == ([] if runs else ["torch/lib/torch_cuda.dll"])


def test_a_cudnn_that_dropped_the_card_is_named(tool, tmp_path):
    wheel = torch_wheel(
        tmp_path, Dll("torch_cuda.dll", ["cudnn64_7.dll"], sections=fatbin("sm_35", "sm_50"))
    )
    libs = place(tmp_path / "libs", Dll("cudnn64_7.dll", sections=fatbin("sm_50", "sm_60")))
    refused = tool.repair(wheel, "--add-path", libs, "--gpu", "3.5", status=1)
    assert refused.subjects("gpu-unsupported") == ["cudnn64_7.dll"]
    output = tool.repair(wheel, "--add-path", libs).wheel
    text = tool("check", output, "--gpu", "3.5", status=1).out
    assert "torch/lib/cudnn64_7.dll has no GPU code for compute capability 3.5" in text
    assert "serves\n  5.0: GTX 750 Ti, Quadro K2200\n  5.2: " in text


def test_the_table_and_the_cards(tool, tmp_path):
    text = tool(
        "show", torch_wheel(tmp_path, Dll("a.dll", sections=fatbin("sm_35", "compute_86")))
    ).out
    header, row = text.partition("GPU code by compute capability\n")[2].splitlines()[:2]
    cells = dict(zip(header.split(), row.split()[1:], strict=True))
    assert [cells[card] for card in ("3.0", "3.5", "3.7", "5.0", "8.9")] == [
        "-",
        "yes",
        "yes",
        "-",
        "ptx",
    ]
    assert "3.5: Tesla K40, GTX Titan Black, Quadro K5200" in text


def test_code_that_cannot_be_read_is_unknown(tool, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("a.dll", sections={".nv_fatb": b"no known container" * 4}))
    checked = tool.check(wheel, "--gpu", "3.5")
    assert (checked.problems, checked.json["gpu"]["support"]["3.5"]) == (["gpu-unknown"], "unknown")


def test_a_wheel_with_no_gpu_code(tool, tmp_path):
    assert tool.check(torch_wheel(tmp_path, Dll("a.dll")), "--gpu", "3.5").problems == [
        "gpu-no-code"
    ]
