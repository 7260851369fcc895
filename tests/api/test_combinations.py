"""Options keep the promises together. `--seeds N` tries more than the usual ones."""

import json
import re

import pytest

from fixtures.cache import write_files
from fixtures.wine import run_in_wine
from support.combinations import BATCH, OF_CHECK, OPTIONS, draw
from support.judges import read_sound_wheel, read_tree
from support.program import CODES
from support.python import WINDOWS, output_of, run_installed, uv_install

NOT_DRAWN = {
    "in every run": ["--json", "--wheel-dir", "--jobs", "--add-path"],
    "other spellings": ["--no-dll", "--add-dll"],
    "only where to look": ["--cuda-root", "--oneapi-root", "--rocm-root", "--conda-prefix"],
    "only what is printed, or where": ["--help", "--verbose", "--quiet", "--in-place"],
    "for wheelrepair.exe": ["--observe", "--script", "--python", "--timeout"],
    "they change the promise": ["--force", "--catalog"],
    "it stands for the others": ["--config"],
}
# These tell of what a repair did or was asked to do, which its output does not show.
ABOUT_THE_REPAIR = {
    "dlls-duplicated", "dropped-but-needed", "namespace-package", "option-ignored", "option-unused",
    "shared-runtime", "stale-import-library", "unknown-namespace", "not-signed",
    "signature-dropped",
}  # fmt: skip
INTERNAL_TEXT = r"json\.exception|bad[_ ](optional|variant|function)|::at\b|basic_string|std::"


def test_every_option_is_drawn_or_has_a_reason_not_to_be(native):
    drawn = {word for entry in OPTIONS for option in entry for word in option}
    offered = set(re.findall(r"--[a-z-]+", native("repair", "--help").out))
    assert offered - drawn == {option for options in NOT_DRAWN.values() for option in options}


def results_of(native, *arguments):
    """The exit code, and the results by their targets' names."""
    outcome = native(*arguments, "--json", status=None)
    assert not re.search(INTERNAL_TEXT, outcome.out + outcome.err)
    assert outcome.status != 2, outcome.err
    results = json.loads(outcome.out)["results"]
    return outcome.status, {result["target"].rpartition("/")[2]: result for result in results}


def problems(results):
    findings = [finding for result in results.values() for finding in result["findings"]]
    assert {finding["code"] for finding in findings} <= CODES.keys()
    return {(f["severity"], f["code"]) for f in findings if f["severity"] != "note"}


def flat(options):
    return [word for option in options for word in option]


def assert_show_predicts(native, case, repaired):
    if "--sign" in flat(case.options):  # `show` runs nothing, so it cannot tell the sizes.
        return
    _, shown = results_of(native, "show", *case.wheels, *case.search, *flat(case.options))
    assert problems(shown) == problems(repaired) or any(
        "output" not in r for r in repaired.values()
    )
    for name, result in repaired.items():
        if "output" not in result:
            assert shown[name]["error"] == result["error"]
        if result["ok"]:
            planned = {dll["name"] for dll in shown[name]["dlls"] if dll["source"]}
            assert planned == {dll["name"] for dll in result["added"]}
            split = [part["name"] for part in shown[name].get("split", [])][:-1]
            assert split == [path.rpartition("/")[2] for path in result["companions"]]


def assert_check_agrees(native, outputs, case, options, repaired):
    facts = flat(option for option in options if option[0] in OF_CHECK)
    _, checked = results_of(native, "check", *outputs, *case.beside, *facts)
    assert problems(checked) <= problems(repaired)
    assert {code for _, code in problems(repaired) - problems(checked)} <= ABOUT_THE_REPAIR


def repair_with_other_options(native, outputs, case):
    """Its outputs, or the same if it is refused."""
    options = [*case.search, *flat(case.later_options)]
    print("and then", *options)
    status, repaired = results_of(native, "repair", *outputs, *case.beside, *options, "-w", "later")
    if status != 0:
        assert not list(native.folder.glob("later/*"))
        return outputs
    later = sorted((native.folder / "later").iterdir())
    for wheel in later:
        read_sound_wheel(wheel)
    case.beside = []  # They are among the outputs now.
    assert_check_agrees(native, later, case, case.later_options, repaired)
    return later


def repair_combination(native, tmp_path, seed):
    """The case, its results and its installed outputs; the last is None if it is refused."""
    native.folder = tmp_path = write_files(tmp_path / str(seed), {})
    case = draw(tmp_path, seed)
    options = [*case.search, *flat(case.options)]
    print(*case.wheels, *options)
    status, repaired = results_of(native, "repair", *case.wheels, *options, "-j", "1")
    assert_show_predicts(native, case, repaired)
    if status != 0:
        return case, repaired, None

    outputs = sorted((tmp_path / "wheelhouse").iterdir())
    written = read_tree(tmp_path / "wheelhouse")
    for wheel in outputs:
        read_sound_wheel(wheel)
    native(*flat(case.options[::-1]), *case.search, *case.wheels[::-1], "-j", "3", "-w", "other")
    assert read_tree(tmp_path / "other") == written

    assert_check_agrees(native, outputs, case, case.options, repaired)
    # A `--drop` that matched nothing would now name a DLL that the repair added.
    unused = {f["subject"] for result in repaired.values() for f in result["findings"]}
    used = flat(o for o in case.options if o[0] != "--drop" or " ".join(o) not in unused)
    native(*outputs, *case.search, *used, "-w", "again")
    assert read_tree(tmp_path / "again") == written

    outputs = repair_with_other_options(native, outputs, case)
    done = uv_install(tmp_path / "site", *outputs, *case.beside)
    assert done.returncode == 0, done.stderr
    return case, repaired, tmp_path / "site"


@pytest.mark.heavy
def test_combinations_keep_the_promises_and_most_are_repaired(native, tmp_path, seed_batch):
    seeds = range(seed_batch * BATCH, (seed_batch + 1) * BATCH)
    sites = [repair_combination(native, tmp_path, seed)[2] for seed in seeds]
    # A fifth are rightly refused, but a program that refused all would keep every promise.
    assert sites.count(None) < BATCH / 2


@pytest.mark.wine
def test_a_combination_computes(native, tmp_path, sample_seed):
    # The first that is not refused, of seeds that the test above does not try.
    for seed in range(10**6 + 10 * sample_seed, 10**6 + 10 * sample_seed + 10):
        case, repaired, site = repair_combination(native, tmp_path, seed)
        if site:
            break
    assert site
    assert output_of(run_installed(case.code, site)) == case.prints
    if "program-cannot-start" not in json.dumps(repaired):
        for program in site.rglob("t.exe"):
            assert run_in_wine([program], WINDOWS).returncode == case.program_exits_with
