"""Tags promise that a wheel works wherever an installer takes it."""

import pytest

from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from packaging import tags
from support.making import ctypes_wheel, inside, module_for, package_wheel


def module_wheel(folder, tag, *dlls, requires_python=""):
    files = {f"pkg/p{i}/m.pyd": module_for(dll) for i, dll in enumerate(dlls)}
    metadata = f"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\n{requires_python}"
    files["pkg-1.0.dist-info/METADATA"] = metadata.encode()
    return make_wheel(folder, files, tag=tag)


@pytest.mark.parametrize(
    ("tag", "dll", "problem"),
    [
        ("cp311-cp311", "python311.dll", None),
        ("cp311-cp311", "python3.dll", None),
        ("cp311-cp311", "python310.dll", "wrong-python"),
        ("cp311-cp311", "python311_d.dll", "wrong-python"),
        ("cp311-cp311d", "python311_d.dll", None),
        ("cp37-cp37m", "PYTHON37.DLL", None),
        ("cp313-cp313t", "python313t.dll", None),
        ("cp313-cp313t", "python313.dll", "wrong-python"),
        ("cp313-cp313t", "python3.dll", "wrong-python"),
        ("cp313-cp313", "python313t.dll", "wrong-python"),
        ("cp311-abi3", "python3.dll", None),
        ("cp311-abi3", "python311.dll", "wrong-python"),
        ("cp315-abi3.abi3t", "python3t.dll", None),
        ("cp315-abi3.abi3t", "python3.dll", "broad-tags"),
        ("cp315-abi3t", "python3.dll", "wrong-python"),
        ("cp312-abi3", "python3t.dll", "broad-tags"),
        ("cp312-none", "python312.dll", None),
        ("cp312-none", "python311.dll", "wrong-python"),
        ("cp313-none", "python313.dll", "broad-tags"),
        ("cp310.cp311-none", "python311.dll", "broad-tags"),
        ("py3-none", "python311.dll", "broad-tags"),
    ],
)
def test_the_python_that_a_module_links(native, tmp_path, tag, dll, problem):
    wheel = module_wheel(tmp_path, f"{tag}-win_amd64", dll)
    status, expected = int(problem == "wrong-python"), [problem] * bool(problem)
    assert native.check(wheel, status=status).problems == expected
    assert native.repair(wheel, status=status).problems == expected


def test_requires_python_narrows_the_promise(native, tmp_path):
    dlls, pythons = ["python311.dll", "python312.dll"], "Requires-Python: >=3.11,<3.13\n"
    wheel = module_wheel(tmp_path, "py3-none-win_amd64", *dlls, requires_python=pythons)
    native.check(wheel, "--strict")


def test_a_stale_module_stops_a_repair_only_if_the_import_comes_to_it(native, tmp_path):
    stale = {"pkg/m.cp310-win_amd64.pyd": module_for("python310.dll")}
    spare = package_wheel(tmp_path / "spare", Dll("n.pyd"), extra=stale)
    assert native.repair(spare, into="spare").problems == ["unimportable-module", "wrong-python"]
    needed = package_wheel(
        tmp_path, Dll("n.pyd"), extra=stale | {"pkg/__init__.py": b"from . import m"}
    )
    assert native.repair(needed, status=1).finding("unimportable-module")["severity"] == "error"


def test_any_platform(native, tmp_path):
    one = ctypes_wheel(tmp_path / "one", Dll("engine.dll"), tag="py3-none-any")
    assert native.check(one).subjects("broad-tags") == ["win32"]
    other = inside("pkg/lib32", Dll("engine.dll", arch="x86"))
    native.check(
        ctypes_wheel(tmp_path, Dll("engine.dll"), extra=other, tag="py3-none-any"), "--strict"
    )


def taken_by_pip():
    for version, abi in {
        (3, 7): "cp37m",
        (3, 10): "cp310",
        (3, 11): "cp311",
        (3, 13): "cp313t",
    }.items():
        yield from tags.cpython_tags(version, [abi], ["win_amd64"])
        yield from tags.compatible_tags(version, "cp{}{}".format(*version), ["win_amd64"])


@pytest.mark.parametrize(
    "tag",
    [
        "cp311-cp311-win_amd64", "cp311-none-any", "cp37-cp37m-win_amd64", "py311-none-win_amd64",
        "cp39-abi3-win_amd64", "py2.py3-none-any", "cp310.cp311-cp310.cp311-win_amd64",
        "cp311-cp310-win_amd64", "cp311-cp311m-win_amd64", "cp313t-cp313t-win_amd64",
        "py3-abi3-win_amd64", "py3-cp311-win_amd64", "cp311-cp311-win64", "cp311-abi3-any",
        "cp311-cp311-win_x86_64", "cp311-cp311-linux_x86_64", "python3-none-win_amd64",
    ],
)  # fmt: skip
def test_a_tag_is_refused_if_pip_knows_no_such(native, tmp_path, tag):
    is_known = not tags.parse_tag(tag).isdisjoint(taken_by_pip())
    repaired = native.repair(
        package_wheel(tmp_path, Dll("m.pyd"), tag=tag), status=int(not is_known)
    )
    assert ("bad-file-name" in repaired.problems) != is_known
