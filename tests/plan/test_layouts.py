"""Where DLLs and the loader snippet go, proved by importing."""

import zipfile
from pathlib import Path

import pytest

from fixtures import torch_init
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.making import inside, package_wheel, place, simple_case, torch_wheel
from support.python import VALUE, assert_cannot_load, computes

MARKER = b"# start delvewheel patch"
MODULE = Dll("m.pyd", ["a.dll"])


@pytest.fixture
def libs(tmp_path):
    """`a.dll` delay-loads `b.dll`, which only a preload can serve."""
    return place(
        tmp_path / "libs", Dll("a.dll", delay=["b.dll"], value=10), Dll("b.dll", value=100)
    )


def patched_files(repaired):
    return {name for name, data in repaired.members.items() if MARKER in data}


@pytest.mark.parametrize(
    ("module", "files", "hosts"),
    [
        ("pkg.m", ["pkg/__init__.py", "pkg/m.pyd"], ["pkg/__init__.py"]),
        ("PIL.m", ["PIL/__init__.py", "PIL/m.pyd"], ["PIL/__init__.py"]),
        (
            "pkg.sub.m",
            [
                "pkg/__init__.py",
                "pkg/sub/__init__.py",
                "pkg/sub/m.pyd",
                "other/__init__.py",
                "top.py",
            ],
            ["pkg/__init__.py", "other/__init__.py"],
        ),
        ("pkg.m", ["PURE/pkg/__init__.py", "PURE/pkg/m.pyd"], ["PURE/pkg/__init__.py"]),
        ("pkg.m", ["PLAT/pkg/__init__.py", "PLAT/pkg/m.pyd"], ["PLAT/pkg/__init__.py"]),
        ("pkg.m", ["pkg/m.pyd"], ["pkg/__init__.py"]),
        ("m", ["m.pyd"], ["m/__init__.py"]),
        ("m", ["PLAT/m.pyd"], ["PLAT/m/__init__.py"]),
        ("pkg.m", ["pkg/__init__.py", "pkg/m.cp311-win_amd64.pyd"], ["pkg/__init__.py"]),
    ],
)
@pytest.mark.wine
def test_the_module_imports(tool, tmp_path, libs, module, files, hosts):
    def expand(name):
        return name.replace("PURE", "pkg-1.0.data/purelib").replace("PLAT", "pkg-1.0.data/platlib")

    wheel = make_wheel(
        tmp_path, {expand(n): MODULE.build() if n.endswith(".pyd") else b"" for n in files}
    )
    repaired = tool.repair(wheel, "--add-path", libs)
    assert patched_files(repaired) == set(map(expand, hosts))
    assert computes(f"import {module}; print({module}.value())", repaired.wheel) == "111"
    assert tool.check(repaired.wheel, "--strict").problems == []
    assert not tool.repair(repaired.wheel, "--add-path", libs, into="again").json["changed"]


@pytest.mark.wine
def test_a_top_level_module_gets_its_dlls_beside_it(tool, tmp_path):
    wheel = make_wheel(tmp_path, {"m.pyd": MODULE.build()})
    code = "import m; print(m.value())"
    assert_cannot_load(code, wheel)
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "a.dll"))
    assert repaired.added["a.dll"].startswith("pkg-1.0.data/platlib/a-")
    assert patched_files(repaired) == set()
    assert computes(code, repaired.wheel) == "2"


@pytest.mark.wine
def test_a_namespace_package_stays_one(tool, tmp_path, libs):
    wheel = make_wheel(tmp_path, {"ns/sub/x.pyd": Dll("x.pyd", ["a.dll"]).build()})
    neighbour = make_wheel(tmp_path, {"ns/other.py": b""}, "neighbour")
    warned = tool.repair(wheel, "--add-path", libs)
    assert "--namespace-pkg ns" in warned.finding("namespace-package")["hint"]

    repaired = tool.repair(wheel, "--add-path", libs, "--namespace-pkg", "ns")
    assert patched_files(repaired) == {"ns/sub/__init__.py"}
    code = "import ns.sub.x, ns.other; print(ns.__file__, ns.sub.x.value())"
    assert computes(code, repaired.wheel, neighbour) == "None 111"


@pytest.mark.wine
def test_modules_directly_in_a_namespace_package(tool, tmp_path, libs):
    wheel = make_wheel(tmp_path, {"a/b/m.pyd": MODULE.build(), "a/b/api.py": b"from . import m\n"})
    repaired = tool.repair(wheel, "--add-path", libs, "--namespace-pkg", "a.b;Typo")
    assert repaired.problems == ["dlls-duplicated", "unknown-namespace"]
    assert not {"a/__init__.py", "a/b/__init__.py"} & repaired.members.keys()
    assert "a/b/api.py" in patched_files(repaired)
    assert computes("import a.b.m; print(a.b.m.value())", repaired.wheel) == "111"


def test_an_old_style_namespace_is_warned_of(tool, tmp_path, libs):
    init = {"pkg/__init__.py": b"__path__ = __import__('pkgutil').extend_path(__path__, __name__)"}
    repaired = tool.repair(package_wheel(tmp_path, MODULE, extra=init), "--add-path", libs)
    assert repaired.problems == ["namespace-package"]


def test_a_folder_beside_a_module_of_its_name_is_not_made_a_package(tool, tmp_path, libs):
    wheel = package_wheel(tmp_path, MODULE, extra={"tool.py": b"", "tool/helper.py": b""})
    assert patched_files(tool.repair(wheel, "--add-path", libs)) == {"pkg/__init__.py"}


@pytest.mark.wine
def test_custom_patch(tool, tmp_path, libs):
    assert (
        "no Python file has"
        in tool(package_wheel(tmp_path, MODULE), "--add-path", libs, "--custom-patch", status=1).err
    )
    loader = {"pkg/deep/loader.py": b"before = 1\n#delvewheel:  patch\nfrom .. import m\n"}
    repaired = tool.repair(
        package_wheel(tmp_path, MODULE, extra=loader), "--add-path", libs, "--custom-patch"
    )
    assert patched_files(repaired) == loader.keys()
    assert repaired.members["pkg/deep/loader.py"].startswith(b"before = 1\n" + MARKER)
    assert computes("from pkg.deep.loader import m; print(m.value())", repaired.wheel) == "111"


@pytest.mark.parametrize("suffix", ["_dlls", ".l'ibs ü#{x}"])
@pytest.mark.wine
def test_lib_sdir_stays_text_in_python(tool, tmp_path, libs, suffix):
    repaired = tool.repair(package_wheel(tmp_path, MODULE), "--add-path", libs, "-L", suffix)
    assert repaired.added["a.dll"].startswith(f"pkg{suffix}/")
    assert computes(VALUE, repaired.wheel) == "111"


@pytest.mark.parametrize("python", ["win64-py36", "win64-py39", "win64"])
@pytest.mark.wine
def test_older_and_conda_pythons(tool, tmp_path, libs, python):
    wheel = package_wheel(tmp_path, MODULE, tag="cp36-abi3-win_amd64")
    assert_cannot_load(VALUE, wheel, python=python)
    repaired = tool.repair(wheel, "--add-path", libs)
    order = repaired.members["pkg.libs/.load-order-pkg-1.0"].decode().split()
    assert sorted(order) == sorted(
        name.removeprefix("pkg.libs/") for name in repaired.added.values()
    )
    assert computes(VALUE, repaired.wheel, python=python) == "111"


@pytest.mark.wine
def test_dlls_already_in_the_wheel_are_made_reachable(tool, tmp_path):
    dlls = inside("pkg/lib", Dll("a.dll", delay=["b.dll"], value=10)) | inside(
        "shared", Dll("b.dll", value=100)
    )
    wheel = package_wheel(tmp_path, MODULE, extra=dlls)
    assert_cannot_load(VALUE, wheel)
    repaired = tool.repair(wheel)
    assert repaired.added == {}
    assert computes(VALUE, repaired.wheel) == "111"


@pytest.mark.wine
def test_a_repaired_wheel_can_gain_more(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    first = tool.repair(wheel, "--add-path", libs, "--no-dll", "b.dll", into="first")
    assert_cannot_load(VALUE, first.wheel)
    second = tool.repair(first.wheel, "--add-path", libs)
    assert second.members["pkg/__init__.py"].count(MARKER) == 1
    assert computes(VALUE, second.wheel) == "111"


@pytest.mark.wine
def test_a_wheel_that_delvewheel_repaired_is_analysed_again(tool, tmp_path):
    """It lacks what only a forwarder names."""
    stub = Dll("stub-" + "0" * 32 + ".dll", exports=["forwarded=real.value_real"])
    code = "__declspec(dllimport) int forwarded(void);"
    module = Dll("m.pyd", symbols={stub.name: ["forwarded"]}, code=code, adds="forwarded()")
    init = (
        f"{MARKER.decode()}\r\ndef _delvewheel_patch_1_9_0():\r\n    import os\r\n"
        "    libs = os.path.join(os.path.dirname(__file__), os.pardir, 'pkg.libs')\r\n"
        "    os.add_dll_directory(libs)\r\n"
        "_delvewheel_patch_1_9_0()\r\n# end delvewheel patch\r\nrest = 1\r\n"
    )
    extra = {"pkg/__init__.py": init.encode(), "pkg-1.0.dist-info/DELVEWHEEL": b"Version: 1.9.0\n"}
    wheel = package_wheel(tmp_path, module, extra=extra | inside("pkg.libs", stub))
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", Dll("real.dll", value=40)))
    assert repaired.members["pkg/__init__.py"].count(MARKER) == 1
    assert computes(VALUE + "; print(pkg.rest)", repaired.wheel).split() == ["41", "1"]


@pytest.mark.wine
def test_a_missing_libs_folder_is_left_to_freezers(tool, tmp_path, libs):
    output = tool.repair(package_wheel(tmp_path, MODULE), "--add-path", libs).wheel
    with zipfile.ZipFile(output) as archive:
        frozen = make_wheel(
            tmp_path / "frozen", {"pkg/__init__.py": archive.read("pkg/__init__.py")}
        )
    assert computes("import pkg; print(pkg.__doc__)", frozen) == "A package."


@pytest.mark.wine
def test_an_extension_imports_torch_before_it_preloads(tool, tmp_path):
    """`helper.dll` needs torch's DLL, and torch must get its own OpenMP."""
    own = [Dll("c10.dll", ["libomp.dll"]), Dll("libomp.dll", value=10)]
    init = Path(torch_init.__file__).read_bytes()
    torch = torch_wheel(tmp_path, *own, extra={"torch/__init__.py": init})
    module = Dll("m.pyd", delay=["libomp.dll", "helper.dll"])
    wheel = package_wheel(
        tmp_path, module, extra={"pkg/__init__.py": b"import torch\n"}, requires=["torch"]
    )
    libs = place(
        tmp_path / "libs", Dll("helper.dll", ["c10.dll"], value=100), Dll("libomp.dll", value=5000)
    )
    assert computes(VALUE, torch, tool.repair(wheel, "--add-path", libs).wheel) == "122"


def test_a_torch_wheel_that_already_registers_its_libs_gains_no_copies(tool, tmp_path):
    init = MARKER + b"\nos.add_dll_directory(join(site, 'torch.libs'))\n# end delvewheel patch\n"
    extra = {"torch/__init__.py": init} | inside("torch.libs", Dll("b.dll"))
    assert not tool.repair(torch_wheel(tmp_path, Dll("a.dll", ["b.dll"]), extra=extra)).json[
        "changed"
    ]
