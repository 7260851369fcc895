"""Each fuzzer passes its seeds, its regressions and a short run, and each oracle can fail."""

import os
import re
import subprocess

import pytest

from fixtures.cache import ROOT
from fixtures.fuzz import REGRESSIONS, seeds, write_corpus

pytestmark = pytest.mark.fuzzers

SOURCES = {path.stem: path.read_text() for path in sorted(ROOT.glob("tests/fuzz/*.cpp"))}
FAULTS = {name: re.findall(r'planted\("(.*?)"\)', text) for name, text in SOURCES.items()}


@pytest.fixture(scope="module")
def inputs():
    return seeds()


@pytest.fixture
def run(native, inputs, tmp_path):
    def run(name, *arguments, **environment):
        corpus = write_corpus(tmp_path / "corpus", inputs[name])
        command = [native.path.parent / f"tests/fuzz_{name}", "-timeout=60", corpus, *arguments]
        options = {"capture_output": True, "text": True, "errors": "replace"}
        return subprocess.run(command, cwd=tmp_path, env=os.environ | environment, **options)

    return run


@pytest.mark.parametrize("name", SOURCES)
def test_seeds_regressions_and_a_short_run(run, name):
    done = run(name, *REGRESSIONS.glob(name), "-seed=1", "-runs=1500")
    assert done.returncode == 0, done.stderr[-5000:]


@pytest.mark.parametrize("name", SOURCES)
def test_the_oracles_notice_planted_faults_on_the_seeds(run, name):
    assert FAULTS[name]
    for fault in FAULTS[name]:
        # Naming the functions of a stack trace takes far longer than the run.
        done = run(name, "-runs=0", "-seed=1", PLANTED_FAULT=fault, ASAN_OPTIONS="symbolize=0")
        assert done.returncode != 0
        assert f"oracle failed: {fault}\n" in done.stderr, done.stderr[-5000:]
