"""Versions, requirements and markers are read as Python's `packaging` reads them."""

import email
import random
import re
import zipfile

import pytest
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from fixtures.corpus import CORPUS
from fixtures.dlls import Dll
from fixtures.published import published
from support.making import package_wheel

MACHINE = {
    "python_version": "3.11",
    "python_full_version": "3.11.4",
    "implementation_version": "3.11.4",
    "os_name": "nt",
    "sys_platform": "win32",
    "platform_system": "Windows",
    "platform_machine": "AMD64",
    "platform_release": "10",
    "platform_version": "10.0.19045",
    "platform_python_implementation": "CPython",
    "implementation_name": "cpython",
    "extra": "gpu",
}
RELATIONS = ["==", "!=", "<", "<=", ">", ">=", "~=", "==="]


def as_packaging_reads(text, a, b):
    """What `inspect packaging` should print; None where `packaging` itself gives no answer."""
    if re.search(r"=== *\S*,\S* ", text):  # It takes such a comma for a part of the version.
        return None
    line = ""
    try:
        read = Requirement(text)
        extras = len({canonicalize_name(extra) for extra in read.extras})
        allows = read.specifier.contains(a, prereleases=True)
        holds = read.marker is None or read.marker.evaluate(MACHINE)
        line = f"{canonicalize_name(read.name)} [{extras}] {read.url or ''} {allows:d}{holds:d}"
    except InvalidRequirement:
        pass
    except (UndefinedComparison, UndefinedEnvironmentName):
        return None
    try:
        return f"{line}|{Version(a)} {Version(a) < Version(b):d}{Version(a) == Version(b):d}"
    except InvalidVersion:
        return line


def assert_agrees(inspect, cases):
    values = "|".join(f"{name}={value}" for name, value in MACHINE.items())
    file = inspect.folder / "cases.txt"
    file.write_text("".join(f"{'|'.join(case)}|{values}\n" for case in cases))
    ours = inspect("packaging", file).out.splitlines()
    judged = [
        (case, line, as_packaging_reads(*case)) for case, line in zip(cases, ours, strict=True)
    ]
    assert [row for row in judged if row[2] not in (None, row[1])][:10] == []
    return ours


class Generator(random.Random):
    def maybe(self, chance, *texts):
        return self.choice(texts) if self.random() < chance else ""

    def version(self):
        numbers = self.choices(["0", "1", "2", "01", "10"], k=self.randint(1, 3))
        text = self.maybe(0.05, "v", "1!", "0!") + ".".join(numbers)
        text += self.maybe(0.25, "a1", "b", ".rc2", "-ALPHA.1", "c0", "_pre1")
        text += self.maybe(0.2, ".post1", "-2", "rev", "_r0") + self.maybe(0.2, ".dev1", "dev")
        return text + self.maybe(0.2, "+cu118", "+a.1", "+1-A", "+2")

    def marker(self, depth=0):
        if depth < 2 and self.random() < 0.35:
            text = f"{self.marker(depth + 1)} {self.choice(['and', 'or'])} {self.marker(depth + 1)}"
            return f"({text})" if self.random() < 0.4 else text
        name = self.choice([*MACHINE, "os.name", "unknown"])
        value = self.choice([MACHINE.get(name, "nt"), "3.8", "3.11.*", "3.12", "win", "GPU"])
        sides = [name, self.choice(["'%s'", '"%s"']) % value][:: self.choice([1, 1, 1, -1])]
        return f"{sides[0]} {self.choice([*RELATIONS, 'in', 'not in'])} {sides[1]}"

    def requirement(self):
        clauses = [
            self.choice(RELATIONS) + self.maybe(0.2, " ") + self.version() + self.maybe(0.15, ".*")
            for _ in range(self.randint(0, 2))
        ]
        versions = self.choice(["%s", "%s", " (%s)"]) % self.choice([",", " , "]).join(clauses)
        text = self.choice(["a", "A_b.c", "x-1"]) + self.maybe(0.2, "[e]", " [F_g, e]", "[]")
        text += self.maybe(0.05, " @ file:///x ", "@file:///x") or versions
        return text + self.maybe(0.5, "; " + self.marker())

    def damaged(self, text):
        at = self.randrange(len(text))
        return text[:at] + self.maybe(0.6, *" ;,.*()[]'=<+!a1") + text[at + self.randint(0, 1) :]

    def case(self):
        texts = [self.requirement(), self.version(), self.version()]
        return [(self.damaged(t) or t) if self.random() < 0.15 else t for t in texts]


def test_generated_text(inspect):
    generator = Generator(1)
    lines = assert_agrees(inspect, [generator.case() for _ in range(20_000)])
    assert 5000 < sum("[" in line for line in lines) < 15_000


@pytest.mark.heavy
def test_the_metadata_of_the_corpus(inspect):
    cases = []
    for pin in CORPUS:
        with zipfile.ZipFile(published(pin)) as wheel:
            (name,) = (n for n in wheel.namelist() if n.endswith(".dist-info/METADATA"))
            metadata = email.message_from_bytes(wheel.read(name))
        python = "python" + metadata.get("Requires-Python", "")
        texts = [python, *metadata.get_all("Requires-Dist", [])]
        cases += [
            (text, version, "2.0") for text in texts for version in ("3.11", metadata["Version"])
        ]
    assert len(cases) > 500
    assert all("[" in line for line in assert_agrees(inspect, cases))


@pytest.mark.parametrize(
    "text", ["tbb~=2021", "mkl>=2025;", "tbb==2021.1;mkl==2021.4", 'mkl; sys_platform = "win32"']
)
def test_a_requirement_that_installers_refuse(native, tmp_path, text):
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    assert text in native(wheel, "--require", text, status=2).err
    assert text in native("check", package_wheel(tmp_path, requires=[text]), status=1).out


def test_a_folded_requirement_is_valid(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), requires=["numpy>=1;\n  python_version>'3'"])
    assert native.check(wheel).json["findings"] == []


@pytest.mark.parametrize(("marker", "problems"), [("<", ["undeclared-dependency"]), (">", [])])
def test_a_marker_is_judged_for_the_wheels_python(native, tmp_path, marker, problems):
    requires = [f'torch; python_version {marker} "3.8"']
    init = {"pkg/__init__.py": b"import torch\n"}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["c10.dll"]), requires=requires, extra=init)
    assert native.check(wheel).problems == problems
