"""One set of tests for two programs.

`tool` is the Linux program and then wheelrepair.exe under Wine; `native` and `exe` are one of them.
With --program=PATH, only that program is tested, and the tests that need `exe` are deselected.
Any other test that runs a Windows program needs the marker `wine`.
"""

from pathlib import Path

import pytest

from fixtures.cache import ROOT

pytest.register_assert_rewrite("support")

from support.combinations import BATCH  # noqa: E402
from support.program import CODES, Program, reported_codes  # noqa: E402

CODES_OF_SLOW_TESTS = {"too-large"}
# What `./dev test` provides for a test with one of these fixtures or markers.
NEEDS = {"native", "inspect", "exe", "dist", "unit", "wine", "slow"}
NOT_QUICK = {"exe", "wine", "heavy", "slow", "packaging", "fuzzers"}
codes_of_the_run = set()


def pytest_addoption(parser):
    parser.addoption("--program", type=Path, help="test only this Linux build of wheelrepair")
    parser.addoption("--exe", type=Path, help="test this build of wheelrepair.exe")
    parser.addoption("--seeds", type=int, default=300, help="how many combinations to try")
    parser.addoption("--codes", type=Path, help="a file of the codes reported, shared by runs")
    parser.addoption("--every-code", action="store_true", help="fail if a code is never reported")
    parser.addoption("--needs", type=Path, help="write what the selected tests need to this file")


def pytest_generate_tests(metafunc):
    if "tool" in metafunc.fixturenames:
        kinds = ["native"] if metafunc.config.option.program else ["native", "exe"]
        metafunc.parametrize("tool", kinds, indirect=True)
    for name, share in {"seed_batch": BATCH, "sample_seed": 10, "package_batch": 100}.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, range(max(1, metafunc.config.option.seeds // share)))


def traits_of(item):
    """Its fixtures and markers, and the program that `tool` stands for."""
    traits = {*getattr(item, "fixturenames", ()), *(mark.name for mark in item.iter_markers())}
    return traits | {item.callspec.params["tool"]} if "tool" in traits else traits


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        traits = traits_of(item)
        if not traits & NOT_QUICK:
            item.add_marker("quick")
        if "exe" in traits:
            item.add_marker("exe")
    if config.option.program:
        config.hook.pytest_deselected(items=[i for i in items if "exe" in traits_of(i)])
        items[:] = [item for item in items if "exe" not in traits_of(item)]


def pytest_collection_finish(session):
    options = session.config.option
    if options.needs:
        needs = NEEDS & {trait for item in session.items for trait in traits_of(item)}
        if options.program:
            needs -= {"native", "inspect", "unit"}
        if options.exe and "exe" in needs:
            needs = needs - {"exe"} | {"wine"}
        options.needs.write_text(" ".join(sorted(needs)))


def pytest_runtest_logreport(report):
    codes_of_the_run.update(dict(report.user_properties).get("codes", ()))


def pytest_sessionfinish(session):
    options = session.config.option
    if hasattr(session.config, "workerinput") or options.collectonly:
        return
    if options.codes:
        codes_of_the_run.update(options.codes.read_text().split())
        options.codes.write_text(" ".join(codes_of_the_run))
    unseen = sorted(CODES.keys() - codes_of_the_run - CODES_OF_SLOW_TESTS)
    if options.every_code and unseen:
        print(f"\nNo test made the program report: {', '.join(unseen)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _codes_are_recorded(record_property):
    reported_codes.clear()
    yield
    record_property("codes", sorted(reported_codes))


@pytest.fixture(autouse=True)
def _wine_needs_its_marker(request, monkeypatch):
    if not traits_of(request.node) & {"exe", "wine"}:
        refuse = "this test runs Wine, so it needs @pytest.mark.wine"
        monkeypatch.setattr("fixtures.wine.wine_environment", lambda: pytest.fail(refuse))


@pytest.fixture
def native(request, tmp_path):
    path = request.config.option.program or ROOT / "build/release/wheelrepair"
    return Program(path.resolve(), tmp_path)


@pytest.fixture
def exe(request, tmp_path):
    path = request.config.option.exe or ROOT / "build/windows/wheelrepair.exe"
    return Program(path.resolve(), tmp_path)


@pytest.fixture
def tool(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def inspect(native):
    return Program(native.path.parent / "tests/inspect", native.folder)


@pytest.fixture
def dist():
    """What `./dev package` wrote."""
    return ROOT / "dist"
