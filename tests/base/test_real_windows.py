"""What real Windows machines do and Wine does not, by simulation."""

import os

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll
from fixtures.wheels import TAG, with_metadata
from fixtures.wine import run_in_wine, to_windows
from support.judges import read_sound_wheel
from support.making import inside, package_wheel, place, simple_case
from support.python import WINDOWS, make_venv, output_of
from support.running import adds_folder, asserts_value, loads_of, opener, run_test

# Stands between LoadLibrary and the loader, through kernelbase's import of LdrLoadDll.
HOOK = r"""
#define API __declspec(dllimport)
API char* GetModuleHandleA(const char*);
API void* GetProcAddress(void*, const char*);
API int VirtualProtect(void*, long long, int, int*);
API volatile char* VirtualAlloc(void*, long long, int, int);
static int (*real)(void*, void*, void*, void*);
static volatile int calls, installed;
static int in_dll(void* a, void* b, void* c, void* d) {
  int status = real(a, b, c, d);
  ++calls;
  return status;
}
static void* outside_any_dll(void) {
  /* sub rsp, 56; and qword [rsp+32], 0; mov rax, real; call rax; add rsp, 56; ret */
  static const char code[] =
      "\x48\x83\xec\x38\x48\x83\x64\x24\x20\x00\x48\xb8........\xff\xd0\x48\x83\xc4\x38\xc3";
  volatile char* to = VirtualAlloc(0, 64, 0x3000, 0x40);
  for (int i = 0; i < sizeof code; ++i) to[i] = code[i];
  *(void* volatile*)(to + 12) = real;
  return (void*)to;
}
__declspec(dllexport) int install(int is_hidden) {
  char* base = GetModuleHandleA("kernelbase.dll");
  if (real) return installed; /* Python reads a venv's .pth files twice. */
  real = GetProcAddress(GetModuleHandleA("ntdll.dll"), "LdrLoadDll");
  int old, *import = (int*)(base + *(int*)(base + *(int*)(base + 60) + 144));
  for (; import[3]; import += 5)
    for (void** slot = (void**)(base + import[4]); *slot; ++slot)
      if (*slot == real && VirtualProtect(slot, 8, 4, &old)) {
        *slot = is_hidden ? outside_any_dll() : in_dll;
        return installed = 1;
      }
  return 0;
}
"""


@pytest.mark.parametrize("is_hidden", [False, True], ids=["in a DLL", "in bare memory"])
def test_a_scanners_hook_never_gives_a_silent_pass(exe, tmp_path, is_hidden):
    calls = ["GetModuleHandleA", "GetProcAddress", "VirtualProtect", "VirtualAlloc"]
    hook = Dll("hook.dll", code=HOOK, symbols={"kernel32.dll": calls})
    python = make_venv(tmp_path / "venv")
    path = to_windows(place(tmp_path / "scanner", hook) / hook.name)
    line = f"import ctypes, sys; sys.is_hooked = ctypes.CDLL({path!r}).install({int(is_hidden)})"
    write_files(tmp_path / "venv/Lib/site-packages", {"scanner.pth": line.encode()})
    init = adds_folder(place(tmp_path / "libs", "native.dll"))
    module = opener("m.pyd", "native.dll", 0x1000)
    wheel = package_wheel(tmp_path, module, extra={"pkg/__init__.py": init.encode()})
    code = asserts_value(2) + "\nimport sys; assert sys.is_hooked"
    tested = run_test(exe, code, wheel, python=python, status=int(not is_hidden))
    if is_hidden:
        assert tested.problems == ["not-checked"]
        assert "virus scanner" in tested.finding("not-checked")["hint"]
    else:
        assert tested.finding("outside-dll")["chain"] == ["pkg/m.pyd", "native.dll"]


@pytest.mark.parametrize("code", ["0xc0000138", "0xc0000139", "0xc0000005"])
def test_an_exception_that_the_program_catches_is_no_crash(exe, tmp_path, code):
    """The handler is a vectored one, since Wine cannot unwind through frames under a debugger."""
    source = f"""
    __declspec(dllimport) void* AddVectoredExceptionHandler(int, void*);
    __declspec(dllimport) void RaiseException(int, int, int, void*);
    static volatile int caught;
    static int go_on(unsigned** exception) {{ return -(caught = **exception == {code}); }}
    static int raise_it(void) {{
      AddVectoredExceptionHandler(1, go_on);
      RaiseException({code}, 0, 0, 0);
      return caught;
    }}"""
    symbols = {"kernel32.dll": ["AddVectoredExceptionHandler", "RaiseException"]}
    wheel = package_wheel(tmp_path, Dll("m.pyd", code=source, adds="raise_it()", symbols=symbols))
    assert run_test(exe, asserts_value(2), wheel).problems == []
    assert run_test(exe, asserts_value(3), wheel, status=1).problems == ["script-failed"]


def test_a_script_whose_thread_is_lost_does_not_pass(exe, tmp_path):
    script = "import ctypes; ctypes.WinDLL('kernel32').ExitThread(0)"
    wheel = package_wheel(tmp_path, Dll("m.pyd"))
    assert run_test(exe, script, wheel, "--timeout", "5", status=1).problems == ["load-hang"]


def test_a_hard_link_is_the_file_of_the_dependency(exe, tmp_path):
    """Windows may report a load under any of the file's names, so the other is loaded here."""
    python = make_venv(tmp_path / "venv")
    files = with_metadata(inside("dep", Dll("z.dll")), "dep", "1.0", TAG, [])
    site = write_files(tmp_path / "venv/Lib/site-packages", files)
    cache = write_files(tmp_path / "cache", {})
    os.link(site / "dep/z.dll", cache / "z.dll")
    extra = {"pkg/__init__.py": adds_folder(cache).encode()}
    wheel = package_wheel(tmp_path, opener("m.pyd", "z.dll", 0x1000), extra=extra, requires=["dep"])
    passed = run_test(exe, asserts_value(2), wheel, python=python)
    assert loads_of(passed)["z.dll"]["origin"] == "provided"

    (cache / "z.dll").unlink()
    place(cache, "z.dll")
    failed = run_test(exe, asserts_value(2), wheel, python=python, status=1)
    assert failed.subjects("outside-dll") == ["z.dll"]


def test_an_output_that_a_scanner_holds_for_some_seconds_is_replaced(exe, tmp_path):
    wheel, libs = simple_case(tmp_path)
    earlier = write_files(tmp_path / "wheelhouse", {wheel.name: b"earlier"}) / wheel.name
    holder = (
        "import _winapi as w, subprocess, sys, time\n"
        "held = w.CreateFile(sys.argv[1], w.GENERIC_READ, 1, 0, w.OPEN_EXISTING, 0, 0)\n"
        "child = subprocess.Popen(sys.argv[2:])\n"
        "time.sleep(5)\n"
        "assert child.poll() is None\n"
        "w.CloseHandle(held)\n"
        "sys.exit(child.wait())"
    )
    command = [clean_python(), "-c", holder, earlier, exe.path, wheel, "--add-path", libs]
    output_of(run_in_wine(command, WINDOWS, tmp_path))
    assert sum(".libs/" in name for name in read_sound_wheel(earlier)) == 2
