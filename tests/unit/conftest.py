"""Makes each C++ file here one test for pytest, which runs its Catch2 cases."""

import subprocess

import pytest

from fixtures.cache import ROOT
from support.program import SANITIZERS


class Cases(pytest.Item):
    def runtest(self):
        program = self.config.option.program or ROOT / "build/release/wheelrepair"
        # Catch2 fails if no case has the tag.
        command = [program.parent / "tests/unit_tests", "--filenames-as-tags", f"[#{self.name}]"]
        done = subprocess.run(command, env=SANITIZERS, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            pytest.fail(done.stdout + done.stderr, pytrace=False)


class Source(pytest.File):
    def collect(self):
        cases = Cases.from_parent(self, name=self.path.stem)
        cases.add_marker("unit")
        yield cases


def pytest_collect_file(parent, file_path):
    return Source.from_parent(parent, path=file_path) if file_path.suffix == ".cpp" else None
