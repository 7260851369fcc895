"""`test`, on small wheels."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll
from fixtures.wheels import TAG, make_wheel, with_metadata
from fixtures.wine import WINE, to_windows, wine_environment
from support.making import inside, package_wheel, place, simple_case
from support.program import from_windows
from support.python import make_venv
from support.running import (
    CONDA_PYTHON,
    adds_folder,
    asserts_value,
    loads_of,
    opener,
    run_test,
    script_options,
)

SLEEP = {"code": "__declspec(dllimport) void Sleep(int);", "symbols": {"kernel32.dll": ["Sleep"]}}


def drive_c():
    return Path(wine_environment()["WINEPREFIX"]) / "drive_c"


def deep_wheel(folder, **options):
    chain = [Dll("m.pyd", ["a.dll"]), Dll("a.dll", ["fine.dll", "deep.dll"]), Dll("fine.dll")]
    return package_wheel(folder, *chain, Dll("deep.dll", **options))


def installed(site, project, files, requires=()):
    write_files(site, with_metadata(files, project, "1.0", TAG, requires))


def test_a_repaired_wheel_passes_with_one_verdict(exe, tmp_path):
    wheel, libs = simple_case(tmp_path / "Ünï 数据")
    wheel = exe.repair(wheel, "--add-path", libs, "--no-mangle-all").wheel
    env = {"PATH": [clean_python("win64-py39").parent, clean_python().parent], "TEMP": libs}
    done = exe("test", wheel, env=env)
    assert done.out.count("\n") == 1
    assert f"{wheel.name}: passed on Python 3.11" in done.out
    assert "Running the code of" in done.err
    assert "only imported" in done.err

    passed = run_test(exe, asserts_value(111), wheel)
    assert passed.json["findings"] == []
    loads = loads_of(passed)
    assert loads["pkg.libs/b.dll"]["wanted_by"] == "pkg.libs/a.dll"
    origins = [loads[name]["origin"] for name in ("pkg/m.pyd", "python311.dll", "kernel32.dll")]
    assert origins == ["wheel", "interpreter", "system"]


def test_it_lists_what_was_loaded_and_what_never_was(exe, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), Dll("a.dll"), Dll("spare.dll"))
    code = "import pkg.m; print('wheelrepair: card: Acme 9'); print('said \\x1b[2J')"
    out = exe("test", "-v", wheel, *script_options(exe, code)).out
    assert "pkg/a.dll, for pkg/m.pyd" in out
    assert "not loaded  pkg/spare.dll" in out
    assert "| said " in out
    assert "\x1b" not in out
    assert "and Acme 9" in out.splitlines()[-1]

    idle = run_test(exe, "import pkg", wheel)
    assert idle.problems == ["not-checked"]
    assert idle.json["never_loaded"] == ["pkg/a.dll", "pkg/m.pyd", "pkg/spare.dll"]


def test_a_missing_dll_is_named_with_its_chain_although_path_has_it(exe, tmp_path):
    wheel = deep_wheel(tmp_path, imports=["lost.dll"])
    failed = run_test(exe, None, wheel, env={"PATH": place(tmp_path / "l", "lost.dll")}, status=1)
    assert failed.problems == ["missing-dll", "script-failed"]
    assert failed.finding("missing-dll")["chain"] == ["pkg/m.pyd", "a.dll", "deep.dll", "lost.dll"]
    assert "DLL load failed" in failed.finding("script-failed")["details"][-1]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"on_load": "return 0;"}, "initialiser-failed", "1114"),
        ({"on_load": "__builtin_trap();"}, "illegal-instruction", "0xc000001d"),
        ({"adds": "(__builtin_trap(), 0)"}, "illegal-instruction", "0xc000001d"),
        ({"adds": "*(volatile int*)0"}, "load-crash", "0xc0000005"),
        ({"adds": "(Sleep(-1), 0)", **SLEEP}, "load-hang", "hung"),
        ({"imports": ["nvcuda.dll"]}, "load-failed", "126"),
    ],
    ids=["1114", "trap-in-initialiser", "trap", "crash", "hang", "driver"],
)
def test_the_dll_at_fault_is_named(exe, tmp_path, options, code, words):
    limit = ["--timeout", "12"] if code == "load-hang" else []
    failed = run_test(exe, asserts_value(4), deep_wheel(tmp_path, **options), *limit, status=1)
    assert set(failed.problems) - {"script-failed"} == {code}
    finding = failed.finding(code)
    assert finding["chain"] == ["pkg/m.pyd", "a.dll", "deep.dll"]
    assert words in finding["message"]


def test_a_wrong_value_blames_no_dll(exe, tmp_path):
    wheel = deep_wheel(tmp_path)
    failed = run_test(exe, asserts_value(5), wheel, status=1)
    assert failed.problems == ["script-failed"]
    assert failed.finding("script-failed")["details"][-1] == "| AssertionError: 4"


def test_every_way_to_an_outside_dll(exe, tmp_path):
    names = ["deeper.dll", "late.dll", "native.dll", "cdll.dll", "raw.dll", "scripts.dll"]
    libs = place(tmp_path / "libs", Dll("linked.dll", ["deeper.dll"]), *names)
    init = adds_folder(libs) + (
        "import ctypes\n"
        f"ctypes.CDLL({to_windows(libs / 'cdll.dll')!r})\n"
        "assert ctypes.WinDLL('kernel32').LoadLibraryExW('raw.dll', None, 0x1000)\n"
        f"os.environ['PATH'] += ';' + {to_windows(libs)!r}\n"
    )
    module = opener("m.pyd", "native.dll", imports=["linked.dll"], delay=["late.dll"])
    wheel = package_wheel(tmp_path, module, extra={"pkg/__init__.py": init.encode()})
    code = asserts_value(5) + "\nimport ctypes; ctypes.CDLL('scripts.dll')"
    failed = run_test(exe, code, wheel, status=1)
    assert failed.problems == ["outside-dll"]
    assert {f["subject"]: f["chain"][:-1] for f in failed.json["findings"]} == {
        "cdll.dll": ["pkg/__init__.py"],
        "raw.dll": ["pkg/__init__.py"],
        "linked.dll": ["pkg/m.pyd"],
        "deeper.dll": ["pkg/m.pyd", "linked.dll"],
        "late.dll": ["pkg/m.pyd"],
        "native.dll": ["pkg/m.pyd"],
    }
    assert all(to_windows(libs) in f["message"] for f in failed.json["findings"])
    assert run_test(exe, code, wheel, "--exclude", "*.dll").problems == []


def test_a_chain_starts_at_its_own_module(exe, tmp_path):
    libs = place(tmp_path / "libs", "a.dll")
    other = Dll("z.pyd", symbols={"python311.dll": ["PyLong_FromLong"]})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), other)
    failed = run_test(exe, adds_folder(libs) + "import pkg.m, pkg.z", wheel, status=1)
    assert failed.finding("outside-dll")["chain"] == ["pkg/m.pyd", "a.dll"]


def test_a_dll_that_another_loaded_first_is_outside_unless_it_is_bundled(exe, tmp_path):
    wheel, libs = simple_case(tmp_path)
    code = f"import ctypes\nctypes.CDLL({to_windows(libs / 'a.dll')!r})\n" + asserts_value(111)
    assert run_test(exe, code, wheel, status=1).subjects("outside-dll") == ["a.dll", "b.dll"]
    passed = run_test(exe, code, exe.repair(wheel, "--add-path", libs, "--no-mangle-all").wheel)
    assert passed.problems == []
    assert "in place of pkg.libs/a.dll" in passed.finding("shadowed-dll")["details"][0]


def test_the_cpp_runtime_beside_condas_python_is_outside(exe, tmp_path):
    symbols = {"msvcp140.dll": ["_Xtime_get_ticks"], "vcruntime140.dll": ["memcpy"]}
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols=symbols))
    failed = run_test(exe, None, wheel, python=CONDA_PYTHON, status=1)
    assert failed.subjects("outside-dll") == ["msvcp140.dll"]


def test_the_windows_folder_holds_more_than_windows(exe, tmp_path):
    # Names that no other test asks for, since all share this Windows.
    names = ["msvcp140_for_test.dll", "unlisted_for_test.dll"]
    system32 = place(drive_c() / "windows/system32", *names)
    try:
        failed = run_test(exe, None, package_wheel(tmp_path, Dll("m.pyd", names)), status=1)
    finally:
        for name in names:
            (system32 / name).unlink()
    assert failed.subjects("outside-dll") == names[:1]
    assert failed.subjects("assumed-system") == names[1:]


def test_child_processes_are_watched_and_get_the_same_clean_world(exe, tmp_path):
    wheel, libs = simple_case(tmp_path)
    child = adds_folder(libs) + asserts_value(111)
    code = f"""
import os, subprocess, sys
assert "libs" not in os.environ["PATH"]
assert not {{"CUDA_PATH_V11_8", "MKLROOT", "CONDA_PREFIX"}} & set(os.environ)
assert os.environ["CUDA_VISIBLE_DEVICES"] == "1"
subprocess.run([sys.executable, "-c", {child!r}], check=True)
"""
    env = dict.fromkeys(["PATH", "CUDA_PATH_V11_8", "MKLROOT", "CONDA_PREFIX"], libs)
    failed = run_test(exe, code, wheel, env=env | {"CUDA_VISIBLE_DEVICES": "1"}, status=1)
    assert failed.problems == ["outside-dll"]


def test_the_copy_under_test_wins(exe, tmp_path):
    python = make_venv(tmp_path / "venv")
    wrong = {"pkg/__init__.py": b"", "pkg/m.py": b"def value(): return 'wrong'"}
    write_files(tmp_path, wrong)
    editable = f"""
import importlib.machinery as m, sys
class Finder:
    def find_spec(name, path=None, target=None):
        folder = {to_windows(tmp_path)!r} + ("/pkg" if path else "")
        return m.PathFinder.find_spec(name, [folder]) if name.startswith("pkg") else None
sys.meta_path.insert(0, Finder)
"""
    others = {
        "editable.py": editable.encode(),
        "editable.pth": b"import editable",
        "needed.py": b"",
    }
    write_files(tmp_path / "venv/Lib/site-packages", wrong | others)
    child = f"[sys.executable, '-c', {asserts_value(7)!r}], cwd={to_windows(tmp_path)!r}"
    code = f"{asserts_value(7)}\nimport needed, subprocess, sys\nsubprocess.check_call({child})"
    wheel = package_wheel(tmp_path, Dll("m.pyd", value=7))
    env = {"PYTHONPATH": tmp_path}
    assert run_test(exe, code, wheel, python=python.parents[1], env=env).problems == []


def test_only_declared_dependencies_may_supply_dlls(exe, tmp_path):
    python = make_venv(tmp_path / "venv")
    site = tmp_path / "venv/Lib/site-packages"
    installed(site, "vendor_meta", {}, ["vendor-fft; extra == 'fft'", "other; extra == 'more'"])
    installed(site, "vendor_fft", inside("vendor/bin", Dll("fft.dll")), ["Vendor.Math>=1"])
    installed(site, "vendor_math", inside("../../Library/bin", Dll("math.dll")))
    installed(site, "other", inside("vendor/bin", Dll("other.dll")))
    init = adds_folder(site / "vendor/bin") + adds_folder(tmp_path / "venv/Library/bin")
    wheel = package_wheel(
        tmp_path,
        Dll("m.pyd", ["fft.dll", "math.dll", "other.dll"]),
        extra={"pkg/__init__.py": init.encode()},
        requires=["vendor-meta[fft]"],
    )
    failed = run_test(exe, asserts_value(4), wheel, python=python, status=1)
    assert failed.subjects("outside-dll") == ["other.dll"]
    assert failed.problems == ["outside-dll"]
    assert loads_of(failed)["math.dll"]["origin"] == "provided"


@pytest.mark.parametrize("python", ["win64-py36", "win64"])
def test_wheels_are_installed_together_with_their_data(exe, tmp_path, python):
    init = b"""
import ctypes, os, sys
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "..", "pkg.dlls-1a2b3c4d", "a.dll"))
ctypes.CDLL(os.path.join(sys.prefix, "Library", "bin", "b.dll"))
assert os.path.exists(os.path.join(sys.prefix, "Scripts", "tool.txt"))
"""
    files = {"pkg/__init__.py": init, "pkg-1.0.data/scripts/tool.txt": b""}
    files |= inside("pkg-1.0.data/data/Library/bin", Dll("b.dll"))
    files |= inside("pkg-1.0.data/platlib/pkg", Dll("m.pyd", ["a.dll", "b.dll"]))
    files |= inside("space", Dll("n.pyd"), Dll("old.cp27-win_amd64.pyd"))
    make_wheel(tmp_path / "dist", files, tag="cp36-abi3-win_amd64")
    dlls = inside("pkg.dlls-1a2b3c4d", Dll("a.dll"))
    make_wheel(tmp_path / "dist", dlls, "pkg_dlls", tag="py3-none-win_amd64")
    passed = run_test(exe, None, "dist/*.whl", python=clean_python(python))
    assert passed.problems == []
    assert passed.json["never_loaded"] == ["space/old.cp27-win_amd64.pyd"]
    assert any("another Python" in f["message"] for f in passed.json["findings"])


def test_a_catalog_supplies_the_script(exe, tmp_path):
    code = "import pkg.m; print('wheelrepair: untried: value', pkg.m.value())"
    write_files(tmp_path, {"my.toml": f'[[script]]\nfor_file="pkg/m.pyd"\ncode="{code}"'.encode()})
    passed = run_test(exe, None, deep_wheel(tmp_path), "--catalog", "my.toml")
    assert passed.finding("not-checked")["message"] == "not tried: value 4"

    files = dict.fromkeys(["torch/__init__.py", "torch/nn/functional.py"], b"")
    failed = run_test(exe, None, make_wheel(tmp_path, files, "torch"), status=1)
    assert "check_torch.py" in failed.json["script_output"]


def test_ctrl_c_ends_every_child_and_removes_the_folder(exe, tmp_path):
    mark, started = f"lingering-{os.getpid()}", tmp_path / "started"
    child = (
        f"import os, time; open({to_windows(started)!r}, 'w').write(os.getcwd()); time.sleep(500)"
    )
    code = f"""
import os, subprocess, sys
open("read-only", "w").close()
os.chmod("read-only", 0o444)
command = [sys.executable, "-c", {child!r}, {mark!r}]
subprocess.call(command, creationflags=subprocess.DETACHED_PROCESS)
"""
    command = [exe.path, "test", deep_wheel(tmp_path), *script_options(exe, code)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(
        [*WINE, *map(to_windows, command)], env=wine_environment(), text=True, **pipes
    )

    def is_child_alive():
        lines = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                lines.append(path.read_bytes())
        return any(mark.encode() in line for line in lines)

    while not (started.exists() and started.read_text()) and process.poll() is None:
        time.sleep(0.05)
    work = drive_c() / from_windows(started.read_text().removeprefix("C:\\"))
    assert is_child_alive()
    assert (work / "read-only").exists()
    process.send_signal(signal.SIGINT)  # Wine turns it into Ctrl-C.
    assert "interrupted" in process.communicate()[1]
    assert process.returncode == 130
    assert not work.parent.exists()
    assert not is_child_alive()


def test_the_folder_of_a_killed_run_is_removed_by_the_next(exe, tmp_path):
    write_files(tmp_path / "temp", {"wheelrepair-run-1.lock": b"", "wheelrepair-run-1/a/b.py": b""})
    # The script's own child would run on for minutes, and hold the folder.
    code = "import pkg.m, subprocess, sys\n"
    code += "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(500)'])"
    assert run_test(exe, code, deep_wheel(tmp_path)).problems == []


def test_bad_input(exe, tmp_path):
    wheel = deep_wheel(tmp_path)
    newer = package_wheel(tmp_path, version="2.0")
    fake = write_files(tmp_path, {"fake.exe": b"text"}) / "fake.exe"
    for arguments, words in [
        ([], "there is no Python on PATH"),
        (["--python", clean_python("win64-py39")], "is Python 3.9"),
        (["--python", "nowhere"], "leads to no program"),
        (["--python", fake], "cannot start"),
        (["--python", r"C:\windows\system32\hostname.exe"], "does not work as Python"),
        (["--script", "nowhere.py"], "is no file"),
        ([newer], "are one project"),
        (["dist"], "is a folder"),
    ]:
        assert words in exe("test", wheel, *arguments, status=1).err


def test_it_says_that_it_runs_code_and_needs_windows(native, tmp_path):
    wheel = deep_wheel(tmp_path)
    for command in (["test"], ["repair", "--observe"]):
        assert "needs Windows" in native(*command, wheel, status=1).err
        assert "runs the wheel" in " ".join(native(command[0], "--help").out.split())
    assert not (tmp_path / "wheelhouse").exists()
