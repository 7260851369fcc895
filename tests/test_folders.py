"""Installed and `setup.py develop` package folders."""

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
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


def test_an_installed_package_gets_what_its_wheel_would(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = install(tmp_path / "site", wheel)
    tool(site / "pkg", "--add-path", libs)
    members = tool.repair(wheel, "--add-path", libs).members
    del members["pkg-1.0.dist-info/RECORD"]
    assert members.items() <= read_tree(site).items()
    assert output_of(run_installed(VALUE, site)) == "111"
    assert tool.check(site / "pkg", "--strict").problems == []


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


def test_a_folder_of_wheels_is_not_a_package(tool, tmp_path):
    simple_case(tmp_path)
    assert "DIR/*.whl" in tool("dist", status=1).err
