"""Several projects in one site-packages: a repair touches only its own."""

import csv
import os
import random
import shutil

import pytest

from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.faults import with_fault
from support.judges import read_tree
from support.making import inside, package_wheel, place
from support.python import output_of, run_installed, uninstall, unpack

MODULE = Dll("m.pyd", ["a.dll"])


def files_of(site):
    return {name: data for name, data in read_tree(site).items() if data is not None}


def site_with(folder, **projects):
    wheels = [make_wheel(folder / "dist", files, name) for name, files in projects.items()]
    return unpack(folder / "site", *wheels)


@pytest.mark.wine
def test_a_plugin_in_another_projects_package(tool, tmp_path):
    one = {"pkg/__init__.py": b"mine = 1\n"}
    plugins = {f"pkg/plugins/{name}.py": b"" for name in ("two", "more", "most")}
    site = site_with(
        tmp_path, one=one, two={"two/__init__.py": b""} | inside("two", MODULE) | plugins
    )
    assert (
        tool.check(site / "pkg").problems == []
    )  # It is one's, although two has more files there.
    assert (
        tool("--json", site / "two", "--add-path", place(tmp_path / "libs", "a.dll")).problems == []
    )
    assert (
        output_of(run_installed("import pkg.plugins.two, two.m; print(two.m.value())", site)) == "2"
    )
    assert not (site / "pkg/plugins/__init__.py").exists()
    uninstall(site, "two")
    assert files_of(site) == files_of(site_with(tmp_path / "alone", one=one))


@pytest.mark.parametrize("mangling", ["--mangle", "--no-mangle-all"])
@pytest.mark.wine
def test_a_dll_of_the_same_name_at_the_top(tool, tmp_path, mangling):
    def project(name):
        return {f"{name}/__init__.py": b"", f"_{name}.pyd": Dll(f"_{name}.pyd", ["a.dll"]).build()}

    site = site_with(tmp_path, one=project("one"), two=project("two"))
    tool(site / "one", "--add-path", place(tmp_path / "first", Dll("a.dll", value=10)), mangling)
    before = files_of(site)
    value = 10 if mangling == "--mangle" else 20  # Either way, the names collide.
    libs = place(tmp_path / "second", Dll("a.dll", value=value))
    assert (
        tool("--json", site / "two", "--add-path", libs, mangling)
        .added["a.dll"]
        .startswith("two.libs/")
    )
    assert tool.check(site / "two", "--strict").problems == []
    assert output_of(run_installed("import _two; print(_two.value())", site)) == str(value + 1)
    uninstall(site, "two")
    assert files_of(site) == {name: data for name, data in before.items() if "two" not in name}


def test_with_no_other_way_it_names_both_projects(tool, tmp_path):
    site = site_with(
        tmp_path,
        one={"two.libs/a.dll": b"one's"},
        two={"two/__init__.py": b""} | inside("two", MODULE),
    )
    before = files_of(site)
    arguments = [
        site / "two",
        "--add-path",
        place(tmp_path / "libs", "a.dll"),
        "--no-mangle-all",
        "--force",
    ]
    (site / "two.libs/a.dll").unlink()  # Its RECORD still claims the name.
    assert (
        "repairing two would write two.libs/a.dll, which belongs to one"
        in tool(*arguments, status=1).err
    )
    assert files_of(site) | {"two.libs/a.dll": b"one's"} == before


def test_another_projects_dll_in_the_package_is_used_but_not_edited(tool, tmp_path):
    site = site_with(
        tmp_path,
        one={"pkg/__init__.py": b""} | inside("pkg", MODULE),
        two=inside("pkg", Dll("a.dll", ["b.dll"])),
    )
    theirs = (site / "pkg/a.dll").read_bytes()
    repaired = tool("--json", site / "pkg", "--add-path", place(tmp_path / "libs", "b.dll"))
    assert (repaired.added, (site / "pkg/a.dll").read_bytes()) == (
        {"b.dll": "one.libs/b.dll"},
        theirs,
    )
    assert tool.check(site / "pkg", "--strict").problems == []


@pytest.mark.wine
def test_a_folder_of_several_projects_is_refused_and_a_dist_info_is_not(tool, tmp_path):
    site = site_with(tmp_path, one=inside("ns", MODULE), two=inside("ns", Dll("n.pyd", ["a.dll"])))
    libs = place(tmp_path / "libs", "a.dll")
    assert (
        "several projects: two-1.0.dist-info, one-1.0.dist-info" in tool(site / "ns", status=1).err
    )
    tool(site / "one-1.0.dist-info", "--add-path", libs)
    assert (
        output_of(run_installed("import ns.m; print(ns.__file__, ns.m.value())", site)) == "None 2"
    )
    assert tool.check(site / "two-1.0.dist-info", status=1).subjects("missing-dll") == ["a.dll"]


def test_a_link_into_another_project_does_not_make_its_files_ours(native, tmp_path):
    site = site_with(
        tmp_path, one={"one/__init__.py": b""}, two={"two/__init__.py": b""} | inside("two", MODULE)
    )
    (site / "one/borrowed").symlink_to("../two")
    before = read_tree(site / "two")
    native(site / "one", "--add-path", place(tmp_path / "libs", "a.dll"))
    assert read_tree(site / "two") == before


def test_a_linked_folder_is_followed(tool, tmp_path):
    build = place(tmp_path / "build", Dll("torch_cpu.dll", ["a.dll"]))
    tree = write_files(tmp_path / "tree", {"torch/__init__.py": b""})
    (tree / "torch/lib").symlink_to(build)
    assert tool.check(tree / "torch", status=1).subjects("missing-dll") == ["a.dll"]
    tool(tree / "torch", "--add-path", place(tmp_path / "libs", "a.dll"))
    assert (build / "a.dll").exists()
    assert tool.check(tree / "torch", "--strict").problems == []


def test_links_that_lead_nowhere_or_in_circles(native, tmp_path):
    tree = write_files(tmp_path / "tree", {"pkg/__init__.py": b""} | inside("pkg/real", MODULE))
    for name, target in {"gone": "nowhere", "up": "..", "real/back": "..", "alias": "real"}.items():
        (tree / "pkg" / name).symlink_to(target)
    repaired = native("--json", tree / "pkg", "--add-path", place(tmp_path / "libs", "a.dll"))
    assert repaired.subjects("unread-path") == ["pkg/gone", "pkg/up"]
    assert native.check(tree / "pkg").problems == ["unread-path"]


@pytest.mark.parametrize("folder", ["pkg/lib", "other/lib"])
def test_an_unreadable_folder_is_an_error(native, tmp_path, folder):
    site = site_with(tmp_path, pkg={"pkg/__init__.py": b""} | inside(folder, MODULE))
    (site / folder).chmod(0)
    heed_modes = [
        shutil.which("setpriv"),
        "--bounding-set=-dac_override,-dac_read_search",
        "--inh-caps=-all",
    ]
    process = native.start(site / "pkg", through=heed_modes if os.geteuid() == 0 else ())
    errors = process.communicate()[1]
    (site / folder).chmod(0o755)
    assert (process.returncode, f"error[unread-path]: {folder} " in errors) == (1, True), errors


def test_a_source_tree_remembers_its_suffix(tool, tmp_path):
    tree = write_files(tmp_path / "tree", {"pkg/__init__.py": b""} | inside("pkg", MODULE))
    arguments = [
        tree / "pkg",
        "--add-path",
        place(tmp_path / "libs", "a.dll"),
        "-L",
        "_libs",
        "--json",
    ]
    assert tool(*arguments).json["changed"]
    assert tool.check(tree / "pkg", "--strict").problems == []
    assert not tool(*arguments).json["changed"]


@pytest.mark.parametrize("package", ["numpy", "PIL"])
def test_conda_edits_files_after_their_record_is_written(native, package):
    assert native.check(CONDA_PREFIX / "Lib/site-packages" / package, status=1).problems == [
        "missing-dll"
    ]


def test_an_edit_after_pips_installation_is_still_found(native, tmp_path):
    site = unpack(
        tmp_path / "site", package_wheel(tmp_path, extra={"pkg-1.0.dist-info/INSTALLER": b"pip\n"})
    )
    (site / "pkg/__init__.py").write_bytes(b"edited")
    assert native.check(site / "pkg", "--strict", status=1).problems == ["false-record"]


def random_project(chance, name, host):
    """A package, and some of: a top-level module, parts of two namespaces, a plug-in."""
    files = {f"{name}/__init__.py": b""} | inside(name, MODULE)
    own = Dll(f"_{name}.pyd", chance.choice([["a.dll"], ["b.dll"]]))
    parts = [
        {own.name: own.build()},
        inside("ns", own) | {f"ns/{name}_api.py": b""},
        inside(f"ns/{name}", MODULE) | chance.choice([{}, {f"ns/{name}/__init__.py": b""}]),
        {"old/__init__.py": b"from pkgutil import extend_path\n"} | inside(f"old/{name}", MODULE),
        {f"{host}/plugins/{name}.py": b""} | chance.choice([{}, inside(f"{host}/plugins", own)]),
    ]
    for part in parts:
        files |= part if chance.random() < 0.55 else {}
    return files


@pytest.mark.parametrize("seed", range(16))
def test_random_sites(native, tmp_path, seed):
    chance = random.Random(seed)
    names = ["one", "two", "three"]
    projects = {name: random_project(chance, name, names[i - 1]) for i, name in enumerate(names)}
    site = site_with(tmp_path, **projects)
    target, neighbour = chance.sample(names, 2)
    options = ["--add-path", place(tmp_path / "libs", Dll("a.dll", delay=["b.dll"]), "b.dll")]
    options += chance.choice([[], ["--no-mangle-all"], ["-L", "_dlls"]])
    native(site / neighbour, *options)
    before = files_of(site)
    theirs = set()
    for name in set(names) - {target}:
        with (site / f"{name}-1.0.dist-info/RECORD").open(newline="") as record:
            theirs |= {row[0] for row in csv.reader(record)}
    undisturbed = shutil.copytree(site, tmp_path / "undisturbed")
    native(undisturbed / target, *options)

    assert with_fault(
        native, [site / target, *options], "rename", "signal=KILL", chance.randint(1, 8)
    )
    native(site / target, *options)
    assert read_tree(site) == read_tree(undisturbed)
    assert {name: files_of(site)[name] for name in theirs} == {
        name: before[name] for name in theirs
    }
    for name in (target, neighbour):
        assert native.check(site / name, "--strict").problems == []

    uninstall(site, target)
    # pip removes a file that two projects installed, whether or not either was repaired.
    assert files_of(site).keys() == theirs - projects[target].keys()
