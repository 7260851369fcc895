"""An index, and a release text, for more than one release."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from fixtures.dlls import Dll
from fixtures.published import published
from fixtures.wheels import make_wheel
from support.judges import read_tree
from support.making import mixed_bytes, package_wheel, place
from support.serving import commands_on, run_installer, served

ANY = "py3-none-any"
# Three releases, the last in two variants. xformers does not say which torch it was built for.
RELEASES = [
    ["torch==2.10.0+cu118", "torchvision==0.25.0+cu118", "xformers==0.2+cu118"],
    ["torch==2.10.0+cu126", "torchvision==0.25.0+cu126", "xformers==0.2+cu126"],
    ["torch==2.9.1+cu118", "torchvision==0.24.1+cu118"],
    ["torch==2.7.1+cu118", "torchvision==0.22.1+cu118"],
]


def wheel(folder, pin, *requires, tag=ANY):
    name, version = pin.split("==")
    files = {f"{name.lower()}/__init__.py": f"version = {version!r}".encode()}
    return make_wheel(folder / "wheelhouse", files, name, version, tag, requires)


def release(folder, torch, vision, *others):
    public = torch.partition("+")[0]
    wheels = [wheel(folder, torch), wheel(folder, vision, public if others else torch)]
    return wheels + [wheel(folder, other, "torch") for other in others]


def pins_on(site, url=""):
    commands = commands_on(site / "index.html", url)
    return [command[4:] for command in commands if "--extra-index-url" in command]


def installed(site):
    return sorted(path.stem.replace("-", "==") for path in site.glob("*.dist-info"))


def links(site):
    listed = json.loads((site / "simple/wheelrepair.json").read_text())["wheels"]
    return {wheel["file"]: wheel["url"] for wheel in listed}


@pytest.mark.parametrize("at_once", [False, True])
def test_each_release_has_its_command_and_the_newest_comes_first(native, tmp_path, at_once):
    for pins in [RELEASES[2], RELEASES[1], RELEASES[3], RELEASES[0]]:
        release(tmp_path, *pins)
        if not at_once:
            native("index", "wheelhouse/*.whl", "-w", "site")
    assert native("index", "--json", "wheelhouse/*.whl", "-w", "site").problems == []
    found = pins_on(tmp_path / "site")
    assert (sorted(found[:2]), found[2:]) == (RELEASES[:2], RELEASES[2:])

    text = native("show", "--markdown", "wheelhouse/*.whl").out
    files = [line.split() for line in re.findall(r"--find-links \. (.*)", text)]
    found = [["==".join(name.split("-")[:2]) for name in names] for names in files]
    assert (sorted(found[:2]), found[2:]) == (RELEASES[:2], RELEASES[2:])
    assert "\ntorch==2.7.1+cu118\ntorchvision==0.22.1+cu118\n```" in text


@pytest.mark.parametrize("installer", ["pip", "uv", "old pip"])
def test_every_command_installs_its_release(native, tmp_path, installer):
    for pins in RELEASES:
        release(tmp_path, *pins)
    wheel(tmp_path, "My_Pkg==1.0+cu118", RELEASES[3][0])
    native("index", "wheelhouse/*.whl", "-w", "site")
    old = {"PYTHONPATH": published("pip==23.0.1")} if installer == "old pip" else {}
    with served(tmp_path) as (url, _):
        commands = commands_on(tmp_path / "site/index.html", f"{url}/site")
        commands = [c for c in commands if c[0] == installer.split()[-1] and "-c" not in c]
        assert len(commands) == len(RELEASES)
        for i, words in enumerate(commands):
            run_installer(words, f"{url}/none/", target=tmp_path / str(i), env=old)
            found = [pin.lower().replace("_", "-") for pin in installed(tmp_path / str(i))]
            assert found == [word for word in words if "==" in word]
    assert "my-pkg==1.0+cu118" in found


@pytest.mark.parametrize("installer", [["pip"], ["uv", "pip"]], ids=["pip", "uv"])
def test_the_constraints_keep_pypis_torch_out(native, tmp_path, installer):
    for pin, requires in [
        ("torch==2.9.0", []),
        ("xformers==0.3", ["torch==2.9.0"]),
        ("xformers==0.1", ["torch==2.7.1"]),
    ]:
        wheel(tmp_path / "pypi", pin, *requires)
    native("index", "pypi/wheelhouse/*", "-w", "pypi/site", "--force")
    native("index", wheel(tmp_path, "torch==2.7.1+cu118"), "-w", "site")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (site,) = tmp_path.glob("venv/lib/python3.1?/site-packages")
    with served(tmp_path) as (url, _):

        def run(words):
            run_installer(words, f"{url}/pypi/site/simple/", python=tmp_path / "venv/bin/python")
            return installed(site)

        *commands, keep = commands_on(tmp_path / "site/index.html", f"{url}/site")
        assert run(commands[len(installer) - 1]) == ["torch==2.7.1+cu118"]
        kept = run([*installer, *keep[1:-1], "xformers"])
        assert kept == ["torch==2.7.1+cu118", "xformers==0.1"]
        shutil.rmtree(site / "xformers-0.1.dist-info")
        assert run([*installer, "install", "xformers"]) == ["torch==2.9.0", "xformers==0.3"]


def test_what_is_listed_keeps_its_link(native, tmp_path):
    site = tmp_path / "site"
    first = release(tmp_path, *RELEASES[3])
    native("index", *first, "-w", site, "--base-url", "https://example.org/v1")
    before, constraints = links(site), read_tree(site / "constraints")
    release(tmp_path, *RELEASES[2])
    native(
        "index", "wheelhouse/*.whl", "-w", site, "--base-url", "https://example.org/v2", "--force"
    )
    assert sorted(url[20:22] for url in links(site).values()) == ["v1", "v1", "v2", "v2"]
    assert before.items() <= links(site).items()
    assert constraints.items() < read_tree(site / "constraints").items()
    native("index", *first, "-w", site, "--base-url", "https://example.org/v3", "--force")
    assert sorted(url[20:22] for url in links(site).values()) == ["v2", "v2", "v3", "v3"]


def test_a_later_extension_joins_its_torch(native, tmp_path):
    for pins in RELEASES[2:]:
        native("index", *release(tmp_path, *pins), "-w", "site")
    for pin in ("xformers==0.1", "xformers==0.1.post1"):
        native("index", wheel(tmp_path, pin, RELEASES[3][0]), "-w", "site")
    assert pins_on(tmp_path / "site") == [
        RELEASES[2],
        [*RELEASES[3], "xformers==0.1.post1"],
        [*RELEASES[3], "xformers==0.1"],
    ]


def test_a_lost_file_comes_back(native, tmp_path):
    native("index", *release(tmp_path, *RELEASES[3]), "-w", "site")
    before = read_tree(tmp_path / "site")
    shutil.rmtree(tmp_path / "site/simple/torch")
    native("index", "wheelhouse/*.whl", "-w", "site")
    assert read_tree(tmp_path / "site") == before


def test_runs_at_once_lose_nothing(native, tmp_path):
    wheels = [wheel(tmp_path, f"pkg=={i}+a") for i in range(8)]
    for process in [native.start("index", one, "-w", "site") for one in wheels]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert pins_on(tmp_path / "site") == [[f"pkg=={i}+a"] for i in reversed(range(8))]


def test_another_spelling_is_the_same_wheel(tool, tmp_path):
    tool("index", wheel(tmp_path / "first", "My_Pkg==1.0+k"), "-w", "site")
    before = read_tree(tmp_path / "site")
    other = wheel(tmp_path, "my.pkg==1.0+K")
    assert "another My_Pkg" in tool("index", other, "-w", "site", status=1).err
    assert read_tree(tmp_path / "site") == before
    tool("index", other, "-w", "site", "--force")
    (listed,) = tmp_path.glob("site/simple/my-pkg/*.whl")
    assert (listed.read_bytes(), list(links(tmp_path / "site"))) == (
        other.read_bytes(),
        [listed.name],
    )


@pytest.mark.parametrize("page", ["index.html", "simple/b/index.html", "constraints/b-1-a.txt"])
def test_a_page_that_we_did_not_write_stays(native, tmp_path, page):
    native("index", wheel(tmp_path, "a==1+a"), "-w", "site")
    for ours in tmp_path.glob("site/**/*.html"):  # As git may check them out.
        ours.write_bytes(ours.read_bytes().replace(b"\n", b"\r\n"))
    path = tmp_path / "site" / page
    path.parent.mkdir(exist_ok=True)
    path.write_text(path.read_text().replace("<h1>", "<h1>My ") if path.exists() else "mine")
    before = read_tree(tmp_path / "site")
    errors = native("index", wheel(tmp_path, "b==1+a"), "-w", "site", "--force", status=1).err
    assert page in errors
    assert read_tree(tmp_path / "site") == before
    path.unlink()
    native("index", "wheelhouse/b*", "-w", "site")


def test_what_cannot_be_installed_is_not_listed(native, tmp_path):
    bulk = [Dll(f"{name}.dll", sections={".bulk": mixed_bytes(60_000, name)}) for name in "ab"]
    whole = package_wheel(tmp_path, Dll("m.pyd", ["a.dll", "b.dll"]))
    native(
        whole, "--add-path", place(tmp_path / "libs", *bulk), "--max-size", "50kB", "-w", "split"
    )
    alone = shutil.copy(tmp_path / "split" / whole.name, tmp_path)
    done = native("index", "--json", alone, "-w", "site", status=1)
    assert done.problems == ["missing-wheel"]
    vision = wheel(tmp_path, "vision==1+a", "torch==2+a", tag="cp312-none-any")
    for torch in ([], [wheel(tmp_path, "torch==2+a", tag="cp311-none-any")]):
        done = native("index", "--json", vision, *torch, "-w", "site", status=1)
        assert done.problems == ["unmet-requirement"]
    assert not (tmp_path / "site").exists()

    native("index", "split/pkg_dlls*", "-w", "site")
    native("index", alone, "-w", "site")
    assert pins_on(tmp_path / "site") == [["pkg==1.0"]]
    assert "did not fit into the main wheel" in (tmp_path / "site/index.html").read_text()


def test_a_first_format_that_mixed_releases_is_sorted_out(native, tmp_path):
    for pins in RELEASES[2:]:
        native("index", *release(tmp_path, *pins), "-w", "site")
    file = tmp_path / "site/simple/wheelrepair.json"
    wheels = json.loads(file.read_text())["wheels"]
    for listed in wheels:
        del listed["requirements"]
    file.write_text(
        json.dumps({"format": 1, "wheels": wheels, "releases": [[*links(file.parents[1])]]})
    )
    native("index", wheel(tmp_path, "other==1+a"), "-w", "site")
    assert pins_on(tmp_path / "site") == [["other==1+a"], *RELEASES[2:]]


CP310, CP312 = "cp310-none-any", "cp312-none-any"
A, B = "torch==2.7.1+a", "torch==2.8.0+a"


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([[("a==1", "numpy<2"), ("b==1", "numpy>=2")]], [["a==1"], ["b==1"]]),
        (
            [[("torch==2+y",)], [("tv==1+x", "torch==2")], [("torch==2+x",)]],
            [["torch==2+x", "tv==1+x"], ["torch==2+y"]],
        ),
        (
            [[("ct2==4+x",), ("torch==2+x",), ("torch==2+y",)]],
            [["ct2==4+x", "torch==2+x"], ["torch==2+y"]],
        ),
        ([[(A, CP310), (B, CP312), ("xf==1", "torch", CP310)]], [[B], [A, "xf==1"]]),
        (
            [[(A, CP310), (B, CP312), ("xf==1", A, CP310), ("xf==1", B, CP312)]],
            [[B, "xf==1"], [A, "xf==1"]],
        ),
        ([[(A,), (B,), ("tv==1", A)], [("tv==1", B)]], [[B, "tv==1"], [A]]),
        ([[(A,), (B,), ("tv==1", f"{A}; python_version >= '3.9'")]], [[B], [A, "tv==1"]]),
        (
            [[("p==1+a.2",), ("p==1+a.10",), ("p==1+a.9",)]],
            [["p==1+a.10"], ["p==1+a.9"], ["p==1+a.2"]],
        ),
    ],
    ids=[
        "ranges",
        "late variant",
        "labels",
        "Pythons",
        "pins by Python",
        "new pin",
        "marker",
        "order",
    ],
)
def test_what_makes_a_release(native, tmp_path, runs, expected):
    for run in runs:
        wheels = []
        for words in run:
            tag = words[-1] if words[-1] in (CP310, CP312) else ANY
            wheels.append(wheel(tmp_path, *(word for word in words if word != tag), tag=tag))
        native("index", *wheels, "-w", "site", "--force")
    assert pins_on(tmp_path / "site") == expected


def test_a_wheel_that_contradicts_the_index_is_refused(native, tmp_path):
    native("index", wheel(tmp_path, B), wheel(tmp_path, "tv==1+a", B), "-w", "site")
    extension = wheel(tmp_path, "ext==1+a", "tv", "torch<2.8")
    done = native("index", "--json", extension, "-w", "site", status=1)
    assert done.finding("unmet-requirement")["package"] == extension.name
