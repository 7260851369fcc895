"""`index`: pip and uv install from it."""

import hashlib
import re
from html.parser import HTMLParser

import pytest

from fixtures.cache import write_files
from fixtures.dlls import Dll
from fixtures.source_build import make_source_build
from support.judges import read_tree
from support.making import package_wheel, simple_case
from support.python import output_of, run_installed, uv_install
from support.serving import commands_on, run_installer, served


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [dict(attrs)] * (tag == "a")

    def handle_data(self, data):
        self.text += data


def with_metadata(folder, lines, version="1.0+a"):
    text = f"Metadata-Version: 2.1\nName: My.Pkg\nVersion: {version}\n{lines}\n".encode()
    extra = {f"my_pkg-{version}.dist-info/METADATA": text}
    return package_wheel(folder, Dll("m.pyd"), name="my_pkg", version=version, extra=extra), text


def test_a_link_has_the_hash_the_python_and_the_metadata(tool, tmp_path):
    wheel, metadata = with_metadata(tmp_path, "Requires-Python: >=3.9,<4")
    tool("index", wheel, "-w", "site")
    assert Page(tmp_path / "site/simple/index.html").links == [{"href": "my-pkg/"}]
    folder = tmp_path / "site/simple/my-pkg"
    described = f"sha256={hashlib.sha256(metadata).hexdigest()}"
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    assert Page(folder / "index.html").links == [
        {
            "href": f"../../simple/my-pkg/{wheel.name.replace('+', '%2B')}#sha256={digest}",
            "data-requires-python": ">=3.9,<4",
            "data-core-metadata": described,
        }
    ]
    assert (folder / wheel.name).read_bytes() == wheel.read_bytes()
    assert (folder / f"{wheel.name}.metadata").read_bytes() == metadata


def test_a_later_run_loses_nothing(native, tmp_path):
    first, _ = with_metadata(tmp_path, "License: first")
    native("index", first, "-w", "site", "--base-url", "https://example.org/v1")
    before = read_tree(tmp_path / "site")
    native("index", first, "-w", "site", "--base-url", "https://example.org/v1/")
    assert read_tree(tmp_path / "site") == before
    assert first.with_name(f"{first.name}.metadata").exists()
    first.unlink()

    native("index", with_metadata(tmp_path, "License: second", "2.0+a")[0], "-w", "site")
    links = Page(tmp_path / "site/simple/my-pkg/index.html").links
    assert [link["href"][:23] for link in links] == [
        "https://example.org/v1/",
        "../../simple/my-pkg/my_",
    ]
    assert re.search(
        r"(?s)==2\.0\+a.*second.*==1\.0\+a.*first", Page(tmp_path / "site/index.html").text
    )


def test_what_would_be_lost_or_broken_is_refused(native, tmp_path):
    native("index", with_metadata(tmp_path, "")[0], "-w", "site")
    before = read_tree(tmp_path / "site")
    other, _ = with_metadata(tmp_path, "Summary: another")
    assert "--local-version" in native("index", other, "-w", "site", status=1).err
    assert "a.dll" in native("index", simple_case(tmp_path)[0], "-w", "site", status=1).err
    third, _ = with_metadata(tmp_path / "third", "Summary: a third")
    assert "two different" in native("index", other, third, "-w", "site", "--force", status=1).err
    assert read_tree(tmp_path / "site") == before
    native("index", other, "-w", "site", "--force")

    write_files(tmp_path, {"theirs/index.html": b"x", "site/simple/wheelrepair.json": b"[1"})
    assert "would be replaced" in native("index", other, "-w", "theirs", status=1).err
    assert "damaged" in native("index", other, "-w", "site", status=1).err
    native("index", other, status=2)
    native("index", other, "-w", "new", "--base-url", "javascript:x", status=2)


def test_names_stay_text(native, tmp_path):
    odd = '</code><img src=x> "&amp;'
    native("index", with_metadata(tmp_path, f"License: {odd}")[0], "-w", "site")
    page = Page(tmp_path / "site/index.html")
    assert "img" not in page.tags
    assert odd in page.text


def test_a_wheel_without_a_label_gets_a_note(native, tmp_path):
    done = native("index", "--json", package_wheel(tmp_path, Dll("m.pyd")), "-w", "site")
    assert done.finding("no-local-version")["severity"] == "note"


@pytest.mark.wine
@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("uploaded", [False, True])
def test_the_pages_command_replaces_pypis_torch(native, tmp_path, installer, uploaded):
    build = make_source_build(tmp_path)
    native(*build.wheels, "--local-version", "kepler", "--max-size", "2MB", env=build.environment)
    theirs = package_wheel(tmp_path / "pypi", name="torch", version=build.torch.name.split("-")[1])
    native("index", theirs, "-w", "pypi/site")
    site = tmp_path / "env"
    assert uv_install(site, theirs).returncode == 0

    with served(tmp_path) as (url, asked):
        options = ["--base-url", f"{url}/wheelhouse"] * uploaded
        native("index", "wheelhouse/torch-*", "wheelhouse/torchvision-*", "-w", "site", *options)
        commands = commands_on(tmp_path / "site/index.html", f"{url}/site")
        words = next(command for command in commands if command[0] == installer)
        run_installer(words, f"{url}/pypi/site/simple/", "--upgrade", target=site)
    assert len([path for path in asked if path.endswith(".whl.metadata")]) >= 4
    assert output_of(run_installed(build.script, site)) == build.result
