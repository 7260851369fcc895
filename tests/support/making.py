"""Short ways to make a test's input."""

import random
import subprocess
import tempfile
from pathlib import Path

from fixtures.cache import CONDA_PREFIX, cached, write_files
from fixtures.dlls import Dll
from fixtures.wheels import make_wheel

# For tests that copy the real MKL, and are not about how it is packed.
UNPACKED = ("--compression-level", "0")
SIGNER = "wheelrepair test signer"
ANY_PYTHON = "py3-none-win_amd64"
OPENS = """import ctypes, os
def value(**options):
    path = os.path.join(os.path.dirname(__file__), 'lib', 'engine.dll')
    return ctypes.CDLL(path, **options).value_engine()
"""


def inside(folder, *dlls):
    return {f"{folder}/{dll.name}": dll.build() for dll in dlls}


def module_for(python_dll):
    """A module m that links this DLL in place of python3.dll. It cannot be imported."""
    return Dll("m.dll", exports=["PyInit_m=value_m"], symbols={python_dll: ["Py_Exit"]}).build()


def place(folder, *dlls):
    """A folder of DLLs. A plain name stands for a DLL that needs nothing."""
    dlls = [Dll(dll) if isinstance(dll, str) else dll for dll in dlls]
    return write_files(folder, {dll.name: dll.build() for dll in dlls})


def package_wheel(folder, *dlls, extra=None, name="pkg", **options):
    files = {f"{name}/__init__.py": b'"""A package."""\n'} | inside(name, *dlls) | (extra or {})
    return make_wheel(folder / "dist", files, name, **options)


def simple_case(folder):
    """A wheel whose pkg.m.value() is 111, and the folder of the two DLLs that it lacks."""
    libs = place(folder / "libs", Dll("a.dll", ["b.dll"], value=10), Dll("b.dll", value=100))
    return package_wheel(folder, Dll("m.pyd", ["a.dll"])), libs


def torch_wheel(folder, *dlls, cuda=None, extra=None):
    """A wheel with torch's layout and only these DLLs."""
    version = f"__version__ = '2.7.1'\ncuda = {cuda!r}\n".encode()
    files = {"torch/__init__.py": b"", "torch/version.py": version} | inside("torch/lib", *dlls)
    return make_wheel(folder / "dist", files | (extra or {}), "torch", "2.7.1")


def ctypes_wheel(folder, *dlls, extra=None, tag=ANY_PYTHON, **options):
    files = {"pkg/__init__.py": OPENS.encode()} | inside("pkg/lib", *dlls) | (extra or {})
    return make_wheel(folder / "dist", files, tag=tag, **options)


def mixed_bytes(size, seed=1):
    """They deflate to about half."""
    return random.Random(seed).randbytes(size).translate(bytes(range(16)) * 16)


def conda_binaries():
    paths = [*CONDA_PREFIX.rglob("*.dll"), *CONDA_PREFIX.rglob("*.pyd")]
    assert len(paths) > 100
    return sorted(paths)


def signed(image):
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "36500"]
    request += ["-subj", f"/CN={SIGNER}", "-keyout", "key.pem", "-out", "certificate.pem"]
    keys = cached(
        "signer", lambda f: subprocess.run(request, cwd=f, check=True, capture_output=True)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = write_files(Path(name), {"in.dll": image})
        command = ["osslsigncode", "sign", "-certs", "certificate.pem", "-key", "key.pem"]
        command += ["-in", folder / "in.dll", "-out", folder / "out.dll"]
        subprocess.run(command, cwd=keys, check=True, capture_output=True)
        return (folder / "out.dll").read_bytes()
