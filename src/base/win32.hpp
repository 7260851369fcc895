// What the _win32 files share.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

std::wstring to_wide(std::string_view text);
std::string from_wide(std::wstring_view text);
/// Absolute and with the `\\?\` prefix, which lifts the limit of 260 characters.
std::wstring long_path(const Path& path);
std::optional<Path> path_of_handle(HANDLE file);
std::string error_text(DWORD code);
/// For CreateProcessW.
std::wstring command_line(const Path& program, const std::vector<std::string>& arguments);
std::wstring environment_block(const Environment& environment);

}  // namespace wheelrepair
