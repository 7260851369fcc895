"""The manual keeps up with the program."""

import re
import subprocess
import sys

from fixtures.cache import ROOT

COMMANDS = (
    "repair",
    "show",
    "why",
    "check",
    "test",
    "index",
    "doctor",
    "needed",
    "replace-needed",
    "explain",
)


def test_every_option_in_the_manual_exists(native):
    offered = "".join(native(command, "--help").out for command in COMMANDS) + native("--help").out
    pages = [ROOT / "README.md", ROOT / "data/findings.toml", *ROOT.glob("docs/*.md")]
    text = "".join(p.read_text() for p in pages if p.stem not in ("building", "delvewheel"))
    named = set(re.findall(r"`(--[a-z-]+)", text)) | set(
        re.findall(r"wheelrepair .* (--[a-z-]+)", text)
    )
    assert len(named) > 30
    assert named <= set(re.findall(r"--[a-z-]+", offered))


def test_every_code_is_used():
    """That a test makes the program report each is proved by the option --every-code."""
    table = (ROOT / "src/base/codes.hpp").read_text()
    names = re.findall(r'Code (\w+)\{"[a-z-]+", Severity::\w+\}', table)
    assert len(names) == table.count("\nconstexpr Code ") > 50
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
    assert set(re.findall(r"codes::(\w+)", source)) == set(names)


def test_the_table_of_findings_is_not_stale():
    page = subprocess.check_output([sys.executable, ROOT / "scripts/findings_page.py"], text=True)
    assert (ROOT / "docs/findings.md").read_text() == page, "run ./dev docs"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            assert not anchor or anchor in anchors_of(target), (page, file, anchor)
