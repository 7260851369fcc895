"""What the reader says must happen does, and what happens is what it says may.

`--seeds 10000` tries 100,000 packages.
"""

import random
from collections import Counter, namedtuple
from fnmatch import fnmatch

import pytest

from support.random_packages import (
    MODULES,
    NoDllError,
    Run,
    compile_package,
    make_site,
    write_package,
)

BATCH = 1000
ENVIRONMENTS = 4
KINDS = ["registers", "unregisters", "path", "opens", "imports", "project", "brings", "names"]
Action = namedtuple("Action", "kind package is_sure may_run_early path")


def read(inspect, folder, packages):
    """For each, its actions, and whether each module gets its DLL: "must", "may" or "never"."""
    text = "\1".join("\2".join(x for file in files.items() for x in file) for files in packages)
    (folder / "packages").write_text(text)
    for part in inspect("actions", "packages").out.strip().split("\n\n"):
        lines = part.split("\n")
        rows = (line.split(" ", 4) for line in lines[:-2])
        actions = [Action(KINDS[int(k)], p, s == "1", e == "1", path) for k, p, s, e, path in rows]
        yield actions, dict(zip(MODULES, lines[-2:], strict=True))


def must_of(actions):
    """With the folders that must still be registered in the end."""
    done, lasting = set(), set()
    for action in actions:
        if action.kind == "unregisters":
            lasting = {folder for folder in lasting if not fnmatch(folder, action.path)}
        elif action.is_sure and action.kind in ("registers", "opens", "imports"):
            done.add((action.kind, action.path))
            lasting |= {action.path} if action.kind == "registers" else set()
    return done, lasting


def hold_against_run(run, module, actions, verdict, counts, has_finally):
    package = module.rpartition(".")[0]
    ours = [a for a in actions if a.package in ("pkg", package.replace(".", "/"))]
    error = run.import_module(package)
    may = [*ours, *(action for action in actions if action.may_run_early)]
    for kind, path in run.happened:
        if kind != "imports" and not path.startswith(".."):
            assert any(a.kind == kind and fnmatch(path, a.path) for a in may), f"may {kind} {path}"
    if error is None:
        done, lasting = must_of(ours)
        # An attempt counts, and these fail.
        done = {(kind, path) for kind, path in done if run.exists(kind, path)}
        assert done <= run.happened
        assert {path for path in lasting if run.exists("registers", path)} <= set(run.registered)
        counts["must"] += len(done)
        error = run.import_module(module)
        assert verdict != "must" or error is None
        assert verdict != "never" or error is not None
        counts[verdict, error is None] += 1
    # On its way out of an import that has failed already, a `finally` may come too early.
    is_in_finally = has_finally and error is not None and error.__context__ is not None
    if isinstance(error, NoDllError) and str(error) == module and not is_in_finally:
        assert verdict != "must"


@pytest.mark.heavy
def test_must_is_within_what_happens_and_that_within_may(inspect, tmp_path, package_batch):
    seeds = range(package_batch * BATCH, (package_batch + 1) * BATCH)
    packages, site, counts = list(map(write_package, seeds)), make_site(tmp_path), Counter()
    readings = read(inspect, tmp_path, packages)
    for seed, files, (actions, verdicts) in zip(seeds, packages, readings, strict=True):
        code, chance = compile_package(site, files), random.Random(seed)
        has_finally = "finally" in "".join(files.values())
        for module in [*MODULES] * ENVIRONMENTS:
            try:
                with Run(site, code, chance) as run:
                    hold_against_run(run, module, actions, verdicts[module], counts, has_finally)
            except AssertionError as error:
                error.add_note("\n".join([f"seed {seed}, {module}", *sum(files.items(), ())]))
                raise
    # A reader that said "may" of everything would pass all of the above.
    print(counts)
    assert min(counts["must"], counts["must", True], counts["never", False]) > BATCH / 10
    assert min(counts["may", True], counts["may", False]) > BATCH / 10
