"""What `wheelrepair test` runs for torch: one computation for each library behind it.

The right values come from plain Python, so they do not depend on what is being tested.
It must run on Python 3.6.
"""

import cmath
import ctypes
import importlib
import importlib.util
import math
import os
from collections.abc import Sequence
from typing import Any

# A kernel from an earlier run's cache would hide that the compiler is missing.
os.environ["USE_PYTORCH_KERNEL_CACHE"] = "0"

import torch

SIZE = 200  # Large enough for the libraries to start threads, and to take their real kernels.
ROWS = range(SIZE)
SERVED_CARDS = os.environ.get("WHEELREPAIR_CARDS", "").split()  # The oldest comes first.
CUDNN_CHECKS = {
    8: ["OpsInfer", "OpsTrain", "CnnInfer", "CnnTrain", "AdvInfer", "AdvTrain"],
    9: ["Graph", "Ops", "Cnn", "Adv"],
}


def untried(what: str) -> None:
    print("wheelrepair: untried: " + what)


def expect(what: str, result: torch.Tensor, right: "Sequence[complex]") -> None:
    values = result.detach().cpu().reshape(-1).tolist()
    margin = 2e-3 * max(1, *map(abs, right))  # A card may multiply with 10 bits of mantissa.
    is_right = len(values) == len(right) and all(
        abs(value - right[i]) <= margin for i, value in enumerate(values)
    )
    if not is_right:
        raise SystemExit(f"{what} on {result.device} gave {values[:4]}, and not {right[:4]}")


def check_product(device: str) -> None:
    a = [[float((i + 2 * j) % 7) for j in ROWS] for i in ROWS]
    b = [[float((3 * i + j * j) % 5) for j in ROWS] for i in ROWS]
    right = [sum(a[i][k] * b[k][j] for k in ROWS) for i in (0, SIZE - 1) for j in ROWS]
    for dtype in (torch.float32, torch.float64):
        left = torch.tensor(a, dtype=dtype, device=device)
        product = left @ torch.tensor(b, dtype=dtype, device=device)
        expect("a matrix product", product[[0, SIZE - 1]], right)


def check_solve(device: str) -> None:
    if device == "cpu" and not torch._C.has_lapack:
        return untried("a solve, since this torch was built without LAPACK")
    if not hasattr(getattr(torch, "linalg", None), "solve"):
        return untried(f"a solve on {device}, since this torch has no torch.linalg.solve")
    a = [[float((i * j) % 3 + 4 * SIZE * (i == j)) for j in ROWS] for i in ROWS]
    x = [float(i % 4 - 1) for i in ROWS]
    b = [sum(row[j] * x[j] for j in ROWS) for row in a]
    left, right = torch.tensor(a, device=device), torch.tensor(b, device=device)
    try:
        solution = torch.linalg.solve(left, right)
    except RuntimeError as error:
        if "MAGMA" not in str(error):
            raise
        return untried(f"a solve on {device}, since this torch was built without MAGMA")
    return expect("a solve", solution, x)


def check_fft(device: str) -> None:
    if not hasattr(getattr(torch, "fft", None), "fft"):
        return untried(f"an FFT on {device}, since this torch has no torch.fft.fft")
    x = [float(i % 9) for i in ROWS]
    try:
        spectrum = torch.fft.fft(torch.tensor(x, device=device))
    except RuntimeError as error:
        if "not compiled with" not in str(error):
            raise
        return untried(f"an FFT on {device}: {error}")
    right = [sum(x[n] * cmath.exp(-2j * cmath.pi * k * n / SIZE) for n in ROWS) for k in ROWS]
    return expect("an FFT", spectrum, right)


def check_convolution(device: str) -> None:
    side, channels = 16, 4
    image = [[float((3 * y + x) % 5) for x in range(side)] for y in range(side)]
    weights = [[float(y - 2 * x) for x in range(3)] for y in range(3)]
    right = [
        channels * sum(image[y + i][x + j] * weights[i][j] for i in range(3) for j in range(3))
        for y in range(side - 2)
        for x in range(side - 2)
    ]
    batch = torch.tensor([[image] * channels] * 2, device=device)
    kernel = torch.tensor([[weights] * channels], device=device, requires_grad=True)
    result = torch.nn.functional.conv2d(batch, kernel)
    expect("a convolution", result, right * 2)
    # cuDNN keeps training in DLLs of its own.
    result.sum().backward()
    sums = [
        2 * sum(sum(row[j : j + side - 2]) for row in image[i : i + side - 2])
        for i in range(3)
        for j in range(3)
    ]
    expect("a convolution's gradient", kernel.grad, sums * channels)


def check_elementwise(device: str) -> None:
    """MKL has other DLLs for this than for matrices."""
    x = [i / SIZE for i in ROWS]
    expect("an exponential", torch.tensor(x, device=device).exp(), [math.exp(v) for v in x])


def check_compiled_kernel() -> None:
    try:
        from torch.cuda.jiterator import _create_jit_fn
    except ImportError:
        return untried("a kernel compiled at run time, since this torch has no jiterator")
    kernel = _create_jit_fn("template <typename T> T square_plus(T a, T b) { return a * a + b; }")
    x = torch.tensor([float(i % 9) for i in ROWS], device="cuda")
    return expect("a compiled kernel", kernel(x, x), [(i % 9) * (i % 9 + 1) for i in ROWS])


def check_numpy() -> None:
    if importlib.util.find_spec("numpy") is None:
        return untried("NumPy, which is not installed")
    numpy = importlib.import_module("numpy")
    try:
        expect("an array from NumPy", torch.from_numpy(numpy.arange(3.0)), [0, 1, 2])
        values = torch.arange(3.0).numpy().tolist()
    except RuntimeError as error:
        if "without NumPy" in str(error):
            return untried("NumPy, since this torch was built without it")
        message = f"this torch does not work with NumPy {numpy.__version__}: {error}"
        raise SystemExit(message) from None
    return expect("an array for NumPy", torch.tensor(values), [0, 1, 2])


def open_library(name: str) -> Any:  # noqa: ANN401
    """None if torch could not open it either."""
    try:
        return ctypes.CDLL(name)
    except OSError:
        return None


def check_cudnn() -> None:
    """Each call makes cuDNN open one of its parts, and needs no card."""
    for major, parts in CUDNN_CHECKS.items():
        cudnn = open_library(f"cudnn64_{major}.dll")
        if cudnn is None:
            continue
        for part in parts:
            check = getattr(cudnn, f"cudnn{part}VersionCheck", None)
            if check and check() != 0:
                raise SystemExit(f"cuDNN's part {part} is of another version than the rest")
        return None
    return untried("cuDNN, since this torch has neither version 8 nor 9")


def check_cudnn_version() -> None:
    """torch refuses a cuDNN that is older than the one that it was compiled with."""
    try:
        torch.backends.cudnn.version()
    except RuntimeError as error:
        # It also objects to a card that cuDNN has dropped, which `check_card` judges.
        if "version incompatibility" in str(error):
            raise SystemExit(f"build again with the cuDNN that is bundled: {error}") from None


def check_nvrtc() -> None:
    """Compiling needs no card either, and opens NVRTC's built-ins."""
    major, minor = map(int, torch.version.cuda.split(".")[:2])
    number = {11: min(minor, 2)}.get(major, 0 if major > 11 else minor)
    nvrtc = open_library(f"nvrtc64_{major}{number}_0.dll")
    if nvrtc is None or not SERVED_CARDS:
        return untried("NVRTC, for lack of its DLL or of a card that the wheel serves")
    program = ctypes.c_void_p()
    source = b'extern "C" __global__ void f(float* x) { *x = sqrtf(*x); }'
    option = "-arch=compute_" + SERVED_CARDS[0].replace(".", "")
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None)
    options = (ctypes.c_char_p * 1)(option.encode())
    status = status or nvrtc.nvrtcCompileProgram(program, 1, options)
    if status != 0:
        raise SystemExit(f"NVRTC cannot compile with {option}: error {status}")
    return None


def check_all(device: str) -> None:
    for check in (check_product, check_solve, check_fft, check_convolution, check_elementwise):
        check(device)


def check_card() -> None:
    name = torch.cuda.get_device_name(0)
    capability = "{}.{}".format(*torch.cuda.get_device_capability(0))
    try:
        check_all("cuda")
        check_compiled_kernel()
    except RuntimeError:
        if not SERVED_CARDS or capability in SERVED_CARDS:
            raise
        return untried(f"the GPU, since the wheel is not built for this {name} ({capability})")
    return print("wheelrepair: card: " + name)


check_cudnn_version()
check_all("cpu")
check_numpy()
if torch.version.cuda and os.name == "nt":
    check_cudnn()
    check_nvrtc()
if torch.cuda.is_available():
    check_card()
elif torch.version.cuda or getattr(torch.version, "hip", None):
    untried("the GPU, since torch finds no card with a driver that it can use")
else:
    untried("the GPU, since this torch was built without CUDA")
