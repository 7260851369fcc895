"""Code for the real torch, and environments to run it in."""

from fixtures.published import link_tree, make_environment
from fixtures.real_torch import DEPENDENCIES, PATHFINDER, cuda_toolkit
from support.python import output_of
from support.witnesses import Installation

COMPILES = """
import ctypes
ctypes.CDLL(torch.__path__[0] + "/lib/torch_cuda.dll")  # A real build's module imports it.
nvrtc, program, size = ctypes.CDLL("nvrtc64_120_0.dll"), ctypes.c_void_p(), ctypes.c_size_t()
source = b'extern "C" __global__ void f(float* x) { *x = sqrtf(*x); }'
nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None)
status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(b"-arch=sm_61"))
nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
print(status, size.value > 1000)
"""
LISTS_NVIDIAS_DLLS = """
import re
modules, used = (ctypes.c_void_p * 1000)(), ctypes.c_ulong()
ctypes.windll.psapi.EnumProcessModules(ctypes.c_void_p(-1), modules, 8000, ctypes.byref(used))
paths = []
for module in modules[: used.value // 8]:
    path = ctypes.create_unicode_buffer(999)
    ctypes.windll.kernel32.GetModuleFileNameW(ctypes.c_void_p(module), path, 999)
    paths += [path.value.replace(chr(92), "/")]
print("|".join(path for path in paths if re.search("/(cu|nv)[^/]*$", path)))
"""


def run_on(prefix, code, *wheels):
    make_environment(prefix, [*DEPENDENCIES, *wheels])
    return Installation(wheels[0], prefix).run(code)


def run_beside_another_cuda(folder, stack, code, *wheels):
    """With cuda-pathfinder. Returns the output's lines, and where NVIDIA's DLLs came from."""
    link_tree(cuda_toolkit(stack), other := folder / "other")
    start = f"import os\nos.environ['CUDA_PATH'] = {'Z:' + str(other)!r}\n"
    start += "os.environ['PATH'] += ';' + os.environ['CUDA_PATH'] + '/bin'\n"
    done = run_on(folder / "env", start + code + LISTS_NVIDIAS_DLLS, *wheels, PATHFINDER)
    *lines, paths = output_of(done).splitlines()
    return lines, {path.split("site-packages/")[-1].rpartition("/")[0] for path in paths.split("|")}
