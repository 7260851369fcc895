"""`repair --observe`."""

import json

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.wine import to_windows
from support.making import package_wheel, place
from support.python import VALUE, computes
from support.running import asserts_value, opener, run_test, script_options, with_temp


def observe(exe, code, wheel, *arguments, **options):
    arguments = ["--observe", *script_options(exe, code), *arguments]
    outcome = exe.repair(wheel, *arguments, env=with_temp(exe), **options)
    assert list((exe.folder / "temp").iterdir()) == []
    return outcome


def test_a_dll_that_is_opened_by_a_computed_name(exe, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["host.dll"]))
    libs = place(tmp_path / "libs", opener("host.dll", "plug.dll", value=10), "unused.dll")
    plugins = place(
        tmp_path / "plugins", Dll("plug.dll", ["part.dll"], value=100), Dll("part.dll", value=1000)
    )
    search, code = ["--add-path", [libs, plugins]], asserts_value(1111)

    plain = exe.repair(wheel, *search, into="plain").wheel
    assert computes(VALUE, plain) == "11"
    assert "--observe" in run_test(exe, code, plain, status=1).finding("script-failed")["hint"]

    repaired = observe(exe, code, wheel, *search)
    assert computes(VALUE, repaired.wheel) == "1111"
    assert repaired.problems == []
    assert repaired.added.keys() == {"host.dll", "plug.dll", "part.dll"}
    assert repaired.added["plug.dll"] == "pkg.libs/plug.dll"
    assert repaired.json["observed"] == [
        {"name": "plug.dll", "wanted_by": "host.dll", "kind": "observed"}
    ]
    assert "another processor or card" in repaired.finding("observed-here")["message"]
    (sbom,) = (name for name in repaired.members if name.endswith(".cdx.json"))
    components = json.loads(repaired.members[sbom])["components"]
    assert [c["name"] for c in components if '"observed"' in json.dumps(c)] == ["plug.dll"]
    assert exe.check(repaired.wheel, "--strict").problems == []

    summary = exe(wheel, "--observe", *script_options(exe, code), *search, "-w", "again").out
    assert "host.dll -> plug.dll (observed)" in summary
    assert (tmp_path / "again" / wheel.name).read_bytes() == repaired.wheel.read_bytes()
    names = summary.split('--include "')[1].split('"')[0]
    included = exe.repair(wheel, *search, "--include", names, into="included").members
    differing = {n for n, data in included.items() if repaired.members[n] != data}
    assert included.keys() == repaired.members.keys()
    assert differing == {sbom, "pkg-1.0.dist-info/RECORD", "pkg-1.0.dist-info/WHEELREPAIR"}


def test_what_python_code_opens_is_bundled_and_what_the_script_opens_is_not(exe, tmp_path):
    # The module imports it too, so reading alone would rename it.
    init = b"from ctypes import CDLL\nvalue = CDLL('lld.a'[::-1]).value_a() + CDLL('b').value_b()"
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra={"pkg/__init__.py": init})
    libs = place(tmp_path / "libs", Dll("a.dll", value=10), Dll("b.dll", value=100), "own.dll")
    code = f"import ctypes, pkg.m\nctypes.CDLL({to_windows(libs / 'own.dll')!r})"
    failed = run_test(
        exe, code, exe.repair(wheel, "--add-path", libs, into="plain").wheel, status=1
    )
    assert failed.finding("missing-dll")["chain"] == ["pkg/__init__.py", "a.dll"]

    repaired = observe(exe, code, wheel, "--add-path", libs)
    assert repaired.added == {"a.dll": "pkg.libs/a.dll", "b.dll": "pkg.libs/b.dll"}
    assert computes("import pkg.m; print(pkg.value, pkg.m.value())", repaired.wheel) == "110 11"


def test_nothing_is_written_unless_it_passes(exe, tmp_path):
    libs = place(tmp_path / "libs", "plug.dll")
    wheel = package_wheel(tmp_path, opener("m.pyd", to_windows(libs / "plug.dll")))
    # Bundling does not help code that opens a path of this machine.
    failed = observe(exe, asserts_value(2), wheel, "--add-path", libs, status=1)
    assert failed.subjects("outside-dll") == ["plug.dll"]
    assert failed.json["output"] is None
    assert observe(exe, "raise SystemExit(3)", wheel, status=1).problems == ["script-failed"]


def test_the_run_takes_the_copies_that_the_repair_takes(exe, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["first.dll", "host.dll"]))
    old = place(tmp_path / "old", "first.dll", Dll("plug.dll", value=10))
    write_files(old, {"host.dll": Dll("without_the_export.dll").build()})
    new = place(tmp_path / "new", opener("host.dll", "plug.dll"))
    repaired = observe(exe, asserts_value(13), wheel, "--add-path", [old, new])
    assert repaired.problems == []
    assert repaired.sources == {"first.dll": old, "host.dll": new, "plug.dll": old}
