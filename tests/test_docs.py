"""The manual keeps up with the program."""

import re

from fixtures.cache import ROOT

COMMANDS = ("repair", "show", "why", "check", "doctor", "needed", "replace-needed")


def test_usage_lists_every_option(native):
    options = set(
        re.findall(r"(?<![\w-])--[a-z-]+", "".join(native(c, "--help").out for c in COMMANDS))
    )
    assert len(options) > 30
    usage = (ROOT / "docs/usage.md").read_text()
    assert options - {"--help", "--change"} <= set(re.findall(r"--[a-z-]+", usage))


def test_troubleshooting_lists_every_finding():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
    page = (ROOT / "docs/troubleshooting.md").read_text()
    listed = set(re.findall(r"^\| `([a-z]+(?:-[a-z]+)+)` \|", page, re.MULTILINE))
    assert {code for code in listed if f'"{code}"' not in source} == set()
    used = set(re.findall(r'"([a-z]+(?:-[a-z]+)+)",\s+(?:\w+ \? )?(?:Severity::|severity)', source))
    assert len(used) > 25
    assert used <= listed


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
