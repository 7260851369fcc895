"""Published wheels: nothing false is said of them, and no repair breaks one."""

import json
import subprocess

import pytest

from fixtures.corpus import CORPUS, as_lines
from fixtures.published import make_environment, published
from fixtures.real_torch import visual_studio
from support.python import output_of
from support.witnesses import AFTER_PYQT, PYQT, WITNESSES, Installation

pytestmark = [pytest.mark.heavy, pytest.mark.wine]


def test_it_has_many_shapes():
    assert len({entry["shape"] for entry in CORPUS.values()}) == len(CORPUS) >= 40


@pytest.mark.parametrize("pin", CORPUS)
def test_its_findings_are_true_and_a_repair_leaves_it_working(native, tmp_path, pin):
    entry = CORPUS[pin]
    pins, beside = [pin, *entry.get("set", [])], entry.get("beside", [])
    wheels = [published(name) for name in pins]

    checked = native("check", "--json", "--cpu", "x86-64", *wheels, status=None)
    findings = json.loads(checked.out)["results"][0]["findings"]
    assert as_lines(findings) == entry.get("findings", [])
    make_environment(tmp_path / "published", [*beside, *pins])
    before = Installation(wheels[0], tmp_path / "published")
    for code in {f["code"] for f in findings if f["severity"] != "note"}:
        WITNESSES[code](
            before, [f for f in findings if f["code"] == code and f["severity"] != "note"]
        )
    if "fails" in entry:
        done = before.run(entry["code"])
        assert (done.returncode != 0, entry["fails"] in done.stderr) == (True, True), done.stderr
    elif "code" in entry:
        assert output_of(before.run(entry["code"])) == entry["prints"]

    outcome = native("--json", *wheels, env=visual_studio(), status=int("refused" in entry))
    results = json.loads(outcome.out)["results"]
    if "refused" in entry:
        errors = [f["subject"] for f in results[0]["findings"] if f["severity"] == "error"]
        assert sorted(errors) == entry["refused"]
        if entry.get("works_without"):
            native(*wheels, *outcome.ways_out["--exclude"], env=visual_studio())
            make_environment(tmp_path / "repaired", [*beside, *(tmp_path / "wheelhouse").iterdir()])
            after = Installation(wheels[0], tmp_path / "repaired")
            assert output_of(after.run(entry["code"])) == entry["prints"]
    elif any(result["changed"] for result in results):
        outputs = [tmp_path / "wheelhouse" / wheel.name for wheel in wheels]
        subprocess.run(["unzip", "-tqq", outputs[0]], check=True)
        again = json.loads(native("check", "--json", *outputs, status=None).out)["results"][0]
        assert {f["code"] for f in again["findings"]} <= {f["code"] for f in results[0]["findings"]}
        if "code" in entry:
            make_environment(tmp_path / "repaired", [*beside, *outputs[::-1]])
            after = Installation(outputs[0], tmp_path / "repaired")
            assert output_of(after.run(entry["code"])) == entry["prints"]
            assert_follows_an_old_runtime(after, entry, results)
    else:
        assert "fails" not in entry
        if "code" in entry:
            assert_follows_an_old_runtime(before, entry, results)


def assert_follows_an_old_runtime(installation, entry, results):
    """Or else `repair` said that it would not."""
    uses_it = any(dll["name"].lower() == "msvcp140.dll" for r in results for dll in r["added"])
    uses_it |= any("msvcp140" in name.lower() for name in installation.archive.namelist())
    said = any(f["code"] == "shared-runtime" for r in results for f in r["findings"])
    if uses_it and not said:
        lacking = [pin for pin in PYQT if pin not in entry.get("beside", [])]
        if not (installation.prefix / "Lib/site-packages/PyQt5").exists():
            make_environment(installation.prefix, lacking)
        elif not any(installation.prefix.glob("Lib/site-packages/PyQt5/QtCore*")):
            return  # This wheel is that old runtime.
        assert output_of(installation.run(AFTER_PYQT + entry["code"])) == entry["prints"]
