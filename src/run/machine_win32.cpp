#include <fmt/format.h>

#include <array>
#include <bit>

#include "base/win32.hpp"
#include "run/machine.hpp"

// After windows.h.
#include <intrin.h>

namespace wheelrepair {
namespace {

template <typename Function>
Function* function_in(HMODULE dll, const char* name) {
  return std::bit_cast<Function*>(GetProcAddress(dll, name));
}

HMODULE load_from_windows(const std::string& dll) {
  const UINT mode = SetErrorMode(SEM_FAILCRITICALERRORS);
  HMODULE loaded = LoadLibraryExW(to_wide(dll).c_str(), nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  SetErrorMode(mode);
  return loaded;
}

/// GetVersionEx answers by the program's manifest.
unsigned true_windows_build() {
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  function_in<LONG WINAPI(OSVERSIONINFOW*)>(GetModuleHandleW(L"ntdll.dll"),
                                            "RtlGetVersion")(&version);
  return version.dwBuildNumber;
}

bool are_long_paths_on() {
  DWORD value = 0;
  DWORD size = sizeof value;
  RegGetValueW(HKEY_LOCAL_MACHINE, LR"(SYSTEM\CurrentControlSet\Control\FileSystem)",
               L"LongPathsEnabled", RRF_RT_REG_DWORD, nullptr, &value, &size);
  return value != 0;
}

}  // namespace

std::optional<Machine> this_machine() {
  Machine machine{.windows_build = true_windows_build(), .has_long_paths = are_long_paths_on()};
  const Strings features = processor_features();
  const Strings steps = {"SSE2", "SSE4.2", "AVX", "AVX2", "AVX-512F"};
  for (std::size_t i = 0; i < steps.size() && has(features, steps[i]); ++i)
    machine.cpu = static_cast<pe::CpuLevel>(i);
  return machine;
}

Strings processor_features() {
  Strings features;
#if defined(_M_X64) || defined(_M_IX86) || defined(__x86_64__)
  constexpr DWORD64 kAvxState = 4;
  struct Feature {
    const char* name;
    int leaf;
    std::size_t reg;  // eax, ebx, ecx, edx
    int bit;
    DWORD64 state = 0;
  };
  for (const Feature& feature :
       {Feature{"SSE2", 1, 3, 26}, Feature{"SSSE3", 1, 2, 9}, Feature{"SSE4.1", 1, 2, 19},
        Feature{"SSE4.2", 1, 2, 20}, Feature{"AVX", 1, 2, 28, kAvxState},
        Feature{"F16C", 1, 2, 29, kAvxState}, Feature{"FMA", 1, 2, 12, kAvxState},
        Feature{"AVX2", 7, 1, 5, kAvxState}, Feature{"AVX-512F", 7, 1, 16, kAvxState}}) {
    std::array<int, 4> registers{};
    __cpuidex(registers.data(), 0, 0);
    if (registers[0] < feature.leaf) continue;
    __cpuidex(registers.data(), feature.leaf, 0);
    // Windows may have switched off the wider registers.
    const bool is_enabled = (GetEnabledXStateFeatures() & feature.state) == feature.state;
    if (is_enabled && ((registers.at(feature.reg) >> feature.bit) & 1) != 0)
      features.emplace_back(feature.name);
  }
#endif
  return features;
}

bool windows_has(const std::string& dll) {
  return load_from_windows(dll) != nullptr;
}

Strings lacking_in_windows(const pe::Link& link) {
  HMODULE dll = load_from_windows(link.dll);
  Strings lacking = link.symbols;
  std::erase_if(lacking, [&](const std::string& symbol) {
    const std::uintptr_t ordinal =
        symbol.starts_with('#') ? parse_number(symbol.substr(1)).value_or(0) : 0;
    return dll != nullptr && GetProcAddress(dll, ordinal != 0 ? std::bit_cast<const char*>(ordinal)
                                                              : symbol.c_str()) != nullptr;
  });
  return lacking;
}

Strings ask_gpu_driver() {
  constexpr int kCapabilityMajor = 75;
  constexpr int kCapabilityMinor = 76;
  SetDllDirectoryW(L"");  // Not from the current folder.
  HMODULE driver = LoadLibraryW(L"nvcuda.dll");
  if (driver == nullptr) return {};
  auto* const get_version = function_in<int WINAPI(int*)>(driver, "cuDriverGetVersion");
  auto* const start = function_in<int WINAPI(unsigned)>(driver, "cuInit");
  auto* const get_count = function_in<int WINAPI(int*)>(driver, "cuDeviceGetCount");
  auto* const get_device = function_in<int WINAPI(int*, int)>(driver, "cuDeviceGet");
  auto* const get_name = function_in<int WINAPI(char*, int, int)>(driver, "cuDeviceGetName");
  auto* const get_attribute =
      function_in<int WINAPI(int*, int, int)>(driver, "cuDeviceGetAttribute");
  int version = 0;
  if (get_version == nullptr || start == nullptr || get_count == nullptr || get_device == nullptr ||
      get_name == nullptr || get_attribute == nullptr || get_version(&version) != 0)
    return {};
  Strings lines = {fmt::format("{}.{}", version / 1000, version % 1000 / 10)};
  int count = 0;
  if (start(0) != 0 || get_count(&count) != 0) return lines;
  for (int i = 0; i < count; ++i) {
    int device = 0;
    int major = 0;
    int minor = 0;
    std::array<char, 256> name{};
    if (get_device(&device, i) == 0 && get_attribute(&major, kCapabilityMajor, device) == 0 &&
        get_attribute(&minor, kCapabilityMinor, device) == 0 &&
        get_name(name.data(), static_cast<int>(name.size() - 1), device) == 0)
      lines.push_back(fmt::format("{}.{} {}", major, minor, name.data()));
  }
  return lines;
}

}  // namespace wheelrepair
