"""Which DLLs are renamed, to what, and that the wheel still works."""

import hashlib

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll, without_slack
from support.judges import needs_of, parse_pe
from support.making import inside, package_wheel, place, signed, simple_case
from support.python import VALUE, assert_cannot_load, computes, run_wheels


def short_hash(data):
    return hashlib.sha256(data).hexdigest()[:32]


def test_names_are_delvewheels(tool, tmp_path):
    leaf, late, kept = Dll("leaf.dll"), Dll("late.dll"), Dll("kept.dll")
    top = Dll("Top.dll", ["kept.dll", "leaf.dll"], delay=["late.dll"])
    libs = place(tmp_path / "libs", top, leaf, late, kept)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["top.dll"]))
    added = tool.repair(wheel, "--add-path", libs, "--no-mangle", "KEP*").added
    leaf_hash, late_hash = short_hash(leaf.build()), short_hash(late.build())
    top_hash = short_hash(f"{leaf_hash}\0{late_hash}\0".encode() + top.build())
    assert added == {
        "Top.dll": f"pkg.libs/Top-{top_hash}.dll",
        "leaf.dll": f"pkg.libs/leaf-{leaf_hash}.dll",
        "late.dll": f"pkg.libs/late-{late_hash}.dll",
        "kept.dll": "pkg.libs/kept.dll",
    }


def test_a_cycles_names_depend_on_all_its_files_and_nothing_else(tool, tmp_path):
    def names(entry, value):
        a = Dll("a.dll", ["b.dll"])
        b = Dll("b.dll", symbols={"a.dll": ["value_a"]}, value=value)
        wheel = package_wheel(tmp_path, Dll("m.pyd", [entry]))
        return tool.repair(wheel, "--add-path", place(tmp_path / "libs", a, b)).added

    assert names("a.dll", 1) == names("b.dll", 1)
    assert names("a.dll", 1)["a.dll"] != names("a.dll", 2)["a.dll"]


@pytest.mark.wine
def test_two_wheels_with_different_dlls_of_one_name(tool, tmp_path):
    def together(*arguments):
        wheels = []
        for name, value in (("one", 10), ("two", 20)):
            wheel = package_wheel(tmp_path, Dll("m.pyd", ["lib.dll"]), name=name)
            libs = place(tmp_path / name, Dll("lib.dll", value=value))
            wheels.append(tool.repair(wheel, "--add-path", libs, *arguments).wheel)
        return computes("import one.m, two.m; print(one.m.value(), two.m.value())", *wheels)

    assert together() == "11 21"
    assert together("--no-mangle-all") == "11 11"


@pytest.mark.parametrize("target", ["real.impl", "real.dll.impl", "real.2.dll.impl"])
@pytest.mark.wine
def test_forwarders_are_renamed(tool, tmp_path, target):
    name = target.removesuffix(".impl").removesuffix(".dll") + ".dll"
    real = Dll(name, code="int impl(void) { return 40; }", exports=["impl"])
    stub = Dll("stub.dll", exports=[f"forwarded={target}"])
    code = "__declspec(dllimport) int forwarded(void);"
    module = Dll("m.pyd", symbols={"stub.dll": ["forwarded"]}, code=code, adds="forwarded()")
    repaired = tool.repair(
        package_wheel(tmp_path, module), "--add-path", place(tmp_path / "libs", real, stub)
    )
    new_name = repaired.added[name].removeprefix("pkg.libs/")
    assert new_name != name
    assert needs_of(repaired.members[repaired.added["stub.dll"]]) == {new_name}
    assert computes(VALUE, repaired.wheel) == "41"


@pytest.mark.parametrize("literal", ['"kernel.dll"', 'L"plugins\\\\KERNEL.DLL"'])
@pytest.mark.wine
def test_a_name_that_is_opened_as_a_string_is_kept(tool, tmp_path, literal):
    load = "LoadLibraryW" if literal.startswith("L") else "LoadLibraryA"
    code = f"__declspec(dllimport) void* {load}(const void*); const void* name = {literal};"
    opens = f"({load}((const char*)name + {16 if load.endswith('W') else 0}) ? 1000 : 0)"
    core = Dll("core.dll", symbols={"kernel32.dll": [load]}, code=code, adds=opens)
    libs = place(tmp_path / "libs", core, "kernel.dll")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["core.dll", "kernel.dll"]))
    repaired = tool.repair(wheel, "--add-path", libs)
    assert repaired.added["kernel.dll"] == "pkg.libs/kernel.dll"
    assert repaired.added["core.dll"] != "pkg.libs/core.dll"
    assert "keeps its name: core.dll mentions it" in tool("show", wheel, "--add-path", libs).out
    assert computes(VALUE, repaired.wheel) == "1003"


@pytest.mark.wine
def test_a_vendors_file_is_not_edited_and_its_imports_keep_their_names(tool, tmp_path):
    vendor = Dll("vendor.dll", ["helper.dll"], version="1.0.0.0", company="NVIDIA Corporation")
    libs = place(tmp_path / "libs", vendor, "helper.dll", "vcomp140.dll")
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["vendor.dll", "vcomp140.dll"]))
    shown = tool.show(wheel, "--add-path", libs)
    assert "vendor allows no changes" in shown.dll("helper.dll")["name_kept_because"]
    assert "one OpenMP runtime" in shown.dll("vcomp140.dll")["name_kept_because"]
    repaired = tool.repair(wheel, "--add-path", libs)
    assert repaired.members["pkg.libs/vendor.dll"] == vendor.build()
    assert computes(VALUE, repaired.wheel) == "4"


@pytest.mark.parametrize(
    ("arguments", "patched"),
    [
        ([], True),
        (["--ignore-existing"], False),
        (["--ignore-existing", "--analyze-existing"], False),
        (["--ignore-in-wheel", "--with-mangle"], True),
    ],
)
@pytest.mark.wine
def test_a_dll_in_the_wheel_keeps_its_name(tool, tmp_path, arguments, patched):
    own = Dll("a.dll", ["msvcp140.dll"], value=10)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=inside("pkg/deep/bin", own))
    libs = place(tmp_path / "libs", Dll("msvcp140.dll", value=100), Dll("a.dll", value=5000))
    repaired = tool.repair(wheel, "--add-path", libs, *arguments)
    (runtime,) = repaired.added.values()
    assert (runtime != "pkg.libs/msvcp140.dll") == patched
    assert needs_of(repaired.members["pkg/deep/bin/a.dll"]) == {runtime.removeprefix("pkg.libs/")}
    assert computes(VALUE, repaired.wheel) == "111"


@pytest.mark.wine
def test_a_dll_that_no_root_reaches(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"), Dll("plugin.dll", ["dep.dll"]))
    libs = place(tmp_path / "libs", "dep.dll")
    code = (
        "import ctypes, pkg; print(ctypes.CDLL(pkg.__path__[0] + r'\\plugin.dll').value_plugin())"
    )
    warned = tool.repair(wheel, "--add-path", libs)
    assert "--analyze-existing" in warned.finding("unanalysed-dll")["hint"]
    assert "Could not find module" in run_wheels(code, warned.wheel).stderr
    assert computes(code, tool.repair(wheel, "--add-path", libs, "--analyze-existing").wheel) == "2"


@pytest.mark.wine
def test_an_included_dll_keeps_its_name_and_finds_its_own(tool, tmp_path):
    libs = place(tmp_path / "libs", Dll("plugin.dll", ["dep.dll"]), Dll("dep.dll", value=10))
    repaired = tool.repair(package_wheel(tmp_path), "--add-path", libs, "--add-dll", "plugin.dll")
    assert repaired.added["plugin.dll"] == "pkg.libs/plugin.dll"
    assert repaired.added["dep.dll"] != "pkg.libs/dep.dll"
    code = "import ctypes, pkg; print(ctypes.CDLL('plugin.dll').value_plugin())"
    assert computes(code, repaired.wheel) == "11"


def test_programs_are_roots_only_on_request(tool, tmp_path):
    wheel = package_wheel(tmp_path, extra={"pkg/tool.exe": Dll("tool.dll", ["a.dll"]).build()})
    libs = place(tmp_path / "libs", "a.dll")
    assert tool.repair(wheel, "--add-path", libs).added == {}
    repaired = tool.repair(wheel, "--add-path", libs, "--analyze-existing-exes")
    (needed,) = needs_of(repaired.members["pkg/tool.exe"])
    assert repaired.added == {"a.dll": f"pkg/{needed}"}


@pytest.mark.wine
def test_an_edit_drops_the_signature_unless_it_is_to_be_kept(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    originals = {name: signed((libs / name).read_bytes()) for name in ("a.dll", "b.dll")}
    write_files(libs, originals)

    edited = tool.repair(wheel, "--add-path", libs)
    assert edited.subjects("signature-dropped") == ["a.dll"]
    assert not parse_pe(edited.members[edited.added["a.dll"]]).has_signatures
    assert edited.members[edited.added["b.dll"]] == originals["b.dll"]
    assert computes(VALUE, edited.wheel) == "111"

    kept = tool.repair(wheel, "--add-path", libs, "--keep-signed")
    assert {name: kept.members[member] for name, member in kept.added.items()} == originals
    assert (kept.added["b.dll"], kept.problems) == ("pkg.libs/b.dll", [])
    assert computes(VALUE, kept.wheel) == "111"


@pytest.mark.parametrize(("company", "flags_after"), [("Nobody", 0), ("Intel Corporation", 0x2000)])
@pytest.mark.wine
def test_dependent_load_flags_do_not_hide_a_dll(tool, tmp_path, company, flags_after):
    a = Dll("a.dll", ["b.dll"], load_flags=0x2000, version="1.0.0.0", company=company)
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    assert_cannot_load(VALUE, wheel)
    repaired = tool.repair(
        wheel, "--add-path", place(tmp_path / "libs", a, "b.dll"), "--no-mangle-all"
    )
    # Wine ignores the flags, so what Windows needs is asserted too: cleared flags, or a preload.
    configuration = parse_pe(binary := repaired.members["pkg.libs/a.dll"]).load_configuration
    assert configuration.dependent_load_flags == flags_after
    assert (binary == a.build()) == bool(flags_after)
    assert (b"preload = ['pkg.libs/b.dll']" in repaired.members["pkg/__init__.py"]) == bool(
        flags_after
    )
    assert computes(VALUE, repaired.wheel) == "3"


def test_symbols_and_import_libraries(tool, tmp_path):
    write_files(tmp_path / "prefix", {"lib/a.lib": b"!<arch>\n", "bin/A.pdb": b"symbols"})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    arguments = ["--add-path", place(tmp_path / "prefix/bin", "a.dll"), "--include-imports"]
    repaired = tool.repair(wheel, *arguments, "--include-symbols")
    assert repaired.members["pkg.libs/a.lib"] == b"!<arch>\n"
    assert repaired.members["pkg.libs/A.pdb"] == b"symbols"
    assert repaired.subjects("stale-import-library") == ["pkg.libs/a.lib"]
    assert tool.repair(wheel, *arguments, "--no-mangle", "a.dll").problems == []


def test_no_build_asks_for_lief(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    write_files(libs, {"b.dll": signed((libs / "b.dll").read_bytes())})
    repaired = tool.repair(wheel, "--add-path", libs)
    assert "LIEF" not in repaired.out + tool.check(repaired.wheel, "--strict").out


def test_a_program_in_the_wheel_keeps_the_names_that_it_needs(tool, tmp_path):
    program = {"pkg/tool.exe": Dll("tool.dll", ["a.dll"]).build()}
    own = Dll("a.dll", ["msvcp140.dll"])
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), own, extra=program)
    repaired = tool.repair(wheel, "--add-path", place(tmp_path / "libs", "msvcp140.dll"))
    assert repaired.added == {"msvcp140.dll": "pkg.libs/msvcp140.dll"}
    assert repaired.members["pkg/a.dll"] == own.build()


def test_a_second_copy_of_a_mangled_dll_is_warned_of(tool, tmp_path):
    wheel, libs = simple_case(tmp_path)
    first = tool.repair(wheel, "--add-path", libs, into="first")
    second = tool.repair(first.wheel, "--add-path", libs, "--include", "a.dll")
    assert "a.dll" in second.subjects("dlls-duplicated")


def test_an_importer_that_cannot_be_patched_keeps_its_imports_names(tool, tmp_path):
    tight = Dll("a.dll", ["b.dll"], value=10, link_flags=["/align:16", "/filealign:16", "/driver"])
    libs = write_files(
        tmp_path / "libs", {"a.dll": without_slack(tight.build()), "b.dll": Dll("b.dll").build()}
    )
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]))
    assert (
        "a.dll needs it and cannot be patched"
        in tool.show(wheel, "--add-path", libs).dll("b.dll")["name_kept_because"]
    )
    repaired = tool.repair(wheel, "--add-path", libs)
    assert (repaired.added["b.dll"], repaired.added["a.dll"][:11]) == (
        "pkg.libs/b.dll",
        "pkg.libs/a-",
    )
    assert tool.check(repaired.wheel, "--strict").problems == []
