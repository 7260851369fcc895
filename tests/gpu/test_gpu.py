"""Which cards a wheel serves."""

import json
import re
import tomllib

import pytest

from fixtures.cache import ROOT
from fixtures.dlls import Dll, fatbin
from fixtures.source_build import CUDNN_8
from support.gpu import containers, cudnn_8, nvidia, with_containers
from support.making import mixed_bytes, place, torch_wheel

KERNEL = ".version {}\n.target sm_{}\n.address_size 64\n.visible .entry kernel() {{ ret; }}\n"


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
    assert served == {"8.6", "8.9"}
    assert [binary["serving"][card] for card in ("7.0", "7.5", "8.0", "9.0")] == [0, 1, 1, 2]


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
    assert "Cards: 5.0 (GTX 750 Ti), " in text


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


def support_of(outcome, *cards):
    return [outcome.json["gpu"]["support"][card] for card in cards]


MAGMA = (3, "sm_37 sm_50 sm_60 sm_70 sm_80 sm_86 sm_90")


def test_magma_does_not_make_a_build_serve_a_k80(tool, tmp_path):
    wheel = torch_wheel(tmp_path, with_containers("torch_cuda.dll", (400, "sm_86"), MAGMA))
    checked = tool.check(wheel, "--gpu", "3.7", status=1)
    assert "only 3 of its 403 kernel files" in checked.finding("gpu-unsupported")["details"][1]
    (binary,) = checked.json["gpu"]["binaries"]
    assert (binary["rule"], binary["containers"]) == ("most", 403)
    assert [binary["serving"][card] for card in ("3.5", "3.7", "8.6")] == [0, 3, 403]
    text = tool("check", wheel, "--gpu", "8.6", "--strict", "-v").out
    assert re.search(r"of 403 kernel files +0 +0 +3 ", text)


@pytest.mark.parametrize(
    ("groups", "support"),
    [
        ([(400, "sm_35 sm_86"), (12, "sm_80"), (5, "sm_90"), MAGMA], "cubin"),
        ([(2, "sm_35"), (1, "sm_86")], "cubin"),
        ([(2, "sm_35"), (2, "compute_35"), (1, "sm_86")], "ptx"),
        ([(1, "sm_35"), (1, "sm_86")], "unknown"),
        ([(1, "sm_35"), (2, "sm_86")], "none"),
    ],
)
def test_most_containers_decide_for_the_wheels_own(native, tmp_path, groups, support):
    wheel = torch_wheel(tmp_path, with_containers("torch_cuda.dll", *groups))
    assert support_of(native.show(wheel), "3.5") == [support]


@pytest.mark.parametrize(
    ("name", "company", "support"),
    [
        ("cublasLt64_13.dll", "Nobody", "cubin"),
        ("cutensor.dll", "NVIDIA Corporation", "cubin"),
        ("cutensor.dll", "Nobody", "none"),
    ],
)
def test_any_container_decides_for_nvidias(native, tmp_path, name, company, support):
    dll = with_containers(name, (6, "sm_75"), (94, "sm_90"), version="1.0.0.0", company=company)
    assert support_of(native.show(torch_wheel(tmp_path, dll)), "6.1", "7.5") == ["none", support]


def test_containers_are_found_among_other_data(tool, tmp_path):
    """As in cuFFT. The second is unaligned, and follows bytes that only look like a container."""
    decoy = b"\x50\xed\x55\xba"
    data = mixed_bytes(1 << 20) + containers((1, "sm_80")) + decoy + b"!" + containers((1, "sm_90"))
    sections = {**fatbin("sm_75"), ".data": data + decoy}
    wheel = torch_wheel(tmp_path, Dll("cufft64_12.dll", sections=sections))
    (binary,) = tool.check(wheel, "--gpu", "8.6;9.0", "--strict").json["gpu"]["binaries"]
    assert (binary["targets"], binary["complete"]) == (["sm_75", "sm_80", "sm_90"], True)
    assert tool.check(wheel, "--gpu", "6.1", status=1).problems == ["gpu-unsupported"]


def test_a_container_is_found_across_the_blocks_of_a_read(native, tmp_path):
    def image(padding):
        sections = {**fatbin("sm_75"), ".data": bytes(padding) + containers((1, "sm_86"))}
        return Dll("cufft64_12.dll", sections=sections)

    start = image(0).build().index(containers((1, "sm_86")))
    for before_the_boundary in range(5):
        wheel = torch_wheel(tmp_path, image((1 << 20) - start - before_the_boundary))
        assert support_of(native.check(wheel), "8.6") == ["cubin"]


LTO = containers((1, "sm_80")).replace(b"\x02\x00\x01\x01", b"\x08\x00\x01\x01")


@pytest.mark.parametrize(
    ("sections", "support"),
    [
        ({**fatbin("sm_75"), ".data": bytes(2 << 20)}, "unknown"),
        ({**fatbin("sm_70", "sm_75"), ".data": bytes(2 << 20)}, "none"),
        ({**fatbin("sm_75"), ".cask_re": b"a form of its own"}, "unknown"),
        ({**fatbin("sm_75"), ".cask_re": b"index" + containers((1, "sm_100"))}, "none"),
        ({**fatbin("sm_75"), ".data": LTO}, "unknown"),
        ({".data": containers((1, "sm_75 sm_90"))}, "unknown"),
        ({".data": containers((1, "sm_80"))}, "cubin"),
    ],
    ids=["stub", "no stub", "opaque", "readable", "lto", "unregistered", "only in data"],
)
def test_a_library_is_unknown_rather_than_guessed(native, tmp_path, sections, support):
    dll = Dll("cufft64_12.dll", sections=sections, version="1.0.0.0", company="NVIDIA Corporation")
    assert support_of(native.show(torch_wheel(tmp_path, dll)), "8.6") == [support]


def test_profilers_and_test_programs_do_not_hold_a_wheel_back(native, tmp_path):
    dlls = [with_containers("torch_cuda.dll", (1, "sm_86"))]
    dlls += [with_containers(name, (1, "sm_50")) for name in ("cupti64_2022.3.0.dll", "a_test.dll")]
    native.check(torch_wheel(tmp_path, *dlls), "--gpu", "8.6", "--strict")


def test_repair_ends_with_the_cards_and_the_driver(tool, tmp_path):
    wheel = torch_wheel(tmp_path, with_containers("torch_cuda.dll", (1, "sm_37")), cuda="11.8")
    done = tool(wheel, env={"TORCH_CUDA_ARCH_LIST": "3.5;3.7"})
    assert done.out.endswith("Cards: 3.7 (Tesla K80); driver 452.39 or later\n")
    assert done.err.count("warning[gpu-not-built]") == 1
    assert "no GPU code for compute capability 3.5" in done.err
    gpu = tool.repair(wheel).json["gpu"]
    assert (gpu["support"]["3.7"], gpu["oldest_driver"]) == ("cubin", "452.39")


@pytest.mark.parametrize(
    ("cuda", "driver"), [("10.1", "418.96"), ("12.6", "528.33"), ("13.1", "580"), (None, None)]
)
def test_the_oldest_driver_follows_the_toolkit(native, tmp_path, cuda, driver):
    wheel = torch_wheel(tmp_path, with_containers("a.dll", (1, "sm_75")), cuda=cuda)
    assert native.show(wheel).json["gpu"]["oldest_driver"] == driver


@pytest.mark.parametrize(
    ("value", "warnings"),
    [("3.7+PTX", 0), ('"Kepler+Tesla" ', 0), ("Auto", 0), ("", 0), ("3.7 what 5.0;6.1", 2)],
)
def test_the_builds_list_only_warns(native, tmp_path, value, warnings):
    wheel = torch_wheel(tmp_path, with_containers("torch_cuda.dll", (1, "sm_37")))
    environment = {"TORCH_CUDA_ARCH_LIST": value}
    assert len(native.repair(wheel, env=environment).subjects("gpu-not-built")) == warnings
    native.check(wheel, "--strict", env=environment)


def test_the_builds_list_says_nothing_of_a_wheel_without_gpu_code(native, tmp_path):
    done = native(torch_wheel(tmp_path, Dll("a.dll")), env={"TORCH_CUDA_ARCH_LIST": "3.5"})
    assert not re.search("(?i)gpu-|card|driver", done.out + done.err)


@pytest.mark.parametrize("command", ["check", "show"])
def test_the_answer_comes_first(tool, tmp_path, command):
    wheel = torch_wheel(tmp_path, with_containers("a.dll", (1, "sm_37 compute_50")))
    text = tool(command, wheel, "--gpu", "K80", "--gpu", "GTX 780,B200", status=None).out
    assert text.splitlines()[:3] == [
        "GPU 3.7 (Tesla K80): supported",
        "GPU 3.5 (GTX 780): not supported by torch/lib/a.dll",
        "GPU 10.0 (B200): supported through PTX",
    ]


@pytest.mark.parametrize(
    ("group", "cuda", "cards"),
    [
        ("All", "11.8", "3.5 3.7 5.0 5.2 6.0 6.1 7.0 7.5 8.0 8.6 8.9 9.0"),
        ("all", "13.0", "7.5 8.0 8.6 8.9 9.0 10.0 12.0"),
        ("Common", "11.4", "3.5 5.0 8.0 8.6"),
        ("Common;3.5", "12.4", "3.5 5.0 8.0 8.6 8.9 9.0"),
    ],
)
def test_groups_hold_what_the_toolkit_can_compile(native, tmp_path, group, cuda, cards):
    targets = " ".join("sm_" + card.replace(".", "") for card in cards.split())
    wheel = torch_wheel(tmp_path, with_containers("a.dll", (1, targets)), cuda=cuda)
    text = native("check", wheel, "--gpu", group, "--strict").out
    assert re.findall(r"^GPU ([\d.]+)", text, re.MULTILINE) == cards.split()


def test_gpu_takes_every_listed_card(native, tmp_path):
    listed = tomllib.loads((ROOT / "data/gpus.toml").read_text())["cards"]
    wheel = torch_wheel(tmp_path, Dll("a.dll"))
    for capability, names in listed.items():
        assert f"GPU {capability}" in native("check", wheel, "--gpu", names).out


@pytest.fixture
def kepler_build(tmp_path):
    dll = with_containers("torch_cuda.dll", (1, "sm_35 sm_50"), imports=["cudnn64_8.dll"])
    return torch_wheel(tmp_path, dll, cuda="11.8")


def test_a_cudnn_that_serves_the_card_is_preferred(tool, tmp_path, kepler_build):
    new, old = cudnn_8(tmp_path / "8.9", "sm_50", 89), cudnn_8(tmp_path / "8.7", "sm_35 sm_50", 87)
    place(old, with_containers("cudnn_ops64_9.dll", (1, "sm_50")))  # Of another release.
    for flags, folder in [([], new), (["--gpu", "5.0"], new), (["--gpu", "K40"], old)]:
        sources = tool.repair(kepler_build, *flags, env={"PATH": [new, old]}).sources
        assert [sources[name] for name in ("cudnn64_8.dll", *CUDNN_8)] == [folder] * 7


def test_a_cudnn_that_does_not_is_one_finding(tool, tmp_path, kepler_build):
    environment = {"PATH": cudnn_8(tmp_path / "8.9", "sm_50", 89)}
    refused = tool.repair(kepler_build, "--gpu", "3.5", env=environment, status=1)
    finding = refused.finding("gpu-unsupported")
    assert finding["message"].startswith("cuDNN has no GPU code for compute capability 3.5")
    assert (len(finding["details"]), "use cuDNN 8.7," in finding["hint"]) == (6, True)
    warned = tool.repair(kepler_build, env=environment | {"TORCH_CUDA_ARCH_LIST": "3.5"})
    assert "use cuDNN 8.7," in warned.finding("gpu-not-built")["hint"]


def test_the_hint_says_which_way_to_go(native, tmp_path):
    dlls = [with_containers(name, (1, "sm_75")) for name in ("a.dll", "cudnn_ops64_9.dll")]
    wheel = torch_wheel(tmp_path, *dlls, cuda="13.0")

    def hints(card):
        return json.dumps(native.check(wheel, "--gpu", card, status=1).json["findings"])

    assert "build again with cuDNN 9.10," in hints("6.1")
    assert "rebuild with CUDA 12.9 or older, and 6.1 in" in hints("6.1")
    assert "with a newer release" in hints("8.6")
