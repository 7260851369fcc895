"""Options in a file, and the `--exclude`s that an output remembers."""

import re

import pytest

from fixtures.cache import ROOT, write_files
from fixtures.dlls import Dll
from support.making import package_wheel, place, simple_case
from support.python import unpack
from support.running import asserts_value, run_test


def configure(folder, text, name="pyproject.toml"):
    write_files(folder, {name: f"[project]\nname = 'x'\n[tool.wheelrepair]\n{text}\n".encode()})


def test_the_file_gives_what_the_command_line_would(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    options = ["--add-path", libs, "--no-mangle-all", "--compression-level", "1"]
    expected = tool.repair(wheel, *options, into="expected").wheel.read_bytes()
    text = "add-path = ['libs']\nno_mangle_all = true\ncompression-level = 1\n"
    text += "strict = true\nslim = false"
    write_files(
        tmp_path,
        {"pyproject.toml": f"\ufeff[tool.wheelrepair]\n{text}".replace("\n", "\r\n").encode()},
    )
    assert "Options from pyproject.toml" in tool(wheel, "-v").err
    assert (tmp_path / "wheelhouse" / wheel.name).read_bytes() == expected


def test_the_command_line_wins(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    configure(tmp_path, "add-path = ['absent']\nno-mangle-all = true\nwheel-dir = 'other'")
    done = native.repair(wheel, "--add-path", libs, "--mangle")
    assert done.problems == []
    assert done.added["a.dll"] != "pkg.libs/a.dll"


def test_a_key_does_not_block_another_command_line(native, tmp_path):
    configure(tmp_path, "wheel-dir = 'other'\nset-version = ['torch=2.7.1']")
    native(package_wheel(tmp_path), "--in-place")
    assert not (tmp_path / "other").exists()


def test_paths_start_at_a_named_file(native, tmp_path):
    wheel, _ = simple_case(tmp_path)
    configure(tmp_path, "exclude = ['a.dll']")
    write_files(tmp_path, {"ci/repair.toml": b"add-path = '.;../libs'\nwheel-dir = 'out'\n"})
    assert len(native("--json", wheel, "--config", "ci/repair.toml").added) == 2
    assert (tmp_path / "ci/out" / wheel.name).exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sim = true", "did you mean `slim`?"),
        ("slim = 'yes'", "true or false"),
        ("require = true", "a value"),
        ("gpu = 3.5", "in quotes"),
        ("max-size = 'huge'", "no size"),
        ("require = ['mkl>']", "no requirement"),
        ("jobs = 0", "--jobs"),
        ("slim = ", ""),
        ("lib-dir = ['a', 'b']", "one value"),
        ("config = 'other.toml'", "cannot name another"),
        ("keep_signed = false", "twice"),
        (r'add-path = "C:\Users\me"', "single quotes"),
        (r'drop = "pkg\tests"', "single quotes"),
        ("with-mangle = true", "needs `--ignore-existing`"),
    ],
)
def test_a_mistake_names_its_line(native, tmp_path, line, words):
    configure(tmp_path, f"keep-signed = true\n{line}")
    errors = native(package_wheel(tmp_path), status=2).err
    assert "pyproject.toml, line 5: " in errors
    assert words in errors


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("repair", "in-place = true"),
        ("repair", "observe = true"),
        ("repair", "sign = 'a.exe'"),
        ("test", "script = 'a.py'"),
        ("test", "python = 'a.exe'"),
    ],
)
def test_a_found_file_runs_nothing_and_replaces_nothing(native, tmp_path, command, line):
    wheel, _ = simple_case(tmp_path)
    before = wheel.read_bytes()
    configure(tmp_path, f"{line}\nadd-path = 'libs'")
    assert "line 4" in native(command, wheel, status=2).err
    assert wheel.read_bytes() == before
    native("show", wheel)


def test_a_named_file_may_replace_the_input(native, tmp_path):
    wheel, _ = simple_case(tmp_path)
    configure(tmp_path, "in-place = true\nadd-path = 'libs'")
    native(wheel, "--config", "pyproject.toml")
    native("check", wheel)


@pytest.mark.parametrize(
    "content",
    [
        b"[tool.other\n",
        "[tool.other]\nx = 1".encode("utf-16"),
        b"[build-system]\nrequires = ['wheelrepair']  # [tool.wheelrepair]\n"
        b"[dependency-groups]\nwheelrepair = []\n[tool.uv.sources.wheelrepair]\npath = '.'",
        None,
    ],
)
def test_a_file_that_is_not_about_us_blocks_nothing(native, tmp_path, content):
    write_files(tmp_path, {"pyproject.toml": content} if content else {"pyproject.toml/x": b""})
    native(package_wheel(tmp_path))


@pytest.mark.parametrize(
    "text",
    [
        '[tool."wheelrepair"]\nwheel-dir = "out"',
        "[ tool . wheelrepair ]\nwheel-dir = 'out'",
        "[tool]\nwheelrepair = { wheel-dir = 'out' }",
        "tool = { wheelrepair.wheel-dir = ['out'] }",
    ],
)
def test_any_valid_spelling_counts(native, tmp_path, text):
    (tmp_path / "pyproject.toml").write_text(text)
    native(package_wheel(tmp_path))
    assert len(list(tmp_path.glob("out/*.whl"))) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[tool.wheelrepair]\r\nslim = true".encode("utf-16"), "UTF-16"),
        (b"[project]\n" + "[tool.wheelrepair]\r\nslim = true".encode("utf-16-le"), "UTF-16"),
        ("[tool.wheelrepair]\nadd-path = 'caf\xe9'".encode("cp1252"), "utf-8"),
        (b"[tool.wheel-repair]\nslim = true", "[tool.wheelrepair]"),
        (b"[wheelrepair]\nslim = true", "[tool.wheelrepair]"),
        (b"[tools.WheelRepair]\nslim = true", "[tool.wheelrepair]"),
        (b"[[tool.wheelrepair]]\nslim = true", "[tool.wheelrepair]"),
        (b"[tool.wheelrepair]\nmangle = true\nno-mangle-all = true", "contradicts"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(native, tmp_path, content, cause):
    write_files(tmp_path, {"pyproject.toml": content})
    errors = native(package_wheel(tmp_path), status=2).err
    assert "pyproject.toml" in errors
    assert cause in errors
    native("--help")


def test_lists_count_whole_and_false_means_no(native, tmp_path):
    libs = place(tmp_path / "libs", "a.dll")
    module = Dll("m.pyd", ["a.dll"]).build()
    wheel = package_wheel(tmp_path, extra={"one/p/m.pyd": module, "two/p/m.pyd": module})
    configure(
        tmp_path, "namespace-pkg = ['one', 'two']\nmangle = false\nin-place = false\nsign = false"
    )
    members = native.repair(wheel, "--add-path", libs).members
    assert {"one/__init__.py", "two/__init__.py"}.isdisjoint(members)
    assert {"one/p/__init__.py", "two/p/__init__.py", "pkg.libs/a.dll"} <= members.keys()


def test_the_manuals_example_does_not_block_a_folder(native, tmp_path):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/usage.md").read_text(), re.DOTALL)[1]
    (tmp_path / "pyproject.toml").write_text(example)
    wheel, libs = simple_case(tmp_path)
    site = unpack(tmp_path / "site", wheel)
    assert len(native("--json", site / "pkg", "--add-path", libs).added) == 2


def test_an_output_remembers_what_it_excludes(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    done = native.repair(wheel, "--add-path", libs, "--exclude", "B*")
    manifest = done.members["pkg-1.0.dist-info/WHEELREPAIR"]
    assert manifest.startswith(b"Format: 2\nExcluded-DLL: b*\nFile: ")
    assert native.check(done.wheel, "--strict").subjects("excluded-dll") == ["b.dll"]
    assert "do not hold: `b.dll`" in native("show", "--markdown", done.wheel).out
    assert not native.repair(done.wheel, "--add-path", libs, "--exclude", "B*", into="again").json[
        "changed"
    ]
    whole = native.repair(done.wheel, "--add-path", libs, into="whole")
    assert native.check(whole.wheel).json["findings"] == []


def test_a_run_gets_what_the_wheel_excludes(exe, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    done = exe.repair(wheel, "--exclude", "a.dll")
    environment = {"PATH": place(tmp_path / "libs", "a.dll")}
    assert run_test(exe, asserts_value(2), done.wheel, env=environment).problems == []
