"""`explain`, and the words that messages use."""

import re

import pytest

from fixtures.cache import ROOT
from fixtures.dlls import Dll
from support.making import package_wheel
from support.program import CODES

PASTED = r'OSError: [WinError 126] The specified module could not be found. Error loading "shm.dll"'


def names(native, *words):
    return [one["name"] for one in native("explain", "--json", *words).json["explanations"]]


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("126", ["126", "0x7e", "0x8007007E", "WinError 126", PASTED, "0xC0000135"]),
        ("0xc000001d", ["0xc000001d", "C000001D", "-1073741795", "3221225501", "(0xC000001D)."]),
        ("4551", ["0xc0e90002", "An Application Control policy has blocked this file"]),
        ("OMP: Error #15", ["OMP: Error #15: Initializing libiomp5md.dll"]),
        ("missing-dll", ["missing-dll", "MISSING_DLL", "error[missing-dll]:"]),
    ],
)
def test_an_error_in_any_spelling(native, name, spellings):
    for spelling in spellings:
        assert names(native, spelling) == [name]
    assert names(native, *spellings[-1].split()) == [name]


def test_it_says_what_to_do(tool):
    text = " ".join(tool("explain", "206").out.split())
    assert re.fullmatch(r"206 .*add_dll_directory.* What to do: .* Findings: long-path", text)
    assert "did you mean `missing-dll`?" in tool("explain", "mising-dll", status=1).err
    assert "nothing is known" in tool("explain", "99999999999999999999", status=1).err


def test_every_code_is_explained(native):
    explained = native("explain", "--json").json["explanations"]
    assert {one["name"]: one["severity"] for one in explained if one["severity"]} == CODES
    assert all(one["meaning"] and one["remedy"] for one in explained)
    assert {code for one in explained for code in one["findings"]} <= CODES.keys()


def test_no_message_and_no_page_has_our_own_jargon():
    jargon = r"\b(containers?|serve[ds]?|at hand|this prompt|commits?|roots?)\b"
    manual = [ROOT / "README.md", ROOT / "data/findings.toml", *ROOT.glob("docs/*.md")]
    texts = [p.read_text() for p in manual if p.stem not in ("architecture", "building")]
    for path in ROOT.glob("src/*/*.cpp"):
        code = re.sub(r"(?m)^\s*//.*", "", path.read_text())
        strings = re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)
        texts += [text for text in strings if " " in text and path.parent.name != "python"]
    prose = re.sub(r"`[^`\n]*`|-root|root-|large-commit", "", "\n".join(texts))
    assert [line for line in prose.splitlines() if re.search(jargon, line)] == []


def test_help_is_in_our_words(native):
    for command in ("repair", "show", "why", "check", "index", "doctor", "replace-needed"):
        text = native(command, "--help").out
        assert not re.search("Excludes|REQUIRED|TEXT|POSITIONALS|INT", text), text


@pytest.mark.parametrize("command", ["repair", "show", "check"])
def test_each_finding_names_its_wheel(native, tmp_path, command):
    stray = {"extra/x.dll": Dll("x.dll", ["z.dll"]).build()}
    wheels = [
        package_wheel(
            tmp_path, Dll("m.pyd"), name=name, extra={f"{name}/{k}": v for k, v in stray.items()}
        )
        for name in "ab"
    ]
    done = native(command, *wheels)
    named = re.findall(r"warning\[unanalysed-dll\]: (\S+):", done.out + done.err)
    assert named == [wheel.name for wheel in wheels]
