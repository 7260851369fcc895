"""conda-forge's builds, which lack the DLLs in the environment's Library/bin."""

import pytest

from fixtures.cache import CONDA_PREFIX
from fixtures.conda_wheel import NUMPY_CHECK, NUMPY_RESULT, PILLOW_CHECK, PILLOW_RESULT, conda_wheel
from support.python import assert_cannot_load, computes

pytestmark = pytest.mark.wine


@pytest.mark.parametrize(
    ("package", "code"), [("numpy", NUMPY_CHECK), ("pillow", PILLOW_CHECK)], ids=["numpy", "pillow"]
)
def test_unrepaired_it_fails(package, code):
    assert_cannot_load(code, conda_wheel(package))


@pytest.mark.heavy
def test_numpy_computes_with_mkl(tool):
    environment = {"CONDA_PREFIX": CONDA_PREFIX}
    repaired = tool.repair(conda_wheel("numpy"), env=environment)
    assert repaired.problems == []
    assert repaired.added["mkl_rt.2.dll"] == "numpy.libs/mkl_rt.2.dll"
    assert repaired.added["libcblas.dll"] != "numpy.libs/libcblas.dll"
    assert not any("blacs" in name or "scalapack" in name for name in repaired.added)
    assert computes(NUMPY_CHECK, repaired.wheel).splitlines() == NUMPY_RESULT
    assert tool.check(repaired.wheel, "--strict").problems == []
    assert not tool(repaired.wheel, "--json", "-w", "again", env=environment).json["changed"]


@pytest.mark.pipeline
def test_pillow_encodes_and_decodes(tool):
    repaired = tool.repair(conda_wheel("pillow"), env={"CONDA_PREFIX": CONDA_PREFIX})
    assert computes(PILLOW_CHECK, repaired.wheel).splitlines() == PILLOW_RESULT
    assert tool.check(repaired.wheel, "--strict").problems == []
