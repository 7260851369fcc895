// The process and its terminal, in system_posix.cpp and system_win32.cpp.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {

/// What separates the items of PATH and of list options.
extern const std::string_view kListSeparators;

Path to_path(std::string_view text);
std::string to_text(const Path& path);

/// Unicode's simple case mappings.
char16_t to_lower_case(char16_t c);
char16_t to_upper_case(char16_t c);

unsigned long process_id();
/// It need not exist.
Path temporary_folder();
/// Lets a read-only file or folder be removed, if it can.
void make_writable(const Path& path);

/// Makes Ctrl-C and its relatives call request_interrupt, and makes a write to a closed stream or
/// pipe fail instead of ending the process or landing in another file.
void prepare_process();

/// Runs it with no shell, and returns its exit code. It has our stdin, to ask for a PIN, and writes
/// all to our stderr. Throws Error if it cannot be started.
long long run_program(const Path& program, const std::vector<std::string>& arguments,
                      const Environment& environment);

enum class Stream : std::uint8_t { out, err };

struct Terminal {
  bool present = false;
  bool understands_escapes = false;
};

/// Also switches a Windows console to escape sequences.
Terminal open_terminal(Stream stream);
/// Why not all of it was written, if so.
std::optional<std::string> write_stream(Stream stream, std::string_view text);

}  // namespace wheelrepair
