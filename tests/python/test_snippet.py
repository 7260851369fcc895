"""The loader snippet's place in a Python file."""

import ast
import re
import sysconfig
from pathlib import Path

import pytest

from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.making import package_wheel, place
from support.proof import prove
from support.python import VALUE

SNIPPET = re.compile(rb"# start delvewheel patch.*?# end delvewheel patch(\r\n|\r|\n)", re.DOTALL)


def assert_same_but_for_snippet(original, patched):
    compile(patched, "patched", "exec", dont_inherit=True)
    before, after = ast.parse(original), ast.parse(patched)
    assert ast.get_docstring(after) == ast.get_docstring(before)
    (at,) = (
        i for i, s in enumerate(after.body) if getattr(s, "name", "").startswith("_delvewheel")
    )
    del after.body[at : at + 3]  # Its definition, call and deletion.
    assert ast.dump(after) == ast.dump(before)
    head, _, tail = SNIPPET.split(patched)
    assert original in (head + tail, re.sub(rb"(\r\n|\r|\n)\Z", b"", head) + tail)


@pytest.mark.parametrize(
    "source",
    [
        "|",
        "|import os\n",
        "\ufeff|x = 1\n",
        "#!/usr/bin/env python\n# coding: utf-8\n|x = 'é'\n",
        '"""doc"""  # comment\r\n|x = 1\r\n',
        "'doc'\r|x = 1\r",
        "# it's\n\n# \"quoted\n\nr'''doc\\''''\n|x = 1\n",
        '("doc"  # one\n "more")\n|x = 1\n',
        '"doc" \\\n  "more"\n|x = 1\n',
        '"doc"\nfrom __future__ import (  # )\n  annotations,\n  division,\n)\n|x = 1\n',
        "from __future__ import annotations\n\n#\nfrom  __future__ \\\n import division\n|x = 1\n",
        '"doc"; from __future__ import annotations; |x = 1\n',
        '"doc"|',
        "# only a comment|",
        '|"not a docstring".strip()\n',
        "|b'not a docstring'\n",
        "|from __future__x import y\n",
    ],
)
def test_the_place(tool, tmp_path, source):
    """`|` marks it."""
    head, tail = (part.encode() for part in source.split("|"))
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra={"pkg/__init__.py": head + tail})
    patched = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll")).members[
        "pkg/__init__.py"
    ]
    assert_same_but_for_snippet(head + tail, patched)
    assert patched.startswith(head)
    assert SNIPPET.match(patched[len(head) :].lstrip())
    assert len(set(re.findall(rb"\r\n|\r|\n", patched))) == 1


def test_another_encoding_and_another_versions_syntax(tool, tmp_path):
    source = b"# -*- coding: latin-1 -*-\n'caf\xe9'\nprint 'Python 2'\n"
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["é.dll"]), extra={"pkg/__init__.py": source})
    repaired = tool.repair(
        wheel, "--add-path", place(tmp_path / "libs", "é.dll"), "--include", "é.dll"
    )
    head, _, tail = SNIPPET.split(patched := repaired.members["pkg/__init__.py"])
    assert (head + tail, tail) == (source, b"print 'Python 2'\n")
    assert "pkg.libs/é.dll" in ast.unparse(ast.parse(patched.removesuffix(tail)))


def compiles(source):
    try:
        compile(source, "original", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")
def test_every_file_of_the_standard_library(inspect, tmp_path):
    sources = set()
    for library in (Path(sysconfig.get_path("stdlib")), CONDA_PREFIX / "Lib"):
        paths = [p for p in library.rglob("*.py") if "site-packages" not in p.parts]
        sources |= {path.read_bytes().replace(b"\r\n", b"\n") for path in paths}
    files = {f"{i}.py": source for i, source in enumerate(sorted(sources)) if compiles(source)}
    # The few others are samples of bad syntax, for Python's own tests.
    assert len(files) > max(700, len(sources) - 20)
    inspect("snippet", write_files(tmp_path / "library", files))
    for name, source in files.items():
        assert_same_but_for_snippet(source, (tmp_path / "library" / name).read_bytes())


@pytest.mark.wine
def test_a_docstring_whose_last_character_ends_in_a_backslash_byte(native, tmp_path):
    source = '# coding: big5\n"""成功"""\nfrom __future__ import annotations\n'.encode("big5")
    assert b'\\"""' in source
    libs = place(tmp_path / "libs", "a.dll")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra={"pkg/__init__.py": source})
    prove(native, wheel, VALUE, "2", "--add-path", libs)


@pytest.mark.wine
def test_many_packages_register_their_folder_once(native, tmp_path):
    files = {f"ns/p{i}/__init__.py": b"" for i in range(150)}
    files |= {f"ns/p{i}/m.pyd": Dll("m.pyd", ["a.dll"]).build() for i in range(150)}
    options = ["--add-path", place(tmp_path / "libs", "a.dll"), "--namespace-pkg", "ns"]
    code = """
import importlib, os
calls, register = [], os.add_dll_directory
os.add_dll_directory = lambda folder: calls.append(register(folder))
print(sum(importlib.import_module(f'ns.p{i}.m').value() for i in range(150)), len(calls))
"""
    prove(native, make_wheel(tmp_path, files), code, "300 1", *options)
