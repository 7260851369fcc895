"""Runs wheelrepair with exactly the environment that a test gives it."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fixtures.cache import ROOT
from fixtures.wine import run_in_wine
from support.judges import read_sound_wheel

# A sanitizer's report must not pass for the program's own exit code 1.
SANITIZERS = {
    f"{name}_OPTIONS": "exitcode=99:halt_on_error=1" for name in ("ASAN", "UBSAN", "TSAN")
}

# The severity of each code.
CODES = dict(re.findall(r'"([a-z-]+)", Severity::(\w+)', (ROOT / "src/base/codes.hpp").read_text()))
reported_codes = set()


def to_posix(value):
    return ":".join(map(str, value)) if isinstance(value, list) else value


def from_windows(path):
    return Path(path.removeprefix("Z:").replace("\\", "/"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    wheel: Path | None = None
    members: dict[str, bytes] | None = None

    def __post_init__(self):
        found = re.findall(r'(?:"code": "|\[)([a-z-]+)["\]]', self.out + self.err)
        reported_codes.update(CODES.keys() & found)

    @cached_property
    def json(self):
        (result,) = json.loads(self.out)["results"]
        return result

    @property
    def problems(self):
        """The codes of the errors and warnings."""
        return sorted({f["code"] for f in self.json["findings"] if f["severity"] != "note"})

    def finding(self, code):
        (finding,) = (f for f in self.json["findings"] if f["code"] == code)
        return finding

    def subjects(self, code):
        return sorted(f["subject"] for f in self.json["findings"] if f["code"] == code)

    @property
    def ways_out(self):
        """For each option that the errors' hints name, the arguments that follow them all."""
        ways = {}
        for result in json.loads(self.out)["results"]:
            hints = (f["hint"] or "" for f in result["findings"] if f["severity"] == "error")
            for option, value in re.findall(r'`(--[a-z-]+) "?([^`"]+)"?`', " ".join(hints)):
                ways.setdefault(option, []).extend([option, value])
        return ways

    def dll(self, name):
        (dll,) = (dll for dll in self.json["dlls"] if dll["name"] == name)
        return dll

    @property
    def sources(self):
        """The folder that each added DLL comes from, by its original name."""
        dlls = self.json["added"] if "added" in self.json else self.json["dlls"]
        return {d["name"]: from_windows(d["source"]).parent for d in dlls if d["source"]}

    @property
    def added(self):
        """Each added DLL's path in the wheel, by its original name."""
        return {dll["name"]: dll["member"] for dll in self.json["added"]}


@dataclass
class Program:
    path: Path
    folder: Path

    @property
    def is_exe(self):
        return self.path.suffix == ".exe"

    def __call__(self, *arguments, env=None, status=0):
        """`status` is the exit code to insist on, or None."""
        if self.is_exe:
            done = run_in_wine([self.path, *arguments], env or {}, self.folder)
            outcome = Outcome(done.returncode, done.stdout, done.stderr)
        else:
            process = self.start(*arguments, env=env)
            out, err = process.communicate(timeout=900)
            outcome = Outcome(process.returncode, out, err)
        assert status in (None, outcome.status), outcome.out[:1500] + outcome.err
        assert outcome.status in (0, 1, 2), outcome.err
        assert "unexpected failure" not in outcome.err
        return outcome

    def start(self, *arguments, env=None, through=(), **options):
        """The Linux program only. `through` is a command that runs it."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*through, self.path, *map(to_posix, arguments)],
            cwd=self.folder,
            env=SANITIZERS | {name: to_posix(value) for name, value in (env or {}).items()},
            encoding="utf-8",
            **(streams | options),
        )

    def show(self, target, *arguments, **options):
        return self("show", "--json", target, *arguments, **options)

    def check(self, target, *arguments, **options):
        return self("check", "--json", target, *arguments, **options)

    def repair(self, wheel, *arguments, into="wheelhouse", **options):
        """Also proves that the input is untouched, and that the output is sound or absent."""
        before = wheel.read_bytes()
        outcome = self("--json", wheel, "-w", into, *arguments, **options)
        assert wheel.read_bytes() == before
        assert not list((self.folder / into).glob(".*"))
        output = self.folder / into / wheel.name
        if outcome.status == 0:
            outcome.wheel, outcome.members = output, read_sound_wheel(output)
        else:
            assert not output.exists()
        return outcome
