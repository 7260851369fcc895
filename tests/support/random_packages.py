"""Seeded packages from a grammar of statements, and CPython running them as if on Windows."""

import builtins
import glob
import importlib
import importlib.util
import os
import random
import re
import sys
from collections import namedtuple
from dataclasses import dataclass, field
from types import SimpleNamespace

from fixtures.cache import write_files

# tests/tools/inspect.cpp has the same.
FILES = ["pkg/lib/a.dll", "pkg/lib/b.dll", "pkg/lib/notes.txt", "pkg/bin/c.dll", "pkg/sub/n.pyd"]
MODULES = {"pkg.m": "pkg/lib/a.dll", "pkg.sub.n": "pkg/bin/c.dll"}
START = """import contextlib, ctypes, glob, importlib, os, sys, other
from pathlib import Path
top = {top}
v0, v1 = os.path.join(top, 'lib'), top
dirs = [os.path.join(top, 'bin')]
"""
# A rule's alternatives. <x> is another rule, and a line that ends in a colon gets a block.
GRAMMAR = {
    "name": ["'lib'", "'lib'", "'bin'", "'bin'", "'absent'", "os.environ.get('A', 'absent')"],
    "variable": ["v0", "v1"],
    "folder": [
        "<variable>", "<variable>", "<variable>", "os.path.join(top, <name>)",
        "os.path.join(top, <name>)", "top + '/' + <name>", "f'{top}/bin'", "'%s/lib' % top",
        "str(Path(top) / <name>)", "os.path.dirname(<dll>)", "os.environ['B']", "dirs[0]",
        "(<folder> if <condition> else <folder>)", "(os.getenv('B') or <folder>)",
        "other.same(<folder>)", "pick(<folder>)", "os.path.join(<variable>, os.pardir, <name>)",
        "str(Path(<dll>).parents[1] / <name>)", "{'k': <folder>}['k']", "(<folder>, <folder>)[1]",
    ],
    "dll": [
        "os.path.join(<folder>, 'a.dll')", "os.path.join(top, 'bin', 'c.dll')",
        "top + '/lib/a.dll'",
    ],
    "list": [
        "dirs", "dirs", "[<folder>, <folder>]", "(<folder>,)", "{<folder>, <folder>}",
        "[d for d in <list> if <test>]", "sorted(<list>)", "list(<list>)", "other.some(<list>)",
        "[os.path.join(top, d) for d in os.listdir(top)]", "glob.glob(top + '/[bl]*')",
        "glob.glob(os.path.join(top, '*i*'))", "(d for d in <list>)", "[*<list>, <folder>]", "[]",
    ],
    "test": ["os.path.isdir(d)", "d.endswith('lib')", "other.chance()", "d != v0"],
    "condition": [
        "os.name == 'nt'", "sys.platform.startswith('win')", "sys.platform == 'linux'",
        "sys.version_info >= (3, 8)", "sys.version_info[1] < 8", "sys.version_info[:2] >= (3, 12)",
        "'A' in os.environ", "os.environ.get('B')", "other.chance()", "os.path.isdir(<folder>)",
        "os.path.exists(<dll>)", "not <condition>", "(<condition> and <condition>)",
        "(<condition> or <condition>)", "hasattr(os, 'add_dll_directory')", "dirs",
        "getattr(sys, 'frozen', False)", "<variable> == <folder>", "__name__ == '__main__'",
    ],
    "register": [
        "os.add_dll_directory(<folder>)", "os.add_dll_directory(<folder>)",
        "ctypes.windll.kernel32.AddDllDirectory(<folder>)",
    ],
    "simple": [
        "<register>", "<register>", "<register>", "<register>", "ctypes.CDLL(<dll>)",
        "<variable> = <folder>", "<variable> = <folder>", "v0, v1 = <folder>, <folder>",
        "<variable> += '/../bin'", "dirs = list(<list>)", "dirs.append(<folder>)", "dirs.clear()",
        "dirs.extend(list(<list>))", "dirs += [<folder>]", "dirs[0] = <folder>",
        "other.spoil(dirs)",
        "alias = dirs; alias.reverse()", "other.may_raise()", "import optional", "pass",
        "handle = os.add_dll_directory(<folder>)", "handle.close()", "<condition> and <register>",
        "ctypes.windll.kernel32.SetDllDirectoryW(<folder>)", "os.environ['B'] = <folder>",
        "[ctypes.CDLL(p) for p in glob.glob(os.path.join(<folder>, '*.dll'))]",
        "any(os.add_dll_directory(d) for d in <list>)", "list(map(os.add_dll_directory, <list>))",
        "other.maybe(lambda: <register>)", "work(<folder>)", "work(<folder>)", "work(w=<folder>)",
        "other.maybe(work, <folder>)", "Thing().work(<folder>)", "assert <condition>",
    ],
    "import": [
        "import pkg.m", "from pkg import m", "importlib.import_module('.m', 'pkg')",
        "import pkg.sub", "from pkg.sub import n", "import pkg.helper", "import pkg.helper",
        "from pkg.helper import v0", "from pkg.helper import *", "from pkg.helper import work",
        "import pkg.helper; pkg.helper.v0 = <folder>", "from pkg.helper import dirs",
    ],
    "compound": [
        "if <condition>:", "if <condition>:\nelse:", "if <condition>:\nelif <condition>:\nelse:",
        "try:\nexcept Exception:", "try:\nexcept <error>:", "try:\nexcept <error>:\nelse:",
        "try:\nfinally:", "try:\nexcept <error>:\nfinally:", "with contextlib.suppress(Exception):",
        "with os.add_dll_directory(<folder>):", "with other.quiet():",
        "with contextlib.ExitStack() as stack:+stack.enter_context(os.add_dll_directory(<folder>))",
        "for <variable> in <list>:", "for <variable> in <list>:",
        "for <variable> in <list>:\nelse:", "while other.chance():",
    ],
    "error": ["OSError", "ImportError", "KeyError"],
}  # fmt: skip
DEFINITIONS = {
    "pick": ["def pick(w):+if <condition>: return <folder>+return w", "def pick(w):+return w"],
    "work": ["def work(w):", "def work(w=v0):", "@other.same\ndef work(w):"],
}


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.local = False  # In a function, v0 and v1 are its own.

    def expand(self, text):
        while (start := text.find("<")) >= 0 and (end := text.find(">", start)) >= 0:
            rule = text[start + 1 : end]
            if rule not in GRAMMAR:  # An operator.
                return text[: start + 1] + self.expand(text[start + 1 :])
            choices = GRAMMAR[rule] if len(text) < 150 else GRAMMAR[rule][:1]
            text = text[:start] + self.chance.choice(choices) + text[end + 1 :]
        return text

    def statement(self, depth, exits):
        draw = self.chance.random()
        if draw < 0.35 and depth < 3:
            head, _, first = self.chance.choice(GRAMMAR["compound"]).partition("+")
            lines = []
            for clause in self.expand(head).split("\n"):
                is_loop = clause.startswith(("for", "while"))
                inner = [*exits, "break", "continue"] if is_loop else exits
                body = [self.expand(first)] * bool(first) + self.block(depth + 1, inner)
                lines += [clause, *(" " + line for line in body)]
            return lines
        if draw < 0.43 and depth > 0:
            return [self.chance.choice([*exits, *exits, "raise OSError"])]
        # The reader takes code that it does not follow to import no extension module.
        if draw < 0.55 and not self.local:
            return [self.expand("<import>")]
        line = self.expand("<simple>")
        return ["pass" if self.local and ("work" in line or "handle =" in line) else line]

    def block(self, depth, exits, most=2):
        count = self.chance.randint(1, most)
        return [line for _ in range(count) for line in self.statement(depth, exits)]

    def function(self, head):
        self.local = True
        first = self.chance.choice(["v0, v1 = w, top"] * 5 + ["global v0; v1 = w"])
        body = [first, *self.block(1, ["return"])]
        if any("dirs = " in line or "dirs += " in line for line in body):
            body.insert(0, "global dirs")
        self.local = False
        return [*head.split("\n"), *(" " + line for line in body)]

    def module(self, top):
        body = "\n".join(self.block(0, [], 4))
        parts = [START.format(top=top)]
        used = body
        if "Thing" in used:
            parts += ["class Thing:", *(" " + line for line in self.function("def work(self, w):"))]
        if "work" in used:
            parts += self.function(self.chance.choice(DEFINITIONS["work"]))
        if "pick" in used + "".join(parts):
            head, *lines = self.chance.choice(DEFINITIONS["pick"]).split("+")
            parts += [head, *(" " + self.expand(line).replace("pick", "str") for line in lines)]
        if "handle" in used + "".join(parts):
            parts.append("handle = other.quiet()")
        return "\n".join([*parts, body, ""])


def write_package(seed):
    writer, here = Writer(seed), "os.path.dirname(__file__)"
    return {
        "pkg/__init__.py": writer.module(here),
        "pkg/helper.py": writer.module(here),
        "pkg/sub/__init__.py": writer.module(f"os.path.dirname({here})"),
    }


class Closing:
    def __init__(self, close=lambda: None):
        self.close = close

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class EndlessLoop(BaseException):
    pass


def stop_if_growing(items):
    if len(items) > 30:
        raise EndlessLoop


class NoDllError(ImportError):
    pass


@dataclass
class Run:
    """One process. Its paths are from `site` on."""

    site: str
    code: dict
    chance: random.Random
    happened: set = field(default_factory=set)
    registered: list = field(default_factory=list)
    dll_directory: str = ""

    def place(self, path, exists):
        if not os.path.isabs(path) or not exists(os.path.normpath(path)):  # As Windows does.
            raise FileNotFoundError(path)
        return os.path.relpath(path, self.site)

    def exists(self, kind, path):
        test = {"registers": os.path.isdir, "opens": os.path.isfile}.get(kind, bool)
        return test(os.path.join(self.site, path))

    def register(self, path):
        self.registered.append(folder := self.place(path, os.path.isdir))
        self.happened.add(("registers", folder))
        left = [folder]
        return Closing(lambda: left and self.registered.remove(left.pop()))

    def set_directory(self, path):
        self.dll_directory = os.path.relpath(path, self.site)
        if os.path.isdir(path):
            self.happened.add(("registers", self.dll_directory))

    def shuffled(self, items):
        return self.chance.sample(items, len(items))

    def foreign_modules(self):
        def chance():
            return self.chance.random() < 0.5

        variables = {"A": "bin", "B": os.path.dirname(self.site)}
        environ = {name: value for name, value in variables.items() if chance()}
        version = namedtuple("version", "major minor micro")(3, self.chance.choice([8, 13]), 0)
        kernel32 = SimpleNamespace(
            AddDllDirectory=lambda path: (
                os.path.isdir(os.path.normpath(path)) and self.register(path)
            ),
            SetDllDirectoryW=self.set_directory,
        )
        modules = {
            "os": {
                "name": "nt", "path": os.path, "pardir": "..", "environ": environ,
                "getenv": environ.get, "add_dll_directory": self.register,
                "listdir": lambda path: self.shuffled(os.listdir(path)),
            },
            "sys": {"platform": "win32", "version_info": version},
            "glob": {"glob": lambda pattern: self.shuffled(glob.glob(pattern))},
            "ctypes": {
                "CDLL": lambda path: self.happened.add(("opens", self.place(path, os.path.isfile))),
                "windll": SimpleNamespace(kernel32=kernel32),
            },
            "other": {
                "chance": chance, "same": lambda value: value, "quiet": Closing,
                "some": lambda items: [item for item in items if chance()],
                "spoil": lambda items: chance() and items.clear(),
                "maybe": lambda function, *arguments: chance() and function(*arguments),
                "may_raise": lambda: chance() and {}[0],
            },
        } | ({"optional": {}} if chance() else {})  # fmt: skip
        return {name: SimpleNamespace(**values) for name, values in modules.items()}

    def find_spec(self, name, *_):
        if name not in self.code and name not in MODULES:
            return None
        return importlib.util.spec_from_loader(name, self, is_package=name in ("pkg", "pkg.sub"))

    def create_module(self, _):
        return None

    def exec_module(self, module):
        if dll := MODULES.get(module.__name__):
            self.happened.add(("imports", module.__name__.replace(".", "/") + ".pyd"))
            searched = [*self.registered, self.dll_directory]
            if os.path.dirname(dll) not in searched and ("opens", dll) not in self.happened:
                raise NoDllError(module.__name__)
        else:
            code = self.code[module.__name__]
            module.__file__, module.__builtins__ = code.co_filename, self.builtins
            exec(code, vars(module))

    def import_module(self, name):
        """What that raised, or None."""
        sys.meta_path.insert(0, self)
        try:
            importlib.import_module(name)
        except Exception as error:
            return error
        finally:
            sys.meta_path.remove(self)
        return None

    def __enter__(self):
        foreign = self.foreign_modules()

        def importing(name, *rest):
            if name == "optional" and name not in foreign:
                raise ImportError(name)
            return foreign.get(name) or __import__(name, *rest)

        self.builtins = vars(builtins) | {"__import__": importing, "stop": stop_if_growing}
        return self

    def __exit__(self, kind, *_):
        for name in [*self.code, *MODULES]:
            sys.modules.pop(name, None)
        return kind is EndlessLoop


def make_site(folder):
    return str(write_files(folder / "site", dict.fromkeys(FILES, b"")))


def compile_package(site, files):
    return {
        path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): compile(
            re.sub(r"(?m)^( *)for .*:$", r"\g<0>\n\1 stop(dirs)", text), f"{site}/{path}", "exec"
        )
        for path, text in files.items()
    }
