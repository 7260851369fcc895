"""`--sign`, judged by osslsigncode."""

import hashlib
import json

import pytest

from fixtures.dlls import Dll
from fixtures.wheels import make_wheel
from support.judges import read_sound_wheel, read_tree
from support.making import inside, mixed_bytes, package_wheel, place, signed, simple_case
from support.python import VALUE, WINDOWS, computes, install
from support.signing import is_signed_by_builder, sign_files, signer, signing_tool


def names_in(calls):
    return sorted(path.replace("\\", "/").rpartition("/")[2] for c in calls for path in c[2:])


def environment(tool):
    return WINDOWS | {"TEMP": tool.folder} if tool.is_exe else {"TMPDIR": tool.folder}


@pytest.mark.wine
def test_what_is_unsigned_or_edited_is_signed_and_computes(tool, tmp_path):
    kept = signed(Dll("b.dll", value=100).build())
    vendors = Dll("v.dll", company="NVIDIA Corporation", version="1.0.0.0")
    libs = place(tmp_path / "libs", vendors)
    (libs / "a.dll").write_bytes(signed(Dll("a.dll", ["b.dll", "v.dll"], value=10).build()))
    (libs / "b.dll").write_bytes(kept)
    odd = "-a & echo %PATH% $(id) ü.exe"
    wheel = package_wheel(
        tmp_path, Dll("m.pyd", ["a.dll"]), extra={f"pkg/{odd}": Dll("x.dll").build() + b"odd"}
    )
    with signer(tool) as (command, calls):
        options = ["--add-path", libs, "--sign", command]
        done = tool.repair(wheel, *options, env=environment(tool))
        again = tool.repair(done.wheel, *options, into="again", env=environment(tool))
    assert [call[:2] for call in calls] == [["/p", "a secret"]]
    assert names_in(calls) == [odd, done.added["a.dll"].rpartition("/")[2], "m.pyd"]
    assert (done.problems, done.subjects("not-signed")) == (["not-signed"], ["v.dll"])
    assert "Successfully signed" in done.err
    assert not again.json["changed"]
    assert done.members[done.added["b.dll"]] == kept
    assert done.members[done.added["v.dll"]] == vendors.build()
    for member in ("pkg/m.pyd", f"pkg/{odd}", done.added["a.dll"]):
        assert is_signed_by_builder(done.members[member], tmp_path)
    sbom = done.members["pkg-1.0.dist-info/sboms/wheelrepair.cdx.json"].decode()
    for image in (done.members[done.added["a.dll"]], (libs / "a.dll").read_bytes()):
        assert hashlib.sha256(image).hexdigest() in sbom
    assert not any(b"secret" in content for content in done.members.values())
    assert tool.check(done.wheel).json["needs"]["unsigned"] == [done.added["v.dll"]]
    assert computes(VALUE, done.wheel) == "112"
    assert not list(tmp_path.glob("wheelrepair-run-*"))


def test_each_file_is_signed_once_and_the_split_counts_the_signatures(native, tmp_path):
    bulk = [Dll(f"{name}.dll", sections={".bulk": mixed_bytes(60_000, name)}) for name in "ab"]
    libs = place(tmp_path / "libs", *bulk)
    module = Dll("m.pyd", ["a.dll", "b.dll"])
    wheels = [package_wheel(tmp_path, module, tag=f"cp3{v}-abi3-win_amd64") for v in (10, 11)]
    with signer(native) as (command, calls):
        native(*wheels, "--add-path", libs, "--sign", command, "--max-size", "50kB")
    assert len(names_in(calls)) == 3
    outputs = list((tmp_path / "wheelhouse").iterdir())
    assert len([wheel for wheel in outputs if "dlls" in wheel.name]) in (1, 2)
    for wheel in outputs:
        assert wheel.stat().st_size < 50_000
        for name, content in read_sound_wheel(wheel).items():
            assert not name.endswith((".dll", ".pyd")) or is_signed_by_builder(content, tmp_path)


def test_a_companion_cannot_be_signed_afterwards(native, tmp_path):
    bulk = [Dll(f"{name}.dll", sections={".bulk": mixed_bytes(60_000, name)}) for name in "ab"]
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll", "b.dll"]))
    native(wheel, "--add-path", place(tmp_path / "libs", *bulk), "--max-size", "50kB")
    assert "[not-signed]" in native("wheelhouse/*", "--sign", signing_tool(), "-w", "signed").err


def test_many_files_go_a_batch_at_a_time(native, tmp_path):
    image = Dll("x.dll").build()
    files = {f"pkg/{i}.dll": image + b"%d" % i for i in range(130)}
    with signer(native) as (command, calls):
        done = native.repair(make_wheel(tmp_path / "dist", files), "--sign", command)
    assert [len(call) - 2 for call in calls] == [100, 30]
    assert native.check(done.wheel).json["needs"]["unsigned"] == []


def test_a_broken_signature_is_replaced(native, tmp_path):
    image = bytearray(signed(Dll("m.pyd").build()))
    image[0x50] ^= 1  # In the DOS stub.
    wheel = package_wheel(tmp_path, extra={"pkg/m.pyd": bytes(image)})
    assert native.check(wheel).problems == ["broken-signature"]
    assert native.check(native.repair(wheel, "--sign", signing_tool()).wheel).problems == []


def test_a_folder_is_signed_and_stays_current(native, tmp_path):
    wheel, libs = simple_case(tmp_path)
    site = install(tmp_path / "site", wheel)
    options = [site / "pkg", "--add-path", libs, "--sign", signing_tool(), "--json"]
    assert native(*options).json["changed"]
    before = read_tree(site)
    assert not native(*options).json["changed"]
    place(libs, Dll("b.dll", value=200))
    native(*options)
    assert len(read_tree(site)) == len(before)
    assert read_tree(site) != before
    checked = native.check(site / "pkg")
    assert (checked.problems, checked.json["needs"]["unsigned"]) == ([], [])


def changes_then_signs(*paths):
    paths[-1].write_bytes(paths[-1].read_bytes() + b"more")
    return sign_files(*paths)


def signs_then_changes(*paths):
    sign_files(*paths)
    paths[0].write_bytes(paths[0].read_bytes().replace(b"MZx", b"MZy", 1))
    return 0


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda *paths: sign_files(*paths) + 3, "exit code 3"),
        (lambda *paths: sign_files(*paths[1:]), "without a good signature"),
        (lambda *paths: paths[0].unlink() or 0, "unreadable"),
        (changes_then_signs, "more changed than its signature"),
        (signs_then_changes, "without a good signature"),
    ],
    ids=["fails", "skips", "removes", "changes before", "changes after"],
)
def test_nothing_is_written_if_the_tool_does_anything_else(native, tmp_path, act, words):
    wheel, libs = simple_case(tmp_path)
    sound = make_wheel(tmp_path / "dist", {"other/__init__.py": b""}, "other")
    with signer(native, act) as (command, _):
        done = native(sound, wheel, "--add-path", libs, "--sign", command, "--force", status=1)
    assert words in done.err
    assert "secret" not in done.err
    assert not list(tmp_path.glob("wheelhouse/*"))


def test_a_wheel_that_is_refused_costs_no_signature(native, tmp_path):
    with signer(native) as (command, calls):
        native(simple_case(tmp_path)[0], "--sign", command, status=1)
    assert calls == []


def test_what_may_not_be_edited_is_not_signed(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), extra=inside("pkg", Dll("a.dll")))
    done = native.repair(wheel, "--ignore-existing", "--sign", signing_tool())
    assert done.subjects("not-signed") == ["pkg/a.dll"]
    assert done.members["pkg/a.dll"] == Dll("a.dll").build()


def test_a_command_that_cannot_run(tool, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    env = environment(tool)
    assert "no such program" in tool(wheel, "--sign", "absent /p x", env=env, status=1).err
    assert "never closed" in tool(wheel, "--sign", "tool 'x", env=env, status=2).err
    (tmp_path / "sign.cmd").write_text("echo > ran")
    errors = tool(wheel, "--sign", "./sign.cmd", env=env, status=1).err
    assert ("batch file" if tool.is_exe else "cannot start") in errors
    assert not list(tmp_path.glob("wheelhouse/*"))


def test_a_named_file_may_give_the_words(native, tmp_path):
    (tmp_path / "options.toml").write_text(f"sign = {json.dumps([str(signing_tool())])}")
    done = native.repair(package_wheel(tmp_path, Dll("m.pyd")), "--config", "options.toml")
    assert is_signed_by_builder(done.members["pkg/m.pyd"], tmp_path)
