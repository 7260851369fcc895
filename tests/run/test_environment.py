"""`doctor` on a whole environment."""

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll, fatbin
from fixtures.published import make_environment
from fixtures.wheels import make_wheel
from support.gpu import driver
from support.making import inside, module_for, package_wheel, place, torch_wheel


def environment(folder, *wheels):
    """A venv of Python 3.11, in a user's home."""
    prefix = folder / "Users/alice/my env"
    make_environment(prefix, wheels)
    config = f"\ufeffhome = {clean_python().parent}\r\nversion = 3.11.9\r\n"
    return write_files(prefix, {"pyvenv.cfg": config.encode()})


def package(folder, name, *dlls, imports=(), **options):
    """Its import is sure to load its module."""
    extra = {f"{name}/__init__.py": b"from . import m"} | options.pop("extra", {})
    return package_wheel(folder, Dll("m.pyd", imports), *dlls, name=name, extra=extra, **options)


def statuses(outcome):
    return {package["name"]: package["status"] for package in outcome.json["packages"]}


def test_one_screen_has_the_answer_first(tool, tmp_path):
    cuda = Dll("torch_cuda.dll", sections=fatbin("sm_61", "sm_80"))
    kernels = Dll("k.dll", sections=fatbin("sm_80"))
    opens = b"import ctypes\nctypes.CDLL(__path__[0] + '/libiomp5md.dll')"
    prefix = environment(
        tmp_path,
        torch_wheel(tmp_path, cuda, Dll("libiomp5md.dll"), cuda="12.6"),
        package(tmp_path, "xformers", kernels, imports=["k.dll"]),
        package(tmp_path, "ct2", Dll("libiomp5md.dll"), extra={"ct2/__init__.py": opens}),
        *[package(tmp_path, f"p{i}") for i in range(3)],
        make_wheel(tmp_path / "dist", {"pure.py": b""}, "pure", tag="py3-none-any"),
    )
    first, hint, gap, facts, *rows = tool(
        "doctor", prefix, "--gpu", "GTX 1060", status=1
    ).out.splitlines()
    assert first == "will not work here: xformers has no code for your GTX 1060 (6.1)"
    assert (hint, gap) == ("  hint: use a build for compute capability 6.1", "")
    assert facts.startswith("Python 3.11, ")
    assert "GTX 1060 (6.1)" in facts
    assert rows == [
        "torch 2.7.1    ok",
        "xformers 1.0   no code for 6.1; it starts at 8.0",
        "ct2 1.0        its libiomp5md.dll conflicts with torch's",
        "and 3 more with binaries, all ok",
        "-v says what to do about each",
    ]
    done = tool("doctor", "--json", prefix, "--gpu", "8.6")
    assert done.finding("duplicate-openmp")["package"] == "ct2"
    assert statuses(done) == {"ct2": "warning"} | dict.fromkeys(
        ["torch", "xformers", "p0", "p1", "p2"], "ok"
    )
    tool("doctor", prefix, "--gpu", "8.6", "--strict", status=1)


def test_any_way_to_name_it(native, tmp_path):
    prefix = environment(tmp_path, package(tmp_path, "a"))
    write_files(prefix, {"Scripts/python.exe": b"MZ"})
    expected = native("doctor", prefix).out
    assert expected.startswith("no problem found by reading; no DLL was loaded\n")
    for folder in (
        prefix / "Lib/site-packages",
        prefix.parent,
        f"{prefix}/",
        prefix / "Scripts/python.exe",
    ):
        assert native("doctor", folder).out == expected
    for env in ({"VIRTUAL_ENV": prefix}, {"CONDA_PREFIX": prefix}, {"PATH": prefix / "Scripts"}):
        assert native("doctor", env=env).out == expected
    (prefix / "pyvenv.cfg").unlink()
    assert "not a package" in native("repair", prefix, status=1).err
    assert "name its folder" in native("doctor", status=1).err


def test_a_dll_counts_where_python_would_find_it(tool, tmp_path):
    prefix = environment(tmp_path, package(tmp_path, "a", imports=["z.dll"]))
    env = {"PATH": place(prefix / "tools", "z.dll")}
    assert "which is not installed" in tool("doctor", prefix, status=1).out
    text = tool("doctor", prefix, "-v", env=env, status=1).out
    assert 'add_dll_directory(r"ENVIRONMENT' in text
    assert "alice" not in text
    assert (
        "alice"
        not in tool("doctor", prefix, env={"PATH": place(prefix.parent, "z.dll")}, status=1).out
    )
    place(prefix / "Library/bin", "z.dll")
    tool("doctor", prefix, status=1)
    (prefix / "conda-meta").mkdir()
    assert tool("doctor", "--json", prefix).problems == []


def test_what_only_a_part_lacks_is_a_warning(native, tmp_path):
    wheels = [
        package(tmp_path, "a", Dll("extra.pyd", ["z.dll"])),
        package(tmp_path, "b", imports=["t.dll"]),
        torch_wheel(tmp_path, Dll("t.dll")),
    ]
    prefix = environment(tmp_path, *wheels)
    text = native("doctor", prefix).out
    assert "has a part that needs z.dll, which is not installed" in text
    assert "needs t.dll, which only torch has" in text
    hint = native.check(prefix / "Lib/site-packages/b", status=1).finding("missing-dll")["hint"]
    assert hint.startswith("torch has it, so import that first")


def test_an_extension_is_held_against_the_installed_torch(native, tmp_path):
    def doctor(name, *torch, pin="torch==2.7.1", symbols=()):
        folder = tmp_path / name
        module = Dll("m.pyd", ["torch_cuda.dll"], symbols={"c10.dll": symbols})
        extension = package_wheel(folder, module, name="ext", requires=[pin])
        wheels = [torch_wheel(folder, *torch)] if torch else []
        return native("doctor", "--json", environment(folder, extension, *wheels), status=None)

    cuda = Dll("c10.dll"), Dll("torch_cuda.dll")
    assert doctor("sound", *cuda).problems == []
    assert "pip has probably replaced" in doctor("cpu", cuda[0]).finding("cpu-torch")["hint"]
    assert doctor("none").problems == ["missing-wheel"]
    assert doctor("older", *cuda, symbols=["newer"]).problems == ["missing-export"]
    done = doctor("other", *cuda, pin="torch==2.8.0")
    assert (done.status, done.problems) == (0, ["unmet-requirement"])


def test_the_package_that_breaks_another_is_named(native, tmp_path):
    new = Dll("z.dll", exports=["newer=value_z"])
    user = Dll("m.pyd", symbols={"z.dll": ["newer"]})
    wheels = [package_wheel(tmp_path, user, new, name=name) for name in ("a", "twin")]
    wheels.append(
        package(tmp_path, "old", Dll("z.dll", value=7, version="1.0.0.0"), imports=["z.dll"])
    )
    done = native("doctor", "--json", environment(tmp_path, *wheels))
    assert statuses(done) == {"a": "ok", "old": "warning", "twin": "ok"}
    assert (
        done.finding("shadowed-dll")["message"]
        == "old's z.dll can break a, twin, if it loads first"
    )


def test_what_pip_did_not_install_counts_too(native, tmp_path):
    other = package_wheel(tmp_path, name="other", extra={"other/m.pyd": module_for("python39.dll")})
    prefix = environment(tmp_path, other, package(tmp_path, "odd"))
    site = prefix / "Lib/site-packages"
    write_files(site, {"loose/__init__.py": b""} | inside("loose", Dll("m.pyd", ["z.dll"])))
    write_files(site, {"odd/M.PYD": b"x"})
    done = native("doctor", "--json", prefix, status=1)
    assert statuses(done) == {"loose": "error", "odd": "warning", "other": "error"}
    assert done.problems == ["missing-dll", "unread-path", "wrong-python"]


def test_a_long_list_of_problems_still_fits_a_screen(native, tmp_path):
    wheels = [package(tmp_path, f"p{i}", imports=["z.dll"]) for i in range(30)]
    prefix = environment(tmp_path, *wheels)
    lines = native("doctor", prefix, status=1).out.splitlines()
    assert len(lines) <= 24
    assert "and 15 more with problems" in lines
    assert native("doctor", prefix, "-v", status=1).out.count("error[missing-dll]") == 30


def test_on_windows_the_dlls_are_loaded(exe, tmp_path):
    fails = Dll("deep.dll", on_load="return 0;")
    wheels = [package(tmp_path, "a", Dll("b.dll", ["deep.dll"]), fails, imports=["b.dll"])]
    prefix = environment(tmp_path, *wheels, package(tmp_path, "sound"))
    done = exe("doctor", "--json", prefix, status=1)
    assert done.subjects("initialiser-failed") == ["a/deep.dll"]
    assert done.json["packages"][1]["loads"][0]["loaded"]


@pytest.mark.parametrize(
    ("nvcuda", "first_line"),
    [
        (None, "will not use a GPU here: no NVIDIA driver answers"),
        (driver("NVIDIA GeForce GTX 1060", "6.1", 13000), "no problem found: the DLLs are there"),
        (driver("NVIDIA GeForce GTX 1060", "6.1", 11040), "will not work here: torch: your driver"),
    ],
    ids=["none", "new", "old"],
)
def test_the_driver_is_asked_once_there_is_gpu_code(exe, tmp_path, nvcuda, first_line):
    torch = torch_wheel(tmp_path, Dll("torch_cuda.dll", sections=fatbin("sm_61")), cuda="12.6")
    prefix = environment(tmp_path, torch)
    env = {"PATH": place(tmp_path / "driver", *[nvcuda] * bool(nvcuda))}
    text = exe("doctor", prefix, env=env, status=None).out
    assert text.startswith(first_line), text
    assert ("GTX 1060 (6.1), driver 581.57" in text) == bool(nvcuda)
    if not nvcuda:
        text = exe("doctor", prefix / "Lib/site-packages/torch").out
        assert "no NVIDIA driver answers" in text.splitlines()[0]
        assert "\nloaded " not in text


def test_files_that_are_gone_and_those_that_pip_left(native, tmp_path):
    prefix = environment(
        tmp_path, package(tmp_path, "a"), torch_wheel(tmp_path, Dll("c10.dll"), Dll("x.dll"))
    )
    site = prefix / "Lib/site-packages"
    broken = Dll("m.pyd", ["z.dll"]).build()
    write_files(site, {"~orch/__init__.py": b"", "~orch/m.pyd": broken})
    assert native("doctor", "--json", prefix).problems == []
    (site / "a/m.pyd").unlink()
    (site / "torch/lib/x.dll").unlink()
    write_files(site, {"m.cp311-win_amd64.pyd": broken, "ns/sub/m.pyd": broken})
    done = native("doctor", "--json", prefix, status=1)
    assert statuses(done) == {"torch": "warning", "a": "error", "m": "error", "ns": "error"}


@pytest.mark.parametrize(
    ("name", "module", "words"),
    [
        ("m.pyd", lambda: module_for("python311t.dll"), "Python 3.11t"),
        ("m.cp312-win_amd64.pyd", Dll("m.pyd").build, "Python 3.12"),
        ("m.pyd", Dll("m.pyd", arch="x86").build, "x86"),
    ],
)
def test_a_module_for_another_interpreter(native, tmp_path, name, module, words):
    files = {"a/__init__.py": b"from . import m", f"a/{name}": module()}
    prefix = environment(tmp_path, make_wheel(tmp_path / "dist", files, "a"))
    assert f"a is built for {words}" in native("doctor", prefix, status=1).out
    write_files(prefix, {"Lib/site-packages/a/m.cp311-win_amd64.pyd": Dll("m.pyd").build()})
    assert "wrong-python" not in native("doctor", "--json", prefix, status=None).problems


def test_a_torch_that_cannot_use_the_card(exe, tmp_path):
    prefix = environment(tmp_path, torch_wheel(tmp_path, Dll("c10.dll")))
    assert exe("doctor", prefix).out.startswith("no problem found")
    env = {"PATH": place(tmp_path / "driver", driver("NVIDIA GeForce GTX 1060", "6.1"))}
    first = exe("doctor", prefix, env=env).out.splitlines()[0]
    assert first == "may not work here: torch has no CUDA, so it cannot use your GTX 1060"


def test_a_library_that_python_may_open_counts(native, tmp_path):
    dlls = inside("bar", Dll("bar.dll", ["z.dll"]), Dll("iconv.dll"))
    code = {"bar/__init__.py": b"from ctypes import cdll\ndef load(p): return cdll.LoadLibrary(p)"}
    prefix = environment(tmp_path, make_wheel(tmp_path / "dist", dlls | code, "bar"))
    assert statuses(native("doctor", "--json", prefix)) == {"bar": "warning"}
