#include <array>

#include "base/error.hpp"
#include "base/mutex.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "base/win32.hpp"

namespace wheelrepair {
namespace {

HANDLE to_handle(Stream stream) {
  return GetStdHandle(stream == Stream::out ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

char16_t map_case(char16_t c, DWORD mapping) {
  const wchar_t from = c;
  wchar_t to = c;
  LCMapStringEx(LOCALE_NAME_INVARIANT, mapping, &from, 1, &to, 1, nullptr, nullptr, 0);
  return to;
}

BOOL WINAPI on_console_event(DWORD event) {
  request_interrupt();
  // For a closing window, returning ends the process: first let the main thread clean up and exit.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) Sleep(4000);
  return TRUE;
}

/// As the C runtime splits a command line: backslashes are special only before a quote.
std::wstring as_argument(std::string_view argument) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : argument) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return to_wide(text.append(backslashes, '\\') + '"');
}

}  // namespace

const std::string_view kListSeparators = ";";

std::wstring to_wide(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(static_cast<std::size_t>(
      MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), wide.data(),
                          static_cast<int>(wide.size()))));
  return wide;
}

std::string from_wide(std::wstring_view text) {
  std::string narrow(text.size() * 3, '\0');
  narrow.resize(static_cast<std::size_t>(
      WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), narrow.data(),
                          static_cast<int>(narrow.size()), nullptr, nullptr)));
  return narrow;
}

std::string error_text(DWORD code) {
  std::array<wchar_t, 512> text{};
  const DWORD size =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                     text.data(), static_cast<DWORD>(text.size()), nullptr);
  if (size == 0) return fmt::format("error {:#x}", code);
  return std::string(trim(from_wide({text.data(), size}), " .\r\n"));
}

Path to_path(std::string_view text) {
  return Path(to_wide(text)).make_preferred();
}

std::string to_text(const Path& path) {
  return from_wide(path.native());
}

char16_t to_lower_case(char16_t c) {
  return map_case(c, LCMAP_LOWERCASE);
}

char16_t to_upper_case(char16_t c) {
  return map_case(c, LCMAP_UPPERCASE);
}

Environment current_environment() {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  Environment variables;
  for (const wchar_t* entry = block.get(); entry != nullptr && *entry != 0;) {
    const std::wstring_view text = entry;
    const std::size_t equals = text.find(L'=', 1);
    if (equals != std::wstring_view::npos) {
      variables.emplace(from_wide(text.substr(0, equals)), from_wide(text.substr(equals + 1)));
    }
    entry += text.size() + 1;
  }
  return variables;
}

void Mutex::lock() {
  AcquireSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_));
}

void Mutex::unlock() {
  ReleaseSRWLockExclusive(reinterpret_cast<SRWLOCK*>(&state_));
}

unsigned long process_id() {
  return GetCurrentProcessId();
}

Path temporary_folder() {
  std::wstring path(32768, L'\0');
  path.resize(GetTempPathW(static_cast<DWORD>(path.size()), path.data()));
  return path;
}

void make_writable(const Path& path) {
  SetFileAttributesW(long_path(path).c_str(), FILE_ATTRIBUTE_NORMAL);
}

void prepare_process() {
  // A closed stream's handle value could go to the next file opened.
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    if (GetFileType(GetStdHandle(stream)) == FILE_TYPE_UNKNOWN && GetLastError() != NO_ERROR) {
      SetStdHandle(stream, nullptr);
    }
  }
  SetConsoleCtrlHandler(on_console_event, TRUE);
  // A PATH entry on an empty drive must not open a dialog.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX);
}

std::wstring command_line(const Path& program, const Strings& arguments) {
  std::wstring command = as_argument(to_text(program));
  for (const std::string& argument : arguments) command += L' ' + as_argument(argument);
  return command;
}

std::wstring environment_block(const Environment& environment) {
  // Windows wants them sorted, whatever their case.
  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : environment)
    sorted[upper(name)] = fmt::format("{}={}", name, value);
  std::wstring block;
  for (const auto& [name, entry] : sorted) block += to_wide(entry) + L'\0';
  return block + L'\0';
}

long long run_program(const Path& program, const Strings& arguments,
                      const Environment& environment) {
  // Windows would hand these to cmd.exe, which acts on what a file's name holds.
  if (matches_any({"*.bat", "*.cmd"}, trim(to_text(program), ". ")))
    throw Error(to_text(program) + " is a batch file, which takes a shell",
                "name the program that it runs");
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  startup.hStdOutput = startup.hStdError = to_handle(Stream::err);
  for (HANDLE handle : {startup.hStdInput, startup.hStdError})
    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  PROCESS_INFORMATION child{};
  if (CreateProcessW(program.c_str(), command_line(program, arguments).data(), nullptr, nullptr,
                     TRUE, CREATE_UNICODE_ENVIRONMENT, environment_block(environment).data(),
                     nullptr, &startup, &child) == 0) {
    const std::string reason = error_text(GetLastError());
    fail("cannot start {}: {}", to_text(program), replace_all(reason, "%1", "it"));
  }
  const Handle process(child.hProcess);
  CloseHandle(child.hThread);
  WaitForSingleObject(process.get(), INFINITE);
  throw_if_interrupted();
  DWORD code = 1;
  GetExitCodeProcess(process.get(), &code);
  return code;
}

Terminal open_terminal(Stream stream) {
  DWORD mode = 0;
  if (GetConsoleMode(to_handle(stream), &mode) == 0) return {};
  return {true, SetConsoleMode(to_handle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0};
}

std::optional<std::string> write_stream(Stream stream, std::string_view text) {
  HANDLE handle = to_handle(stream);
  DWORD written = 0;
  if (DWORD mode = 0; GetConsoleMode(handle, &mode) != 0) {
    // The console takes UTF-16 whatever its code page; pipes and files get UTF-8.
    const std::wstring wide = to_wide(text);
    WriteConsoleW(handle, wide.data(), static_cast<DWORD>(wide.size()), &written, nullptr);
    return std::nullopt;
  }
  while (!text.empty() &&
         WriteFile(handle, text.data(), static_cast<DWORD>(text.size()), &written, nullptr) != 0) {
    text.remove_prefix(written);
  }
  return text.empty() ? std::nullopt : std::optional(error_text(GetLastError()));
}

}  // namespace wheelrepair
