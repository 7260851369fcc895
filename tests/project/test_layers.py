"""The source keeps to the layers that docs/architecture.md draws."""

import re

from fixtures.cache import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
LAYERS = re.findall(r"^\| `src/(\w+)` \|", PAGE, re.MULTILINE)
SOURCES = {path: path.read_text() for path in (ROOT / "src").glob("*/*")}


def folders_that_use(pattern):
    code = {path: re.sub(r"//.*", "", text) for path, text in SOURCES.items()}
    return {path.parent.name for path, text in code.items() if re.search(pattern, text)}


def test_a_folder_includes_only_from_those_above_it():
    assert sorted(LAYERS) == sorted({path.parent.name for path in SOURCES})
    for path, text in SOURCES.items():
        allowed = {"wheelrepair", *LAYERS[: LAYERS.index(path.parent.name) + 1]}
        assert set(re.findall(r'#include "(\w+)/', text)) <= allowed, path


def test_the_judge_knows_no_search_and_no_plan():
    """With the test above, neither does anything that it includes."""
    assert LAYERS.index("check") < min(map(LAYERS.index, ("locate", "resolve", "plan", "api")))


def test_options_stop_at_the_api():
    assert folders_that_use(r"\bOptions\b") == {"api", "cli"}


def test_only_apply_and_run_write_and_only_run_starts_a_process():
    assert folders_that_use(r"\b(move_file|make_folders|write_at)\(") <= {
        "base",
        "zip",
        "apply",
        "run",
    }
    assert folders_that_use(r"CreateProcess|posix_spawn|run_program") == {"base", "run"}


def test_deciding_names_no_vendor():
    """In a name or a string alike. A hint's example and a data file's name decide nothing."""
    deciding = set(LAYERS[LAYERS.index("python") : LAYERS.index("apply") + 1])
    deciding -= {"gpu", "check", "prebuild"}
    vendor = r"(?i)[^\s\"`]*(?:cuda|cudnn|cublas|mkl|nvidia|intel|oneapi|rocm|torch)[^\s\"`]*"
    named = {
        (path.name, word)
        for path, text in SOURCES.items()
        for word in re.findall(vendor, re.sub(r"//.*|codes::\w+", "", text))
        if path.parent.name in deciding
    }
    assert named == {
        ("load.cpp", "cuda"),
        ("load.cpp", "nvidia_projects"),
        ("installed_project.cpp", "(site-packages/torch)"),
        ("metadata.cpp", "torch-2.7.1-cp311-cp311-win_amd64.whl"),
    }
