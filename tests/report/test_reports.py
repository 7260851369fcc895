"""What `show` and `why` print."""

import json
import subprocess
import xml.etree.ElementTree as ET

import pytest

from fixtures.dlls import Dll
from support.making import package_wheel, place, torch_wheel


def test_show(tool, tmp_path):
    a = Dll("a.dll", ["kernel32.dll"], delay=["b.dll"], version="1.2.3.4")
    libs = place(tmp_path / "libs", a, "b.dll")
    wheel = torch_wheel(tmp_path, Dll("top.dll", ["a.dll", "lost.dll"]))
    text = tool("show", wheel, "--add-path", libs).out
    tree = "  torch/lib/top.dll\n    a.dll (added)\n      b.dll (delay, added)\n"
    tree += "    lost.dll (missing)\n"
    assert tree in text
    assert f"  a.dll  {len(a.build()) / 1000:.1f} kB, version 1.2.3.4\n    from " in text
    assert "b.dll (--add-path)\n    reason: delay import of a.dll\n" in text
    assert "Search order" in tool("show", "-v", wheel, "--add-path", libs).out
    assert tree not in tool("show", "-q", wheel, "--add-path", libs).out
    assert not (tmp_path / "wheelhouse").exists()


def test_why(tool, tmp_path):
    folders = [
        place(tmp_path / "x86", Dll("x.dll", arch="x86")),
        *(place(tmp_path / f, "x.dll") for f in "ab"),
    ]
    wheel = torch_wheel(tmp_path, Dll("one.dll", ["two.dll"]), Dll("two.dll", delay=["x.dll"]))
    (match,) = tool("why", "X", wheel, "--json", env={"PATH": folders}).json["matches"]
    assert match["chains"] == [
        ["torch/lib/two.dll", "x.dll"],
        ["torch/lib/one.dll", "two.dll", "x.dll"],
    ]
    assert [(c["chosen"], c["reason"]) for c in match["candidates"]] == [
        (False, "it is x86, and the wheel is x64"),
        (True, "the first usable copy in the search order"),
        (False, "it comes later in the search order"),
    ]
    assert "torch/lib/one.dll -> two.dll -> x.dll (delay)" in tool("why", "x.dll", wheel).out
    assert "needs other.dll" in tool("why", "other.dll", wheel, status=1).err


def with_import_named(name):
    placeholder = b"x" * len(name)
    return (
        Dll("a.dll", [placeholder.decode() + ".dll"])
        .build()
        .replace(placeholder + b".dll", name + b".dll")
    )


def test_dot_is_coloured_by_origin_and_keeps_names_as_text(tool, tmp_path):
    name = 'q"]; x -> y \\N <&amp;> é'
    wheel = torch_wheel(
        tmp_path,
        Dll("b.dll", ["c.dll", "nvcuda.dll"]),
        extra={"torch/lib/a.dll": with_import_named(name.encode())},
    )
    dot = tool("show", "--dot", wheel, "--add-path", place(tmp_path / "libs", "c.dll")).out
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True
    ).stdout
    nodes = ET.fromstring(svg).findall(".//{*}g[@class='node']")
    fills = {node.find(".//{*}text").text: node.find(".//{*}polygon").get("fill") for node in nodes}
    assert fills.keys() == {
        "torch/lib/a.dll",
        "torch/lib/b.dll",
        "c.dll",
        "nvcuda.dll",
        f"{name}.dll",
    }
    assert len(set(fills.values())) == 4


@pytest.mark.parametrize(
    "command", [["repair"], ["show"], ["show", "--dot"], ["check"], ["why", "*"]]
)
def test_control_characters_never_reach_the_terminal(tool, tmp_path, command):
    image = with_import_named(b"\x1b[2J\r\x07\xc2\x9b\xff\xe2\x80\xae")
    wheel = torch_wheel(tmp_path, extra={"torch/lib/\x1b]0;title\x07.dll": image})
    outcome = tool(*command, wheel, status=None)
    text = outcome.out + outcome.err
    assert "x1b[2J" in text
    assert text.replace("\n", "").isprintable()
    assert "\ufffd" not in text


def test_json_is_one_ascii_document_for_all_targets(tool, tmp_path):
    good = package_wheel(tmp_path, Dll("m.pyd", ["é.dll"]))
    text = tool("show", "--json", good, "absent.whl", status=1).out
    document = json.loads(text)
    assert text.isascii()
    assert (document["command"], [r["ok"] for r in document["results"]]) == ("show", [True, False])
    assert document["results"][0]["findings"][0]["subject"] == "é.dll"
    assert "no such file" in document["results"][1]["error"]["message"]
