"""What kind of file a binary is, and the build machine's paths in it."""

import json

import pytest

from fixtures import odd_binaries as odd
from fixtures.cache import CONDA_PREFIX, write_files
from fixtures.dlls import Dll, optional_header


@pytest.fixture
def facts(inspect, tmp_path):
    def facts(data, *folders):
        path = write_files(tmp_path, {"file": data}) / "file"
        return inspect("facts", path, *folders).out.splitlines()

    return facts


def test_what_looks_like_a_pe_file(facts):
    image = Dll("a.dll").build()
    assert facts(image) == ["library"]
    assert facts((CONDA_PREFIX / "python.exe").read_bytes()) == ["program"]
    cut = image[: optional_header(image) - 21]
    for data in (
        b"",
        b"MZ",
        b"MZ" + b"\xff" * 99,
        cut,
        b"ZM" + image[2:],
        image.replace(b"PE\0", b"NE\0"),
    ):
        assert facts(data) == []


def test_packed_files(facts):
    assert "packed" in facts(odd.packed_dll("a.dll", "b.dll"))
    assert "packed" in facts(odd.with_room_for_code("a.dll", ".renamed"))
    assert "packed" not in facts(odd.with_room_for_code("a.dll", ".textbss"))


@pytest.mark.parametrize("prefix", ["", "L"], ids=["narrow", "wide"])
def test_paths_in_build_folders(facts, prefix):
    kept = [r"C:\Build\share\a b.cfg", "c:/build", r"C:\\build\\x.h5", "D:/größe/€"]
    others = ["C:/builder/a", "E:/build/a", "C:/build/a.cpp", r"C:\build\b.H(12): failed"]
    texts = [*kept, *others, "-IC:/build/include -IC:/other", f"{kept[0]};"]
    literals = ", ".join(prefix + json.dumps(text, ensure_ascii=False) for text in texts)
    flags = ["/debug", r"/pdbaltpath:C:\build\a.pdb"]
    image = Dll("a.dll", code=f"void* texts[] = {{{literals}}};", link_flags=flags).build()
    assert facts(image) == ["library"]
    found = facts(image, "C:\\BUILD\\", r"d:\größe")[1:]
    assert sorted(found) == sorted([*kept, "C:/build/include"])


def test_only_the_first_few_paths_are_kept(facts):
    text = b"".join(b"C:/build/%d\0" % i for i in range(100))
    image = Dll("a.dll", sections={".paths": text}).build()
    assert facts(image, "C:/build")[1:] == [f"C:/build/{i}" for i in range(8)]
