"""The manual keeps up with the program."""

import re

from fixtures.cache import ROOT

COMMANDS = ("repair", "show", "why", "check", "test", "index", "doctor", "needed", "replace-needed")


def test_usage_lists_every_option(native):
    options = set(
        re.findall(r"(?<![\w-])--[a-z-]+", "".join(native(c, "--help").out for c in COMMANDS))
    )
    assert len(options) > 30
    usage = (ROOT / "docs/usage.md").read_text()
    assert options - {"--help", "--change"} <= set(re.findall(r"--[a-z-]+", usage))


def test_every_code_is_documented_and_used():
    """That a test makes the program report each is proved by the option --every-code."""
    table = (ROOT / "src/base/codes.hpp").read_text()
    rows = re.findall(r'Code (\w+)\{"([a-z-]+)", Severity::(\w+)\}', table)
    assert len(rows) == table.count("\nconstexpr Code ") > 50
    page = (ROOT / "docs/troubleshooting.md").read_text()
    listed = re.findall(r"^\| `([a-z-]+)` \| (error|warning|note) \|", page, re.MULTILINE)
    assert sorted(listed) == sorted((code, severity) for _, code, severity in rows)

    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
    assert set(re.findall(r"codes::(\w+)", source)) == {name for name, _, _ in rows}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            assert not anchor or anchor in anchors_of(target), (page, file, anchor)
