"""A package that looks after its own DLLs gets no alarm; one that does not gets its error."""

# Each case is a whole program on one line.
# ruff: noqa: E501

import pytest

from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place
from support.proof import prove, run
from support.python import VALUE, output_of

HERE = "import ctypes, os, sys\nhere = os.path.dirname(__file__)\n"
REGISTER = "os.add_dll_directory(os.path.join(here, 'lib'))\n"
RUNS_PTH = "import os, site; site.addsitedir(os.environ['PYTHONPATH'])\n"


def wheel_with(folder, files):
    """pkg.m needs pkg/lib/a.dll, which needs b.dll beside it."""
    files = (
        {"pkg/__init__.py": files} if isinstance(files, str) else {"pkg/__init__.py": ""} | files
    )
    binaries = inside("pkg", Dll("m.pyd", ["a.dll", "b.dll"]))
    binaries |= inside("pkg/lib", Dll("a.dll", ["b.dll"], value=10), Dll("b.dll", value=100))
    return make_wheel(
        folder / "dist", {name: text.encode() for name, text in files.items()} | binaries
    )


SURE = {
    "plain": HERE + REGISTER,
    "crlf and a bom": "\ufeff" + (HERE + "if os.name == 'nt':\n\t" + REGISTER).replace("\n", "\r\n"),
    "pathlib": "import os\nfrom pathlib import Path\nos.add_dll_directory(str(Path(__file__).resolve().parent / 'lib'))",
    "parents": "import os, pathlib\nos.add_dll_directory(pathlib.Path(__file__).parents[1].joinpath('pkg', 'lib'))",
    "f-string": HERE + "os.add_dll_directory(f'{here}\\\\lib')",
    "percent": HERE + "os.add_dll_directory('%s/lib' % here)",
    "one line": HERE + "if sys.platform.startswith('win') and sys.version_info >= (3, 8): " + REGISTER,
    "getattr": HERE + "add = getattr(os, 'add_dll_directory', None)\nif add is not None:\n add(here + r'\\lib')",
    "function": HERE + "def f(name):\n d = os.path.join(here, name)\n if not os.path.isdir(d):\n  return\n os.add_dll_directory(d)\nf('lib')",
    "loop": HERE + "for name in ('bin', 'lib'):\n d = os.path.join(here, name)\n if os.path.exists(d): os.add_dll_directory(d)",
    "preload": HERE + "ctypes.WinDLL(os.path.join(here, 'lib', 'a.dll'))",
    "glob": HERE + "import glob\n[ctypes.CDLL(p) for p in glob.glob(os.path.join(here, 'lib', '*.dll'))]",
    "listdir": HERE + "d = here + '/lib'\nfor f in os.listdir(d):\n if f.endswith('.dll'): ctypes.cdll.LoadLibrary(d + '/' + f)",
    "helper": {"pkg/__init__.py": "from . import _dlls", "pkg/_dlls.py": HERE + REGISTER},
    "helpers": {
        "pkg/__init__.py": "from pkg.util.setup import go as start\nstart()",
        "pkg/util/__init__.py": "import os\nTOP = os.path.dirname(os.path.dirname(__file__))",
        "pkg/util/setup.py": "import os\nfrom . import TOP\ndef go():\n os.add_dll_directory(os.path.join(TOP, 'lib'))",
    },
    "pth": {"pkg.pth": "# A comment\nimport pkg_start\n", "pkg_start.py": HERE + REGISTER.replace("'lib'", "'pkg/lib'")},
    "first in a try": HERE + "try:\n " + REGISTER + "except AttributeError:\n pass",
    "a try that raises again": HERE + "try:\n import json\n " + REGISTER + "except ImportError:\n raise",
    "by a spec": "import importlib.util, os\nos.add_dll_directory(os.path.dirname(importlib.util.find_spec('pkg.m').origin) + '/lib')",
    "with_name": "import os, pathlib\nos.add_dll_directory(pathlib.Path(__file__).with_name('lib'))",
    "an empty part": HERE + "os.add_dll_directory(os.path.join(here, '') + 'lib')",
    "a kept handle": HERE + "handles = []\nhandles.append(" + REGISTER.strip() + ")",
    "with": HERE + "with " + REGISTER.strip() + ":\n from . import m",
    "closed after the import": HERE + "h = " + REGISTER + "from . import m\nh.close()",
    "filtered": HERE + "for d in [d for d in (here + '/x', here + '/lib') if os.path.isdir(d)]:\n os.add_dll_directory(d)",
    "pth alone": {"pkg.pth": "import os; os.add_dll_directory(os.path.join(sitedir, 'pkg', 'lib'))"},
}  # fmt: skip
LIKELY = {
    "a later round": HERE
    + "folder = here\nfor _ in range(2):\n os.add_dll_directory(folder)\n"
    + " folder = max([here + '/lib'])",
    "unknown condition": HERE + "if not os.environ.get('OFF'):\n " + REGISTER,
    "method": HERE + "class A:\n def go(self):\n  " + REGISTER + "A().go()",
    "method, and then the import": HERE
    + "class A:\n def go(self):\n  "
    + REGISTER
    + "A().go()\nfrom . import m",
    "second try": HERE + "try:\n from . import m\nexcept ImportError:\n " + REGISTER,
    "from sys.path": HERE
    + "for d in sys.path:\n d = os.path.join(d, 'pkg', 'lib')\n if os.path.isdir(d): os.add_dll_directory(d)",
    "another current folder": HERE + "os.chdir(here)\nctypes.CDLL('lib/a.dll')",
    "a sibling on sys.path": {
        "pkg/__init__.py": HERE + "sys.path.insert(0, here)\nimport d",
        "pkg/d.py": HERE + REGISTER,
    },
    "passed on": HERE + "list(map(os.add_dll_directory, [here + '/lib']))",
    "after a table": "T = ["
    + "".join(f"({i}, 'a', {i}.5, None),\n" for i in range(40_000))
    + "]\n"
    + HERE
    + REGISTER,
    "by name, from path": HERE
    + "os.environ['PATH'] += ';' + here + r'\\lib'\nctypes.CDLL('a.dll', winmode=0)",
}
# Each may register the folder in time, and does not.
UNLUCKY = {
    "another folder first": HERE
    + "try:\n os.add_dll_directory(here + '/bin')\n "
    + REGISTER
    + "except OSError:\n pass",
    "a variable first": HERE
    + "try:\n cuda = os.environ['CUDA_PATH']\n "
    + REGISTER
    + "except KeyError:\n pass",
    "an import first": HERE + "try:\n import absent\n " + REGISTER + "except ImportError:\n pass",
    "a listing first": HERE
    + "try:\n os.listdir(here + '/plugins')\n "
    + REGISTER
    + "except OSError:\n pass",
    "closed in a method": HERE
    + "hs = ["
    + REGISTER.strip()
    + "]\nclass A:\n def f(s):\n  for h in hs: h.close()\nA().f()",
    "freed": HERE + "import _ctypes\n_ctypes.FreeLibrary(ctypes.CDLL(here + '/lib/a.dll')._handle)",
    "only mapped": HERE + "ctypes.windll.kernel32.LoadLibraryExW(here + r'\\lib\\a.dll', None, 2)",
    "a spent iterator": HERE
    + "import pathlib\ng = pathlib.Path(here, 'lib').glob('*.dll')\nlist(g)\nfor p in g: ctypes.CDLL(str(p))",
    "suppressed": HERE
    + "import contextlib\nwith contextlib.suppress(KeyError):\n os.environ['X']\n "
    + REGISTER,
    "closed": HERE + "handle = " + REGISTER + "handle.close()",
    "exit stack": HERE
    + "import contextlib\nwith contextlib.ExitStack() as s:\n s.enter_context("
    + REGISTER.strip()
    + ")",
    "set twice": HERE
    + "k = ctypes.windll.kernel32\nk.SetDllDirectoryW(here + r'\\lib')\nk.SetDllDirectoryW(here)",
    "conda only": HERE + "if 'CONDA_PREFIX' in os.environ:\n " + REGISTER,
    "with ends early": HERE + "with " + REGISTER.strip() + ":\n pass\nfrom . import m",
    "an escape": HERE
    + "try:\n os.add_dll_directory(here + '\\bin/../lib')\nexcept OSError:\n pass",
    "a list that is emptied": HERE
    + "dirs = [here + '/lib']\nclass A:\n def f(s): dirs.clear()\nA().f()\nfor d in dirs: os.add_dll_directory(d)",
}
NEVER = {
    "nothing": "",
    "comment": HERE + "# " + REGISTER,
    "docstring": '"""\n' + HERE + REGISTER + '"""',
    "other folder": HERE + "os.add_dll_directory(here)",
    "other dll": HERE + "ctypes.WinDLL('kernel32')",
    "other system": HERE + "if sys.platform == 'linux':\n " + REGISTER,
    "else": HERE + "if os.name == 'nt':\n pass\nelse:\n " + REGISTER,
    "main": HERE + "if __name__ == '__main__':\n " + REGISTER,
    "never called": HERE + "def f():\n " + REGISTER,
    "never imported": {"pkg/_dlls.py": HERE + REGISTER},
    "only in a subpackage": {"pkg/sub/__init__.py": HERE + REGISTER.replace("'lib'", "'../lib'")},
    "too late": HERE + "from . import m\n" + REGISTER,
    "from the environment": HERE + "os.add_dll_directory(os.environ['SystemRoot'])",
    "only on path": HERE + "os.environ['PATH'] += ';' + os.path.join(here, 'lib')",
}


@pytest.mark.wine
@pytest.mark.parametrize("case", SURE | LIKELY)
def test_a_package_that_reaches_its_dlls_gets_no_error(native, tmp_path, case):
    wheel = wheel_with(tmp_path, (SURE | LIKELY)[case])
    assert output_of(run(RUNS_PTH + VALUE, wheel)) == "211"
    assert native.check(wheel).problems == ["unreachable-dll"] * (case in LIKELY)
    # A repair relies only on what is sure.
    repaired = native.repair(wheel)
    assert (repaired.json["changed"], repaired.problems) == (case in LIKELY, [])


@pytest.mark.wine
@pytest.mark.parametrize("case", UNLUCKY)
def test_one_that_only_may_gets_a_warning_and_the_snippet(native, tmp_path, case):
    wheel = wheel_with(tmp_path, UNLUCKY[case])
    assert native.check(wheel).problems == ["unreachable-dll"]
    prove(native, wheel, VALUE, "211")


@pytest.mark.wine
@pytest.mark.parametrize("case", NEVER)
def test_one_that_does_not_gets_its_error(native, tmp_path, case):
    wheel = wheel_with(tmp_path, NEVER[case])
    assert native.check(wheel, status=1).problems == ["unreachable-dll"]
    prove(native, wheel, VALUE, "211")


def test_a_folder_that_cannot_be_worked_out_is_a_warning(native, tmp_path):
    wheel = wheel_with(tmp_path, "import os, other\nos.add_dll_directory(other.folder())")
    assert native.check(wheel).problems == ["unreachable-dll"]


@pytest.mark.wine
def test_a_dll_that_python_opens_beside_a_module_gets_what_it_needs(native, tmp_path):
    files = {"pkg/__init__.py": (HERE + "e = ctypes.CDLL(here + '/e.dll')").encode()}
    wheel = make_wheel(tmp_path, files | inside("pkg", Dll("m.pyd"), Dll("e.dll", ["b.dll"])))
    libs = place(tmp_path / "libs", Dll("b.dll", value=10))
    prove(native, wheel, "import pkg; print(pkg.e.value_e())", "11", "--add-path", libs)


@pytest.mark.wine
def test_a_module_in_a_folder_that_a_pth_file_adds(native, tmp_path):
    files = {"pkg.pth": b"mods\n"} | inside("mods", Dll("m.pyd", ["b.dll"]))
    libs = place(tmp_path / "libs", Dll("b.dll", value=10))
    code = RUNS_PTH + "import m; print(m.value())"
    prove(native, make_wheel(tmp_path, files), code, "11", "--add-path", libs)


@pytest.mark.parametrize(
    "source",
    [
        "(" * 100_000,
        "x = " + "a + " * 50_000 + "a",
        "".join(" " * i + "if x:\n" for i in range(2000)),
        "def f(x):\n CDLL(f(x + x) + f(x))\nf(__file__)",
        "x = ['a', 'b']\n" + "x = x + x\nfor a in x:\n for b in x: CDLL(a + b)\n" * 200,
        "import list\nlist.append(1)\nfrom . import (\nimport\ndef\nclass\nfor\nf'{'\n'",
    ],
    ids=["brackets", "sum", "blocks", "recursion", "lists", "fragments"],
)
def test_no_code_can_stall_the_reading(native, tmp_path, source):
    problems = native.check(wheel_with(tmp_path, source), status=None).problems
    assert "unreachable-dll" in problems


@pytest.mark.wine
def test_a_custom_line_that_comes_too_late(native, tmp_path):
    init = {"pkg/__init__.py": b"from . import m\n# delvewheel: patch\n"}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["b.dll"]), extra=init)
    options = ["--add-path", place(tmp_path / "libs", Dll("b.dll", value=10)), "--custom-patch"]
    finding = native.repair(wheel, *options, status=1).finding("unreachable-dll")
    assert "line 1 imports it before the snippet" in finding["message"]
    forced = native.repair(wheel, *options, "--force", into="forced").wheel
    native.check(forced, status=1)
    prove(native, forced, VALUE, "11")
