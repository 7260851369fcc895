"""Prints docs/findings.md, from data/findings.toml."""

import re
import tomllib
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data/findings.toml"
HEAD = """\
<!-- `./dev docs` writes this page from data/findings.toml. -->
# Findings

An error means that the import, or one of the modules, surely fails. A warning means that this is
likely, or cannot be told. A note is only worth knowing. `wheelrepair explain CODE` says when a code
has another severity, and what to do."""


def main() -> None:
    print(HEAD)
    findings = tomllib.loads(DATA.read_text(encoding="utf-8"))["finding"]
    for severity in ("error", "warning", "note"):
        print(f"\n## {severity.title()}s\n\nCode | Meaning\n---|---")
        for finding in sorted(findings, key=lambda one: one["code"]):
            if finding["severity"] == severity:
                first = re.split(r"(?<=\.) (?=[A-Z])", finding["meaning"])[0]
                print(f"`{finding['code']}` | {first}")


if __name__ == "__main__":
    main()
