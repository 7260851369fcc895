"""What a wheel needs of a machine: before the build, before the release, and on the machine."""

import pytest

from fixtures.cache import write_files
from fixtures.clean_python import clean_python
from fixtures.dlls import Dll, fatbin
from fixtures.published import make_environment, published
from fixtures.real_torch import visual_studio
from support.gpu import driver
from support.making import package_wheel, place, signed, torch_wheel
from support.python import unpack
from support.running import run_test


def importing(folder, dll, symbol="f"):
    return package_wheel(folder, Dll("m.pyd", symbols={dll: [symbol]}))


@pytest.mark.parametrize(
    ("dll", "symbol", "lacking", "having"),
    [
        ("dxcore.dll", "f", "1909", "2004"),
        ("dxcore.dll", "f", "Server-2019", "server-2022"),
        ("d3d12.dll", "f", "8.1", "10"),
        ("api-ms-win-core-heap-l2-1-0.dll", "LocalFree", "8.1", "server-2016"),
        ("kernel32.dll", "SetThreadDescription", "server-2016", "1703"),
        ("kernel32.dll", "GetTempPath2W", "1507", "1607"),
        ("kernel32.dll", "GetMachineTypeAttributes", "10", "11"),
    ],
)
def test_the_oldest_windows(native, tmp_path, dll, symbol, lacking, having):
    wheel = importing(tmp_path, dll, symbol)
    assert (
        dll
        in native.check(wheel, "--windows", lacking, status=1).finding("windows-import")["message"]
    )
    assert (
        native.check(wheel, "--windows", having, "--strict").json["needs"]["windows"]["binary"]
        == "pkg/m.pyd"
    )


def test_windows_10_is_told_which_build(native, tmp_path):
    finding = native.check(importing(tmp_path, "dxcore.dll"), "--windows", "10").finding(
        "windows-import"
    )
    assert (finding["severity"], "2004" in finding["message"]) == ("warning", True)


def test_a_delay_import_needs_nothing(native, tmp_path):
    wheel = package_wheel(tmp_path, Dll("m.pyd", delay=["dxcore.dll", "mfplat.dll"]))
    checked = native.check(wheel, "--windows", "7", "--strict")
    assert (checked.json["needs"]["windows"], checked.json["needs"]["components"]) == (None, [])


@pytest.mark.parametrize("name", ["wcmapi", "traffic", "peerdist", "drt"])
def test_rare_dlls_of_windows_are_known(native, tmp_path, name):
    assert native.check(importing(tmp_path, f"{name}.dll"), "--strict").json["findings"] == []


@pytest.mark.parametrize("name", ["mi", "rtm", "security"])
def test_names_that_others_use_too_stay_unconfirmed(native, tmp_path, name):
    (finding,) = native.check(importing(tmp_path, f"{name}.dll")).json["findings"]
    assert (finding["code"], finding["severity"]) == ("assumed-system", "warning")


def test_the_needs_are_stated_wherever_a_release_is_described(native, tmp_path):
    symbols = {"dxcore.dll": ["f"], "mfplat.dll": ["g"]}
    wheel = package_wheel(tmp_path, Dll("m.pyd", symbols=symbols))
    assert native.check(wheel, "--strict").subjects("windows-component") == ["pkg/m.pyd"]
    native("index", wheel, "-w", "site")
    page = next((tmp_path / "site").glob("index.html")).read_text()
    for text in (native("show", wheel).out, native("show", "--markdown", wheel).out, page):
        for need in ("2004", "Media Foundation, which N editions", "1 of 1 binaries is unsigned"):
            assert need in " ".join(text.split())


def test_unsigned_binaries_are_listed(native, tmp_path):
    extra = {"pkg/s.dll": signed(Dll("s.dll").build())}
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["s.dll"]), extra=extra)
    assert native.show(wheel).json["needs"]["unsigned"] == ["pkg/m.pyd"]
    assert "unsigned: pkg/m.pyd" in native("show", "-v", wheel).out
    assert "unsigned: pkg/m.pyd" not in native("show", wheel).out


def test_the_hint_for_long_paths_mends_them(native, tmp_path):
    def with_name_of(length):
        names = [f"pkg/docs/{part}/".ljust(length - 20, "d") + "/".ljust(20, "f") for part in "ab"]
        return package_wheel(tmp_path / str(length), Dll("m.pyd"), extra=dict.fromkeys(names, b""))

    assert (
        native.check(with_name_of(120), "--strict").json["needs"]["longest_path"]["longest_site"]
        == 138
    )
    wheel = with_name_of(121)
    assert '--drop "pkg/docs"' in native.check(wheel).finding("long-path")["hint"]
    assert native.repair(wheel, "--drop", "pkg/docs").problems == []


@pytest.mark.parametrize(("megabytes", "subjects"), [(150, []), (250, ["pkg/m.pyd"])])
def test_writable_sections_are_committed(native, tmp_path, megabytes, subjects):
    module = Dll("m.pyd", code=f"__declspec(dllexport) char room[{megabytes}000000];")
    checked = native.check(package_wheel(tmp_path, module))
    assert checked.subjects("large-commit") == subjects
    assert checked.json["needs"]["commit"]["bytes"] // 10**6 == megabytes


# Ordinary code: calls, copies of structures and a little arithmetic.
FUNCTION = """
ATTRIBUTE __declspec(dllexport) double f{0}(struct Row* to, struct Row* from, double x, int n) {{
  for (int i = 0; i < 3; ++i) n += hook(n + {0}) ? hook(n * 3) : hook(n - 7);
  *to = *from;
  n = hook(n << (n & {0})) + hook(n + 1) + hook(n + 2) + hook(n + 3) + __builtin_popcount(hook(4));
  return x * hook(n) + x + (unsigned)hook(n);
}}
"""


def compiled_for(march, kernels=0):
    """With `kernels` functions for AVX2, as code that chooses at run time has them."""
    functions = [
        FUNCTION.format(i).replace(
            "ATTRIBUTE", '__attribute__((target("arch=haswell")))' * (i < kernels)
        )
        for i in range(40)
    ]
    start = "struct Row { double cells[8]; }; int (*volatile hook)(int);"
    return Dll("m.pyd", code=start + "".join(functions), compile_flags=["-O2", f"-march={march}"])


@pytest.mark.parametrize(
    ("march", "too_old", "enough", "named"),
    [
        ("x86-64-v2", "x86-64", "x86-64-v2", "SSE4.2"),
        ("sandybridge", "v2", "AVX", "AVX"),
        ("x86-64-v3", "avx", "avx2", "AVX2"),
        ("x86-64-v4", "x86-64-v3", "x86-64-v4", "AVX-512"),
    ],
)
def test_code_compiled_throughout_needs_its_processor(
    tool, tmp_path, march, too_old, enough, named
):
    wheel = package_wheel(tmp_path, compiled_for(march))
    finding = tool.check(wheel, "--cpu", too_old, status=1).finding("cpu-unsupported")
    assert f"throughout for {named}" in finding["message"]
    assert tool.check(wheel, "--cpu", enough).json["findings"] == []
    assert tool.check(wheel).json["needs"]["cpu"] is None


@pytest.mark.parametrize(("kernels", "codes"), [(0, []), (8, []), (22, ["cpu-unknown"])])
def test_code_that_may_choose_at_run_time_is_never_refused(native, tmp_path, kernels, codes):
    wheel = package_wheel(tmp_path, compiled_for("x86-64", kernels))
    findings = native.check(wheel, "--cpu", "x86-64", "--strict").json["findings"]
    assert [finding["code"] for finding in findings] == codes


@pytest.mark.heavy
def test_a_published_wheel_that_was_built_for_its_builders_processor(native):
    checked = native.check(published("atopile==0.15.8@3.14"), "--cpu", "x86-64-v3", status=1)
    assert len(checked.subjects("cpu-unsupported")) == 2
    assert "pyzig.cp314-win_amd64.pyd is compiled throughout for AVX-512" in checked.out


def test_laptop_cards_are_known(native, tmp_path):
    wheel = torch_wheel(tmp_path, Dll("torch_cuda.dll", sections=fatbin("sm_50")), cuda="11.8")
    assert native.check(wheel, "--gpu", "GT 740M", status=1).problems == ["gpu-unsupported"]
    assert native.check(wheel, "--gpu", "GTX 960M").problems == []


@pytest.mark.parametrize(
    ("name", "card"),
    [
        ("NVIDIA P104-100", "6.1"),
        ("P106-090", "6.1"),
        ("Quadro T2000 with Max-Q Design", "7.5"),
        ("Tesla V100-SXM2-16GB", "7.0"),
        ("Tesla PG500-216", "7.0"),
        ("NVIDIA CMP 30HX", "7.5"),
        ("GRID T4-16Q", "7.5"),
        ("NVIDIA A100-PG506-207", "8.0"),
        ("NVIDIA RTX A500 Laptop GPU", "8.6"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "8.9"),
        ("NVIDIA GeForce RTX 4090 D", "8.9"),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "12.0"),
        ("GeForce GTX 1050 3 GB", "6.1"),
        (
            "GPU 0: NVIDIA GeForce GTX 1060 6GB (UUID: GPU-5d1f6c2a-35b0-61)",
            "6.1",
        ),
        ("12", "12.0"),
        ("8", "8.0"),
        ("61", "6.1"),
    ],
)
def test_a_name_is_one_card(native, name, card):
    answers = native("check", "--json", "--gpu", name, status=1).json["build"]["support"]
    assert list(answers) == [card]


@pytest.mark.parametrize(
    ("cuda", "flags", "oldest"),
    [("12.6", 0x2000, "528.33"), ("12.6", 0x8000, "551.61"), ("13.0", 0x8000, "580")],
)
def test_zstd_needs_a_later_driver(native, tmp_path, cuda, flags, oldest):
    dll = Dll("torch_cuda.dll", sections=fatbin("sm_75", flags=flags))
    assert (
        native.check(torch_wheel(tmp_path, dll, cuda=cuda)).json["gpu"]["oldest_driver"] == oldest
    )


@pytest.mark.heavy
def test_bitsandbytes_is_judged_by_the_back_end_for_its_torch(native, tmp_path):
    wheel = published("bitsandbytes==0.51.0")
    for cuda, card, status in (("12.6", "6.1", 0), ("13.0", "6.1", 1), ("13.0", "8.6", 0)):
        torch = torch_wheel(tmp_path / cuda, Dll("c10.dll"), cuda=cuda)
        site = unpack(tmp_path / cuda / "env/Lib/site-packages", torch)
        shown = native.show(wheel, "--gpu", card, env={"VIRTUAL_ENV": site.parents[1]}, status=None)
        assert shown.subjects("mixed-cuda") == []
        used = [f"libbitsandbytes_cuda{cuda.replace('.', '')}.dll"]
        assert shown.json["gpu"]["served_by"][card] == used * (not status)
        assert bool(shown.subjects("gpu-unsupported")) == bool(status)


@pytest.mark.parametrize(
    ("nvcuda", "status", "first_line"),
    [
        (
            driver("GeForce GTX 680", "3.0"),
            1,
            "will not work here: your GTX 680 is 3.0, and this build starts at 3.5",
        ),
        (
            driver("GeForce GTX 780", "3.5", 10020),
            1,
            "will not work here: your driver runs CUDA 10.2",
        ),
        (driver("GeForce GTX 780", "3.5"), 0, "loads here"),
        (driver("GeForce GTX 780", "3.5", start="*(volatile int*)0 = 1;"), 0, "loads here"),
    ],
    ids=["old card", "old driver", "served", "crashing driver"],
)
def test_doctor_asks_the_driver(exe, tmp_path, nvcuda, status, first_line):
    wheel = torch_wheel(tmp_path, Dll("torch_cuda.dll", sections=fatbin("sm_35")), cuda="11.8")
    env = {"PATH": place(tmp_path / "driver", nvcuda), "TEMP": write_files(tmp_path / "temp", {})}
    for target in (wheel, unpack(tmp_path / "site", wheel) / "torch"):
        text = exe("doctor", target, env=env, status=status).out
        assert text.startswith(first_line), text
        assert ("driver crashed" in text) == ("volatile int*)0" in nvcuda.code)


@pytest.mark.parametrize("dll", ["dxcore.dll", "icuuc.dll"])
def test_the_dll_that_this_windows_lacks_is_named(exe, tmp_path, dll):
    """Wine 8 has neither."""
    wheel = package_wheel(tmp_path, Dll("m.pyd", ["a.dll"]), Dll("a.dll", symbols={dll: ["f"]}))
    site = unpack(tmp_path / "site", wheel)
    for outcome in (
        exe("doctor", "--json", site / "pkg", status=1),
        run_test(exe, None, wheel, status=1),
    ):
        finding = outcome.finding("load-failed")
        assert dll in finding["message"]
        assert "Windows 10" in finding["hint"]
        assert "wheelrepair" not in finding["hint"]


@pytest.mark.heavy
def test_published_wheels_that_need_more_of_a_machine(native):
    checked = native.check(published("onnxruntime==1.22.0"), "--windows", "10", status=None)
    assert checked.json["needs"]["windows"]["import"] == "dxcore.dll"
    assert "2004" in checked.finding("windows-import")["message"]
    checked = native.check(published("torch==2.13.0"), status=None)
    assert checked.json["needs"]["longest_path"]["longest_site"] == 90
    assert "--drop" not in checked.finding("long-path")["hint"]  # They are licences.


@pytest.mark.heavy
def test_doctor_names_the_dll_that_real_onnxruntime_lacks(exe, tmp_path):
    site = make_environment(tmp_path, ["onnxruntime==1.22.0"])
    exe(site / "onnxruntime", env=visual_studio())
    done = exe("doctor", site / "onnxruntime", env={"PATH": clean_python().parent}, status=1)
    assert done.out.startswith("will not work here")
    assert "dxcore.dll" in done.out.splitlines()[0]
