"""`doctor` on environments of published wheels. Python under Wine bears out each line."""

import pytest

from fixtures.published import make_environment
from fixtures.real_environment import make_real_environment
from fixtures.real_torch import TORCH, TORCHVISION
from fixtures.wine import run_in_wine
from support.python import WINDOWS, output_of
from support.witnesses import PYQT

pytestmark = [pytest.mark.heavy, pytest.mark.wine]

IMPORTS = """
import torch, torchvision, numpy, PIL.Image, scipy.linalg, sklearn, pandas, kiwisolver, h5py
import shapely, pyproj, pyarrow, lxml.etree, cryptography.hazmat.bindings._rust, _cffi_backend
import yaml._yaml, greenlet, zmq, psycopg2, llvmlite.binding, rtree, soundfile, win32api
print(torch.ones(2).sum().item())
"""
OPENS = "import ctypes, glob, torch; ctypes.CDLL(glob.glob(torch.__path__[0] + '/../{}/_C.pyd')[0])"
BOTH_OPENMPS = """
import ctypes, torch
torch.ones(300, 300) @ torch.ones(300, 300)
ctypes.CDLL(torch.__path__[0] + "/../ctranslate2/libiomp5md.dll").omp_get_max_threads()
"""


def run(prefix, code):
    environment = WINDOWS | {"KMP_AFFINITY": "disabled", "USERPROFILE": prefix}
    return run_in_wine([prefix / "python.exe", "-B", "-c", code], environment)


def rows(text):
    return {
        line.split()[0]: line.partition("   ")[2].strip()
        for line in text.splitlines()
        if "   " in line
    }


def test_a_sound_environment(exe, tmp_path):
    prefix = make_real_environment(tmp_path / "env")
    lines = exe("doctor", prefix, "--strict").out.splitlines()
    assert lines[0] == "no problem found: the DLLs are there, and they load"
    assert lines[-2:] == ["torch 2.7.1   ok", "and 22 more with binaries, all ok"]
    assert output_of(run(prefix, IMPORTS)) == "2.0"


def test_an_environment_that_is_spoilt_in_five_ways(native, tmp_path):
    prefix = make_real_environment(tmp_path / "env")
    spoilers = ["xformers==0.0.31.post1", "ctranslate2==4.6.0", "jiter==0.7.1@3.13"]
    site = make_environment(prefix, spoilers)
    (geos,) = site.glob("shapely.libs/geos-*.dll")
    geos.unlink()
    (hdf5,) = site.glob("h5py/hdf5.dll")
    start = hdf5.read_bytes()[:5000]
    hdf5.unlink()  # It is a link into the cache.
    hdf5.write_bytes(start)

    found = rows(native("doctor", prefix, status=1).out)
    assert found.pop("torch") == "ok"
    for name, words, code in [
        ("shapely", f"needs {geos.name}, which is not installed", "import shapely"),
        ("h5py", "hdf5.dll", "import h5py"),
        ("jiter", "is built for Python 3.13, and this is 3.11", "import jiter"),
        ("xformers", "torch 2.7.1 is for the processor alone", OPENS.format("xformers")),
        ("ctranslate2", "its libiomp5md.dll conflicts with torch's", BOTH_OPENMPS),
    ]:
        assert words in found.pop(name)
        assert run(prefix, code).returncode != 0, name
    assert found == {}


def test_an_extension_beside_another_torch(native, tmp_path):
    others = ["typing-extensions==4.15.0", "numpy==1.26.4", "pillow==11.2.1", TORCHVISION]
    for torch, status in ((TORCH, 0), ("torch==2.16.0", 1)):
        prefix = make_real_environment(tmp_path / torch, [torch, *others])
        found = rows(native("doctor", prefix, status=status).out)
        assert (found["torch"], "torchvision" in found) == ("ok", bool(status))
        assert (run(prefix, OPENS.format("torchvision")).returncode != 0) == bool(status)


def test_an_old_runtime_breaks_torch_unless_python_has_its_own(native, tmp_path):
    pins = ["torch==2.9.0", "typing-extensions==4.15.0", *PYQT]
    prefix = make_real_environment(tmp_path / "env", pins)
    code = "import PyQt5.QtCore, torch"
    assert rows(native("doctor", prefix).out) == {"torch": "ok"}
    assert run(prefix, code).returncode == 0
    for dll in prefix.glob("msvcp140*.dll"):
        dll.unlink()
    assert rows(native("doctor", prefix).out)["pyqt5"].startswith(
        "its msvcp140.dll can break torch"
    )
    assert run(prefix, code).returncode != 0
