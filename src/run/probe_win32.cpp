#include "base/win32.hpp"

#include <array>

#include "base/error.hpp"
#include "base/paths.hpp"
#include "run/probe.hpp"

namespace wheelrepair {
namespace {

using Outcome = ProbeResult::Outcome;

constexpr DWORD kSearchFlags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;

std::pair<Outcome, DWORD> load(const std::wstring& dll, bool retry_on_path,
                               const std::wstring& folders) {
  if (LoadLibraryExW(dll.c_str(), nullptr, kSearchFlags) != nullptr) return {Outcome::loaded, 0};
  const DWORD error = GetLastError();
  if (error != ERROR_MOD_NOT_FOUND || !retry_on_path) return {Outcome::failed, error};
  SetEnvironmentVariableW(L"PATH",
                          (folders + to_wide(variable(current_environment(), "PATH"))).c_str());
  if (LoadLibraryW(dll.c_str()) != nullptr) return {Outcome::loaded_through_path, 0};
  return {Outcome::failed, GetLastError()};
}

}  // namespace

std::optional<Arch> probe_architecture() {
#if defined(_M_ARM64) || defined(__aarch64__)
  return Arch::arm64;
#else
  return sizeof(void*) == 8 ? Arch::x64 : Arch::x86;
#endif
}

Path this_program() {
  std::wstring path(32768, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return path;
}

int run_probe_child(const Strings& arguments) {
  if (IsDebuggerPresent() == 0) throw UsageError("this command is for `doctor` alone");
  const auto answer = [](const std::string& text) {
    OutputDebugStringA(fmt::format("{}{}", kMessagePrefix, text).c_str());
  };
  if (arguments.empty()) {
    std::ranges::for_each(ask_gpu_driver(), answer);
    return TerminateProcess(GetCurrentProcess(), 0);
  }
  std::wstring folders;
  std::pair<Outcome, DWORD> result;
  for (const std::string& item : arguments) {
    const std::wstring path = to_wide(item.substr(1));
    if (item.starts_with('F')) {
      AddDllDirectory(path.c_str());
      folders += path + L';';
    } else {
      result = load(path, item.starts_with('R'), folders);
      if (item.starts_with('L') && result.first == Outcome::failed) break;
    }
  }
  answer(fmt::format("{} {}", static_cast<int>(result.first), result.second));
  // Unloading is not what is being tested, and may hang.
  return TerminateProcess(GetCurrentProcess(), 0);
}

}  // namespace wheelrepair
