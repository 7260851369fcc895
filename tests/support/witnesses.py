"""Shows by other means than wheelrepair's that a finding about a published wheel is true."""

import csv
import io
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fixtures.cache import CONDA_BIN
from fixtures.clean_python import clean_python
from fixtures.published import unpacked
from fixtures.wheels import record_hash
from fixtures.wine import run_in_wine
from packaging import tags
from support.judges import needs_of
from support.python import WINDOWS

OLD_RUNTIME = "PyQt5-Qt5==5.15.2"  # It holds msvcp140.dll 14.26.
PYQT = ["PyQt5==5.15.11", OLD_RUNTIME, "PyQt5-sip==12.17.0"]
AFTER_PYQT = "import PyQt5.QtCore\n"
NEW_CODE = "onnxruntime==1.21.0"  # Linked by Visual C++ 14.40.
DLL_NOT_FOUND = 0xC0000135
LOADS = """
import ctypes, os, sys
for folder, _, files in os.walk(PREFIX):
    if any(file.lower().endswith(".dll") for file in files):
        os.add_dll_directory(folder)
kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
for name in {!r}:
    is_path = "/" in name
    loaded = kernel32.LoadLibraryExW(os.path.normpath(name), None, 0x1100 if is_path else 0x1000)
    print(0 if loaded else ctypes.get_last_error())
"""


@dataclass
class Installation:
    """A wheel, installed below `prefix` with what it needs."""

    wheel: Path
    prefix: Path

    @cached_property
    def archive(self):
        return zipfile.ZipFile(self.wheel)

    def member(self, name):
        return next(
            m for m in self.archive.namelist() if f"/{m}".lower().endswith(f"/{name.lower()}")
        )

    def path(self, name):
        path = self.member(name).split(".data/", 1)[-1]
        path = path.split("/", 1)[1] if ".data/" in self.member(name) else path
        return next(
            p for p in (self.prefix / "Lib/site-packages" / path, self.prefix / path) if p.exists()
        )

    def run(self, code):
        start = f"PREFIX = {'Z:' + str(self.prefix)!r}; SITE = PREFIX + '/Lib/site-packages'\n"
        start += "import site; site.addsitedir(SITE.replace('/', chr(92)))\n"
        environment = WINDOWS | {
            "KMP_AFFINITY": "disabled",
            "USERPROFILE": self.prefix,
            "PYGAME_HIDE_SUPPORT_PROMPT": "1",
        }
        return run_in_wine([clean_python(), "-B", "-c", start + code], environment, self.prefix)

    def load_errors(self, *names):
        """With every folder of the installation registered."""
        done = self.run(LOADS.format([n if isinstance(n, str) else f"Z:{n}" for n in names]))
        return [int(line) for line in done.stdout.split()]


def names_it(image, dll):
    return (
        dll.lower() in map(str.lower, needs_of(image))
        or dll.split("*")[0].lower().encode() in image.lower()
    )


def is_lacking(installation, findings):
    """A binary of the wheel links or names each DLL, and Windows finds it nowhere."""
    # cuDNN 9 opens some from its parts, as test_real_cuda.py shows.
    for finding in (f for f in findings if f["chain"][-2] != "cudnn64_9.dll"):
        assert names_it(
            installation.archive.read(installation.member(finding["chain"][-2])), finding["subject"]
        )
    # Python 3.11 has these, and an older one that the wheel allows has not.
    with_python = ("vcruntime140.dll", "vcruntime140_1.dll")
    names = [f["subject"] for f in findings if f["subject"].lower() not in with_python]
    if len(names) < len(findings):
        metadata = installation.archive.read(installation.member("METADATA")).decode()
        assert "Requires-Python" not in metadata
    assert installation.load_errors(*names) == [126] * len(names)


def cannot_load(installation, findings):
    paths = [installation.path(finding["subject"]) for finding in findings]
    assert installation.load_errors(*paths) == [126] * len(paths)


def is_out_of_reach(installation, findings):
    """Its importer loads only once the DLL's folder is registered."""
    importer = installation.path(findings[0]["chain"][-2])
    assert (
        "Could not find" in installation.run(f"import ctypes; ctypes.CDLL('Z:{importer}')").stderr
    )
    assert installation.load_errors(importer) == [0]


def cannot_start(installation, findings):
    program = installation.path(findings[0]["subject"])
    assert run_in_wine([program], WINDOWS, installation.prefix).returncode == DLL_NOT_FOUND % 256


def has_false_record(installation, _):
    record = installation.member("RECORD")
    rows = csv.reader(io.StringIO(installation.archive.read(record).decode()))
    stated = {row[0]: row[1] for row in rows if row and row[0] != record}
    files = [name for name in installation.archive.namelist() if name != record and name[-1] != "/"]
    assert stated != {name: record_hash(installation.archive.read(name)) for name in files}


def has_other_tags(installation, _):
    tag = installation.wheel.stem.split("-", 2)[2]
    assert f"Tag: {tag}" not in installation.archive.read(installation.member("WHEEL")).decode()


def is_no_module(installation, findings):
    folders = [f"Z:{installation.path(finding['subject']).parent}" for finding in findings]
    code = "from importlib.machinery import PathFinder\n"
    code += f"print({{PathFinder.find_spec('_C', [f]) for f in {folders!r}}})"
    assert installation.run(code).stdout.strip() == "{None}"


def aborts_with_two_runtimes(installation, _):
    dlls = [f"Z:{path}" for path in installation.prefix.rglob("libomp*.dll")]
    code = f"import ctypes\nfor dll in {dlls!r}: ctypes.CDLL(dll).omp_get_max_threads()"
    assert "Error #15" in installation.run(code).stderr


def is_visual_studios_own(installation, findings):
    """A licence cannot be run. Microsoft ships this one only in a folder named debug_nonredist."""
    image = installation.archive.read(findings[0]["subject"])
    assert "libomp140".encode("utf-16-le") in image


def breaks_new_code(installation, findings):
    (module,) = unpacked(NEW_CODE).rglob("onnxruntime_pybind11_state.pyd")
    for runtime, works in (
        (CONDA_BIN / "msvcp140.dll", True),
        (installation.path(findings[0]["subject"]), False),
    ):
        done = installation.run(
            LOADS.format([f"Z:{runtime}", f"Z:{module}"]).replace("(PREFIX)", f"('Z:{CONDA_BIN}')")
        )
        assert (done.stdout.split() == ["0", "0"]) == works


def is_too_long(installation, findings):
    """Wine has no limit, so this is Microsoft's arithmetic."""
    site = r"C:\Users\alice\AppData\Local\Packages\PythonSoftwareFoundation.Python.3.12_"
    site += r"qbz5n2kfra8p0\LocalCache\local-packages\Python312\site-packages"
    assert len(f"{site}/{installation.member(findings[0]['subject'])}") >= 260


def is_taken_by_too_many(installation, findings):
    """pip gives it to free-threaded Python 3.13, and it links the other build's DLL."""
    taken = set(tags.cpython_tags((3, 13), ["cp313t"], ["win_amd64"]))
    assert taken & tags.parse_tag(installation.wheel.stem.split("-", 2)[2])
    assert "python313.dll" in needs_of(installation.archive.read(findings[0]["chain"][0]))


WITNESSES = {
    "bad-metadata": has_other_tags,
    "broad-tags": is_taken_by_too_many,
    "false-record": has_false_record,
    "long-path": is_too_long,
    "mentioned-dll": is_lacking,
    "missing-companion": is_lacking,
    "missing-dll": is_lacking,
    "multiple-openmp": aborts_with_two_runtimes,
    "not-redistributable": is_visual_studios_own,
    "program-cannot-start": cannot_start,
    "runtime-breaks-others": breaks_new_code,
    "unanalysed-dll": cannot_load,
    "unimportable-module": is_no_module,
    "unreachable-dll": is_out_of_reach,
}
