"""Installed and `setup.py develop` package folders."""

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from fixtures.wheels import make_wheel
from fixtures.wine import run_in_wine
from support.judges import read_tree
from support.making import inside, place, simple_case
from support.python import (
    MATMUL,
    PRODUCT,
    VALUE,
    WINDOWS,
    install,
    make_venv,
    output_of,
    run_installed,
    windows_pip,
)


@pytest.mark.wine
@pytest.mark.heavy
def test_an_installed_torch_is_repaired_and_pip_uninstalls_it_all(tool, tmp_path):
    python = make_venv(tmp_path / "venv")
    site = tmp_path / "venv/Lib/site-packages"
    windows_pip(python, "install", "--no-index", make_torch_wheel(tmp_path / "dist"))
    machine = make_build_machine(tmp_path)
    assert "WinError 126" in run_in_wine([python, "-c", MATMUL], WINDOWS).stderr
    tool.check(site / "torch", status=1)
    assert "mkl_core.2.dll" in tool.show(site / "torch", env=machine).sources
    assert "(forwarder)" in tool("why", "libomp", site / "torch", env=machine).out

    assert "Added 20 DLLs" in tool("repair", "venv\\Lib\\site-packages\\torch\\", env=machine).out
    assert output_of(run_in_wine([python, "-c", MATMUL], WINDOWS)) == PRODUCT
    assert tool.check(site / "torch", "--strict").problems == []
    assert "Nothing to repair" in tool(site / "torch", env=machine).out
    windows_pip(python, "uninstall", "--yes", "torch")
    assert [name for name, data in read_tree(site).items() if data is not None] == []


@pytest.mark.wine
def test_an_installed_package_gets_what_its_wheel_would(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = install(tmp_path / "site", wheel)
    tool(site / "pkg", "--add-path", libs)
    members = tool.repair(wheel, "--add-path", libs).members
    del members["pkg-1.0.dist-info/RECORD"], members["pkg-1.0.dist-info/WHEELREPAIR"]
    assert members.items() <= read_tree(site).items()
    assert output_of(run_installed(VALUE, site)) == "111"
    assert tool.check(site / "pkg", "--strict").problems == []


@pytest.mark.wine
def test_a_source_tree_with_no_record(tool, tmp_path):
    files = {"pkg/__init__.py": b"", "setup.py": b""} | inside("pkg", Dll("m.pyd", ["a.dll"]))
    tree = write_files(tmp_path / "source", files)
    assert "DLL load failed" in run_installed(VALUE, tree).stderr
    tool(tree / "pkg", "--add-path", place(tmp_path / "libs", "a.dll"))
    assert sorted(path.name for path in tree.iterdir()) == ["pkg", "pkg.libs", "setup.py"]
    assert output_of(run_installed(VALUE, tree)) == "2"
    assert tool.check(tree / "pkg", "--strict").problems == []


def test_with_a_dll_missing_nothing_is_added(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    (libs / "b.dll").unlink()
    before = read_tree(site := install(tmp_path / "site", wheel))
    assert "b.dll" in tool(site / "pkg", "--add-path", libs, status=1).err
    assert read_tree(site) == before


@pytest.mark.parametrize("sign", ["a.whl", "setup.py", "pyvenv.cfg"])
def test_a_folder_that_is_not_a_package(tool, tmp_path, sign):
    write_files(tmp_path / "outer", {sign: b""} | inside("pkg", Dll("m.pyd", ["a.dll"])))
    assert "not a package" in tool("outer", status=1).err


def test_a_subfolder_stands_for_its_package(tool, tmp_path):
    tree = write_files(
        tmp_path / "tree", {"torch/__init__.py": b""} | inside("torch/lib", Dll("a.dll", ["b.dll"]))
    )
    assert tool.check(tree / "torch/lib", status=1).subjects("missing-dll") == ["b.dll"]
    options = ["--json", tree / "torch/lib", "--add-path", place(tmp_path / "libs", "b.dll")]
    before = read_tree(tree)
    for folder in ("out", "wheelhouse"):
        assert "repaired in place" in tool(*options, "-w", folder, status=1).err
    assert read_tree(tree) == before
    repaired = tool(*options)
    assert (repaired.added, repaired.problems) == ({"b.dll": "torch/lib/b.dll"}, [])


@pytest.mark.wine
def test_a_package_in_a_namespace(tool, tmp_path):
    wheel = make_wheel(
        tmp_path, {"ns/sub/__init__.py": b""} | inside("ns/sub", Dll("m.pyd", ["a.dll"]))
    )
    site = install(tmp_path / "site", wheel)
    tool(site / "ns/sub", "--namespace-pkg", "ns", "--add-path", place(tmp_path / "libs", "a.dll"))
    assert tool.check(site / "ns/sub", "--strict").problems == []
    assert (
        output_of(run_installed("import ns.sub.m; print(ns.__file__, ns.sub.m.value())", site))
        == "None 2"
    )


@pytest.mark.wine
def test_the_projects_other_modules_are_repaired_too(tool, tmp_path):
    files = {"pkg/__init__.py": b"from _pkg import value\n", "shared/mine.py": b""}
    site = install(
        tmp_path / "site",
        make_wheel(tmp_path, files | {"_pkg.pyd": Dll("_pkg.pyd", ["a.dll"]).build()}),
    )
    write_files(site, {"shared/__init__.py": b"of_another_project = 1\n"})
    assert tool.check(site / "pkg", status=1).subjects("missing-dll") == ["a.dll"]
    tool(site / "pkg", "--add-path", place(tmp_path / "libs", "a.dll"))
    code = "import pkg, shared; print(pkg.value(), shared.of_another_project)"
    assert output_of(run_installed(code, site)) == "2 1"
