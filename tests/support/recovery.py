"""Folder repairs that are killed half way."""

import itertools
import shutil
import subprocess
import time

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.faults import with_fault
from support.judges import read_tree
from support.making import inside, place
from support.python import unpack

MODULE = Dll("m.pyd", ["a.dll"])
PLAIN = {"pkg/__init__.py": b"version = 1\n"} | inside("pkg", MODULE)
REBUILT = "source tree, whose DLL was built again"  # Its journal removes files.
# Its files, whether it has a RECORD, the folder to name, and options.
LAYOUTS = {
    "plain": (PLAIN, True, "pkg", []),
    "holds setup.py": (PLAIN | {"pkg/setup.py": b""}, True, "pkg", []),
    "source tree": (PLAIN | {"pkg/setup.py": b""}, False, "pkg", []),
    "source tree, -L": (PLAIN, False, "pkg", ["-L", "_libs"]),
    REBUILT: (PLAIN, False, "pkg", []),
    "namespace": (
        {f"ns/{n}": d for n, d in PLAIN.items()},
        True,
        "ns/pkg",
        ["--namespace-pkg", "ns"],
    ),
    "top-level module": ({"pkg/__init__.py": b"", "m.pyd": MODULE.build()}, True, "pkg", []),
}


class Case:
    def __init__(self, program, layout="plain"):
        self.files, has_record, folder, options = LAYOUTS[layout]
        self.wheel = make_wheel(program.folder, self.files) if has_record else None
        self.program, self.site, self.layout = program, program.folder / "site", layout
        self.arguments = [self.site / folder, "--add-path", self.make_libs(), *options]
        self.before = self.reset()
        program(*self.arguments)
        self.after = self.after_by_killed = read_tree(self.site)
        self.reset()

    def make_libs(self):
        return place(self.program.folder / "libs", Dll("a.dll", ["b.dll"]), "b.dll")

    def reset(self):
        shutil.rmtree(self.site, ignore_errors=True)
        unpack(self.site, self.wheel) if self.wheel else write_files(self.site, self.files)
        if self.layout == REBUILT:
            older = place(self.program.folder / "older", Dll("a.dll", value=5))
            self.program(self.site / "pkg", "--add-path", older)
        return read_tree(self.site)

    def killed_at_each_rename(self):
        for count in itertools.count(1):
            self.reset()
            if not with_fault(self.program, self.arguments, "rename", "signal=KILL", count):
                assert count > 3
                return
            time.sleep(0.02)  # What follows gets a later time stamp.
            yield count


class StoredCase(Case):
    """The same, but a release was killed, and `stored` holds what it left."""

    def __init__(self, program, layout, stored):
        self.stored = stored / "journals" / layout
        super().__init__(program, layout)
        # The SBOM names the version that wrote it, and a journal is finished with the killed run's.
        self.after_by_killed = read_tree(self.stored / "after")

    def make_libs(self):
        return self.stored / "libs"

    def reset(self, state="before"):
        shutil.rmtree(self.site, ignore_errors=True)
        return read_tree(copy_exactly(self.stored / state, self.site))

    def killed_at_each_rename(self):
        counts = sorted(int(path.suffix[1:]) for path in self.stored.glob("killed.*"))
        assert len(counts) >= 3
        for count in counts:
            self.reset(f"killed.{count}")
            yield count


def copy_exactly(source, target):
    """With its times and hard links, which a journal goes by."""
    subprocess.run(["cp", "--archive", "--no-target-directory", source, target], check=True)
    return target
