"""Arguments, exit codes and the terminal."""

import contextlib
import os
import pty
import subprocess

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wine import WINE, to_windows, wine_environment
from support.making import inside, package_wheel, place, simple_case


def outputs(folder):
    return sorted(path.name.split("-")[0] for path in folder.iterdir())


@pytest.mark.parametrize("pattern", ["dist/*.whl", "dist\\*-1.0-*.WHL", "d*/*.whl", '"dist/*.whl"'])
def test_wildcards_are_expanded(tool, tmp_path, pattern):
    for name in ("one", "two"):
        package_wheel(tmp_path, name=name)
    tool(pattern)
    assert outputs(tmp_path / "wheelhouse") == ["one", "two"]


def test_a_pattern_that_matches_nothing(tool):
    assert "*.whl: no file matches" in tool("dist/*.whl", status=1).err


def test_one_failure_stops_all_and_nothing_leaks_between_wheels(tool, tmp_path):
    wheels = [
        package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), Dll("a.dll"), name="first"),
        package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), name="second"),
        package_wheel(tmp_path, name="third"),
    ]
    refused = tool("repair", *wheels, "--wheel-dir=out/deep", status=1)
    assert f"{wheels[2].name} was not written, since {wheels[1].name} could" in refused.err
    assert not (tmp_path / "out").exists()
    tool("repair", wheels[0], wheels[2], "--wheel-dir=out/deep")
    assert outputs(tmp_path / "out/deep") == ["first", "third"]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (["--cuda-root", "C:\\Program", "Files\\X"], 'needs quotes: "C:\\Program Files\\X"'),
        (
            ["my", "dist/second-1-py3-none-any.whl"],
            'needs quotes: "my dist/second-1-py3-none-any.whl"',
        ),
        (["empty-1-py3-none-any.whl"], "not a zip"),
        (["dist"], "not a package"),
    ],
)
def test_every_target_is_validated_before_any_is_written(tool, tmp_path, rest, cause):
    (tmp_path / "empty-1-py3-none-any.whl").touch()
    assert cause in tool("repair", package_wheel(tmp_path), *rest, status=1).err
    assert not (tmp_path / "wheelhouse").exists()


def test_lists_split_and_accumulate(tool, tmp_path):
    folders = [place(tmp_path / name, f"{name}.dll") for name in "abc"]
    wheel = package_wheel(tmp_path, Dll("m.pyd", [f"{name}.dll" for name in "abcdef"]))
    arguments = [
        "--add-path",
        folders[:2],
        "--add-path=;c;",
        "--exclude",
        "d.dll; E.DLL;",
        "--no-dll",
        "f.dll",
    ]
    assert len(tool("repair", "--json", *arguments, wheel).added) == 3


def test_argparses_spellings(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    words = [
        "--verbose",
        "repair",
        "--json",
        "-w=out",
        "-L",
        "_x",
        "-L=.dlls",
        "--exclude=",
        "--no-mangle-all",
    ]
    assert tool(*words, wheel, "--add-path", libs).added["a.dll"] == "pkg.dlls/a.dll"
    assert outputs(tmp_path / "out") == ["pkg"]


def test_a_quote_that_a_backslash_escaped_is_explained(tool):
    assert "backslash" in tool("--add-path", 'my libs" -w out x.whl', status=2).err


def test_delvewheels_other_flags_are_accepted_and_delete_nothing(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    keep = write_files(tmp_path / "extract", {"mine.txt": b"precious"})
    flags = ["--strip", "--no-diagnostic", "-vv", "--lib-sdir", ".libs", "--extract-dir", keep]
    assert len(tool.repair(wheel, "--add-path", libs, *flags).added) == 2
    tool("show", wheel, "--extract-dir", keep, "--ignore-in-wheel", "--analyze-existing-exes", "-v")
    assert (keep / "mine.txt").read_bytes() == b"precious"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no wheel is given"),
        ("show", "TARGET"),
        ("x.whl --nonsense", "--nonsense"),
        ("x.whl -j 0", "--jobs"),
        ("x.whl --compression-level 13", "0 to 12"),
        ("x.whl --with-mangle", "--ignore-existing"),
        ("x.whl --ignore-existing --with-mangle --no-mangle-all", "contradicts"),
        ("x.whl --mangle --no-mangle-all", "--mangle"),
        ("x.whl --custom-patch --namespace-pkg a", "cannot be combined"),
        ("x.whl --include a.dll --exclude A*", "both included and excluded"),
        ("x.whl --include sub/a.dll", "not a path"),
        ("x.whl -L .data", "--lib-sdir"),
        ("x.whl -L /..", "--lib-sdir"),
        ("check x.whl --gpu K4100", "not a compute capability"),
        ("check x.whl --windows XP", "--windows"),
        ("replace-needed a.dll", "change"),
    ],
)
def test_usage_errors(tool, arguments, cause):
    outcome = tool(*arguments.split(), status=2)
    assert cause in outcome.err
    assert outcome.out == ""


def test_help_and_version(tool):
    assert "wheelrepair dist\\torch-*.whl" in tool("--help").out
    assert tool("/?").out == tool("--help").out
    for command in ("repair", "show", "why", "check", "doctor", "test", "needed", "replace-needed"):
        assert f"Example:\n  wheelrepair {command} " in tool(command, "-h").out
    assert tool("--version").out.startswith("wheelrepair 0.")


@pytest.fixture
def long_repair(tmp_path):
    """Arguments for work that is long enough to show progress."""
    libs = write_files(tmp_path / "libs", {"a.dll": Dll("a.dll").build() + bytes(40 << 20)})
    return [package_wheel(tmp_path, Dll("m.pyd", ["a.dll"])), "--add-path", libs]


def test_progress_is_plain_lines_in_a_pipe(tool, long_repair):
    outcome = tool(*long_repair)
    assert "Preparing 41.9 MB\nWriting 42.0 MB\n" in outcome.err
    assert outcome.out.startswith("Added 1 DLL (41.9 MB), 1 renamed\n")
    assert "\x1b" not in outcome.out + outcome.err
    quiet = tool(*long_repair, "-q")
    assert quiet.out + quiet.err == ""


def on_terminal(program, arguments, environment):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    if program.is_exe:
        command = [
            "setsid",
            "--ctty",
            "--wait",
            *WINE,
            *map(to_windows, [program.path, *arguments]),
        ]
        process = subprocess.Popen(
            command, cwd=program.folder, env=wine_environment() | environment, **streams
        )
    else:
        process = program.start(*arguments, env=environment, **streams)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while data := terminal.read(4096):
            shown += data
    assert process.wait() == 0
    return shown.decode()


@pytest.mark.wine
def test_a_terminal_gets_a_bar_and_colour(tool, long_repair):
    shown = on_terminal(tool, long_repair, {})
    assert "% of 41.9 MB" in shown
    assert "[32mAdded" in shown
    assert "[32m" not in on_terminal(tool, long_repair, {"NO_COLOR": "1"})


def test_in_place_refuses_the_default_folder_by_name(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    before = wheel.read_bytes()
    done = native(wheel, "--add-path", libs, "--in-place", "-w", "wheelhouse", status=None)
    assert done.status != 0
    assert "`--in-place`" in done.err
    assert wheel.read_bytes() == before


@pytest.mark.parametrize(
    "option",
    [
        ["--lib-dir", "pkg/lib "],
        ["--lib-sdir", ".libs "],
        ["-w", "wheelhouse "],
        ["--exclude", "b.dll "],
    ],
)
def test_a_trailing_space_is_trimmed_or_refused(native, tmp_path, option):
    libs = place(tmp_path / "libs", Dll("a.dll", ["b.dll"]), "b.dll")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=inside("pkg/lib", Dll("c.dll")))
    clean = native.repair(
        wheel,
        "--add-path",
        libs,
        *[option[0], option[1].strip()] * (option[0] != "-w"),
        into="clean",
    )
    done = native(wheel, "--add-path", libs, *option, status=None)
    if done.status == 0:
        assert (tmp_path / "wheelhouse" / wheel.name).read_bytes() == clean.wheel.read_bytes()
    else:
        assert option[0] in done.err


def test_the_short_version_option(native):
    assert native("-V").out == native("--version").out
