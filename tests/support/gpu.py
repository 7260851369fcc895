"""DLLs with GPU code, and NVIDIA's tools."""

import subprocess

from fixtures.cache import CACHE
from fixtures.dlls import Dll, fatbin
from fixtures.source_build import CUDNN_8, CUDNN_9
from support.making import place


def nvidia(folder, program, *arguments):
    command = [CACHE / "cuda/bin" / program, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def containers(*groups):
    """A section's bytes, from pairs of a count and the targets of each."""
    return b"".join(count * fatbin(*targets.split())[".nv_fatb"] for count, targets in groups)


def with_containers(name, *groups, **more):
    return Dll(name, sections={".nv_fatb": containers(*groups)}, **more)


def cudnn_8(folder, targets, value):
    """As in the real one, the DLL that is imported has no GPU code."""
    parts = [with_containers(name, (1, targets)) for name in CUDNN_8]
    return place(folder, Dll("cudnn64_8.dll", value=value), "zlibwapi.dll", *parts)


def cudnn_9(version):
    """As the real one, it leaves its GPU code to its parts, and lacks Pascal from 9.11 on."""
    targets = ["sm_50", "sm_60", "sm_70"] * (int(version.split(".")[1]) < 11) + ["sm_75", "sm_80"]
    parts = [Dll(name, version=version, sections=fatbin(*targets)) for name in CUDNN_9]
    return [Dll("cudnn64_9.dll", version=version), *parts]


def driver(name, capability, cuda=11040, start="return 0;"):
    """A stand-in with the calls and attribute numbers of NVIDIA's driver API."""
    major, minor = capability.split(".")
    code = f"""
    #define API __declspec(dllexport) int
    API cuInit(unsigned flags) {{ {start} }}
    API cuDriverGetVersion(int* version) {{ *version = {cuda}; return 0; }}
    API cuDeviceGetCount(int* count) {{ *count = 1; return 0; }}
    API cuDeviceGet(int* device, int index) {{ *device = index; return 0; }}
    API cuDeviceGetName(volatile char* to, int size, int device) {{
      for (const char* from = "{name}"; (*to++ = *from++);) {{}}
      return 0;
    }}
    API cuDeviceGetAttribute(int* value, int which, int device) {{
      *value = which == 75 ? {major} : {minor};
      return which != 75 && which != 76;
    }}"""
    return Dll("nvcuda.dll", code=code, version="32.0.15.8157")
