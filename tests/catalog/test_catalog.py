"""Vendors are data: `--catalog` teaches wheelrepair one that it has never heard of."""

import re

import pytest

from fixtures.cache import ROOT, write_files
from fixtures.dlls import Dll
from support.making import package_wheel, place
from support.python import VALUE, assert_cannot_load, computes

ACME = ROOT / "tests/stored/catalog-1/acme.toml"


def acme(root, version, value):
    digits = version.replace(".", "")
    place(root / "runtime", Dll("acme_rt.dll", value=value), f"acme_jit{digits}.dll")
    return write_files(root, {"RELEASE": f"Acme SDK {version}.1".encode()})


@pytest.fixture
def wheel(tmp_path):
    return package_wheel(
        tmp_path, Dll("m.pyd", ["acme_rt.dll"]), extra={"pkg/build.py": b"acme = '3.2'\n"}
    )


@pytest.mark.wine
def test_an_invented_toolkit(tool, tmp_path, wheel):
    right, other = acme(tmp_path / "right", "3.2", 10), acme(tmp_path / "other", "3.4", 20)
    assert_cannot_load(VALUE, wheel)
    hint = tool.repair(wheel, "--catalog", ACME, env={"ACME_HOME": other}, status=1).finding(
        "missing-dll"
    )["hint"]
    assert "Acme 3.2; found only Acme 3.4 (ACME_HOME). Pass `--acme-root DIR`" in hint

    repaired = tool.repair(wheel, "--catalog", ACME, env={"ACME_HOME": other, "ACME_SDK": right})
    assert repaired.sources == dict.fromkeys(["acme_rt.dll", "acme_jit32.dll"], right / "runtime")
    assert computes(VALUE, repaired.wheel) == "11"
    assert tool.check(repaired.wheel, "--catalog", ACME, "--strict").problems == []

    assert tool.repair(wheel, "--acme-root", other, f"--catalog={ACME}").problems == ["mixed-cuda"]


def test_a_users_entries_come_first(tool, tmp_path):
    mine = place(tmp_path / "my libs", "a.dll")
    text = '\ufeff[[family]]\r\nname = "mine"\r\nrole = "system"\r\ndlls = ["MKL_RT*"]\r\n'
    text += "[[location]]\r\nname = 'é'\r\nroots = ['my l*']\r\nfolders = ['.']\r\n"
    write_files(tmp_path, {"mine.toml": text.encode()})
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll", "mkl_rt.2.dll"]))
    other = place(tmp_path / "conda/Library/bin", "a.dll").parent.parent
    assert tool.repair(wheel, "--catalog", "mine.toml", env={"CONDA_PREFIX": other}).sources == {
        "a.dll": mine
    }


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('never_edit = "true"', "line 4: `never_edit` must be true or false"),
        ("never_edited = true", "line 4: `never_edited` is not a key here"),
        ('role = "Library"', "line 4: `role` must be one of library, system"),
        ('license_files = "LICENSE"', "line 4: `license_files` must be a list"),
        ("license_files = [1]", "line 4: `license_files` must hold strings"),
        ('role = "provided"', "line 1: `project` is missing"),
        ("hint = unquoted", "line 4: "),
        ("never_edt = true", "line 4: `never_edt` is not a key here; did you mean `never_edit`?"),
        ("companions = [{of = 'x.dll', needs = ['y{cude}.dll']}]", "line 4: `needs` may have only"),
        ("companions = [{of = 'x.dll', reads = ['../y']}]", "line 4: `reads` must name folders"),
        ("[[toolkit]]\nname = 'x'\nid = 'cuda'", "line 6: `id` is taken"),
        ("[[location]]\nname = 'x'\nfolders = []\nflag = 'a b-root'", "line 7: `flag` must be"),
        ("[[families]]", "line 4: `families` is not a key here"),
    ],
)
def test_a_mistake_names_its_file_line_and_key(native, tmp_path, wheel, line, complaint):
    write_files(
        tmp_path, {"mine.toml": f'[[family]]\nname = "x"\ndlls = ["x.dll"]\n{line}\n'.encode()}
    )
    assert f"mine.toml, {complaint}" in native(wheel, "--catalog", "mine.toml", status=1).err


def test_a_catalog_that_is_not_there(native, wheel):
    assert "absent.toml" in native(wheel, "--catalog", "absent.toml", status=1).err


def test_the_page_has_every_key():
    source = (ROOT / "src/catalog/load.cpp").read_text()
    keys = set(re.findall(r'(?:text|flag|strings|each_\w+|choice<[\w:]+>)\(\s*"(\w+)"', source))
    page = (ROOT / "data/README.md").read_text()
    assert len(keys) > 60
    assert keys <= set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))


def test_a_value_that_another_table_must_define(native, tmp_path):
    (tmp_path / "more.toml").write_text('\n[[since]]\nrelease = "12"\ndlls = ["a.dll"]\n')
    done = native(
        "check", package_wheel(tmp_path), "--catalog", "more.toml", "--windows", "7", status=None
    )
    assert done.status != 0
    assert "more.toml, line 3: `release`" in done.err
