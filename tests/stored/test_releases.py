"""What was written against version 0.1.0, or written by it, keeps working."""

import json
import re
import subprocess

import pytest

from fixtures.cache import CACHE, CONDA_PREFIX, ROOT, write_files
from fixtures.conda_wheel import conda_wheel
from fixtures.dlls import Dll, fatbin
from fixtures.released import released
from fixtures.torch_wheel import make_build_machine, make_torch_wheel
from support.making import package_wheel, simple_case
from support.python import unpack
from support.random_graphs import random_case

COMMANDS = ("repair", "show", "why", "check", "doctor", "needed", "replace-needed")


def assert_needs_nothing(native, wheel, *options, env=None):
    assert set(native.check(wheel).problems) <= {"unanalysed-dll"}
    assert not native("--json", wheel, "-w", "again", *options, env=env).json["changed"]


@pytest.mark.parametrize("seed", range(40))
def test_its_random_wheels_need_no_second_repair(native, release, tmp_path, seed):
    wheel, options, _, _ = random_case(tmp_path, seed)
    assert_needs_nothing(native, release.repair(wheel, *options).wheel, *options)


@pytest.mark.parametrize("package", ["torch", "numpy", "pillow"])
def test_its_real_wheels_need_no_second_repair(native, release, tmp_path, package):
    machine = make_build_machine(tmp_path) if package == "torch" else {"CONDA_PREFIX": CONDA_PREFIX}
    wheel = make_torch_wheel(tmp_path / "dist") if package == "torch" else conda_wheel(package)
    release(wheel, "--compression-level", "0", env=machine)
    assert_needs_nothing(native, tmp_path / "wheelhouse" / wheel.name, env=machine)


@pytest.mark.parametrize("command", COMMANDS)
def test_its_options_are_still_there(native, release, command):
    def options(program):
        return set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", program(command, "--help").out))

    assert len(options(release)) > 5
    assert options(release) <= options(native)


def assert_holds(new, old, where):
    """Every field and value, but for the wording."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, (where, key)
            if key not in ("message", "hint", "details", "reason", "name_kept_because", "version"):
                assert_holds(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        if where.endswith(".findings"):
            old, new = ([f for f in side if f["severity"] != "note"] for side in (old, new))
        assert len(new) == len(old), where
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item, where)
    else:
        assert new == old, where


def test_its_exit_codes_and_json(native, release, tmp_path):
    wheel, libs = simple_case(tmp_path)
    gpu = package_wheel(tmp_path, Dll("m.pyd", sections=fatbin("sm_50")), name="gpu")
    site = unpack(tmp_path / "site", wheel)
    search = ["--add-path", libs]
    for arguments in [
        ["repair", wheel],
        ["repair", wheel, *search],
        ["repair", wheel, "--force"],
        ["repair", "absent.whl"],
        ["repair", wheel, "--with-mangle"],
        ["show", wheel, *search],
        ["show", wheel, gpu],
        ["why", "b", wheel, *search],
        ["why", "other", wheel],
        ["check", wheel],
        ["check", site / "pkg", "--exclude", "a.dll", "--strict"],
        ["check", gpu, "--gpu", "3.5", "--windows", "7"],
        ["doctor", site / "pkg"],
        ["needed", libs / "a.dll"],
        ["replace-needed", "-change", "x.dll", "y.dll", libs / "a.dll"],
    ]:
        old = release(*arguments, "--json", status=None)
        new = native(*arguments, "--json", status=old.status)
        assert_holds(json.loads(new.out or "{}"), json.loads(old.out or "{}"), arguments[0])


@pytest.mark.heavy
def test_a_program_written_against_its_header(tmp_path):
    """It names every field, in the old order and with the old type."""
    old = (released() / "source/include/wheelrepair/wheelrepair.hpp").read_text()
    lines = ["#include <wheelrepair/wheelrepair.hpp>", "using namespace wheelrepair;"]
    for struct, body in re.findall(r"^struct (\w+) \{(.*?)^\};", old, re.MULTILINE | re.DOTALL):
        fields = re.findall(r"^  ([\w:<>]+) (\w+)[ ;]", body, re.MULTILINE)
        lines.append(f"{struct} a{struct}{{{', '.join(f'{kind}()' for kind, _ in fields)}}};")
        lines += [f"{kind}* {struct}_{name} = &a{struct}.{name};" for kind, name in fields]
    assert len(lines) > 40
    lines += re.findall(r"^\S.* \w+\(.*\);$", old, re.MULTILINE)  # A changed result would conflict.
    lines.append('int main() { try { repair("x", {}); check("x", {}); } catch (const Error& e) {')
    lines.append(
        "  return e.hint().empty() || version().empty() || current_environment().empty(); } }"
    )
    source = "\n".join(
        [*lines[:1], "namespace wheelrepair {", *lines[2:-2], "}", lines[1], *lines[-2:]]
    )
    write_files(tmp_path, {"old.cpp": source.encode()})
    libraries = [f"-L{CACHE}/env/lib", f"-Wl,-rpath,{CACHE}/env/lib"]
    libraries += [f"-l{name}" for name in ("zip", "deflate", "isal", "crypto", "fmt", "LIEF")]
    libraries.append(CACHE / "zydis/lib/libZydis.a")
    command = [
        "g++",
        "-std=c++20",
        f"-I{ROOT}/include",
        "old.cpp",
        ROOT / "build/release/libwheelrepair.a",
    ]
    subprocess.run([*command, *libraries], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], cwd=tmp_path, check=True)
