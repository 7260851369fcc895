"""What only wheelrepair.exe has to do."""

import signal
import subprocess
import time

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll
from fixtures.wine import WINE, run_in_wine, to_windows, wine_environment
from support.judges import needs_of, read_sound_wheel
from support.making import mixed_bytes, package_wheel, place, simple_case
from support.python import WINDOWS, output_of


def test_it_imports_only_windows_own_dlls(exe):
    own = {"kernel32", "msvcrt", "advapi32", "user32", "ws2_32", "crypt32", "bcrypt"}
    assert {name.lower().removesuffix(".dll") for name in needs_of(exe.path.read_bytes())} <= own


def test_as_the_last_line_of_a_batch_file(exe, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll", "cudart64_110.dll"]))
    place(tmp_path / "My CUDA/bin", "cudart64_110.dll")
    place(tmp_path / "my libs", "a.dll")
    script = [
        f"set PATH={to_windows(exe.path.parent)};%PATH%",
        'set CUDA_PATH="%CD%\\My CUDA\\"',
        "wheelrepair dist\\pkg-*.whl",
        "if %ERRORLEVEL% neq 1 exit 9",
        'wheelrepair dist\\pkg-*.whl --add-path "nowhere;%CD%\\my libs\\"',
        "exit %ERRORLEVEL%",
    ]
    (tmp_path / "build.bat").write_text("\n".join(script), newline="\r\n")
    assert "Added 2 DLLs" in output_of(run_in_wine(["cmd", "/c", "build.bat"], cwd=tmp_path))
    read_sound_wheel(tmp_path / "wheelhouse" / wheel.name)


def test_long_and_non_ascii_paths(tool, tmp_path):
    deep = tmp_path.joinpath(*["Ünï côde 数据 " + "x" * 50] * 5)
    wheel, libs = simple_case(deep)
    assert len(str(wheel)) > 300
    tool(deep / "dist/*.whl", "-w", deep / "out put/é", env={"PATH": libs})
    assert sum(".libs/" in name for name in read_sound_wheel(deep / "out put/é" / wheel.name)) == 2


@pytest.mark.parametrize("locked", ["wheelhouse", "libs"])
def test_a_locked_file(exe, tmp_path, locked):
    wheel, libs = simple_case(tmp_path)
    earlier = write_files(tmp_path / "wheelhouse", {wheel.name: b"earlier"}) / wheel.name
    path = earlier if locked == "wheelhouse" else libs / "b.dll"
    holder = (
        "import _winapi, subprocess, sys\n"
        "_winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)\n"
        "sys.exit(subprocess.call(sys.argv[2:]))"
    )
    command = [clean_python(), "-c", holder, path, exe.path, wheel, "--add-path", libs]
    done = run_in_wine(command, WINDOWS, tmp_path)
    assert done.returncode == 1
    assert any(path.name in line and "locked" in line for line in done.stderr.splitlines()), (
        done.stderr
    )
    assert list(earlier.parent.iterdir()) == [earlier]
    assert earlier.read_bytes() == b"earlier"


def test_ctrl_c_leaves_no_temporary_file(exe, tmp_path):
    libs = write_files(tmp_path / "libs", {"a.dll": Dll("a.dll").build() + mixed_bytes(64 << 20)})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    command = [
        *WINE,
        *map(to_windows, [exe.path, wheel, "--add-path", libs]),
        "--compression-level",
        "12",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(command, cwd=tmp_path, env=wine_environment(), text=True, **pipes)
    while not list(tmp_path.glob("wheelhouse/*.tmp")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)  # Wine turns it into Ctrl-C.
    assert "interrupted" in process.communicate()[1]
    assert process.returncode == 130
    assert list(tmp_path.glob("wheelhouse/*")) == []
