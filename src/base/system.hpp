// The process and its terminal, in system_posix.cpp and system_win32.cpp.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace wheelrepair {

/// What separates the items of PATH and of list options.
extern const std::string_view kListSeparators;

Path to_path(std::string_view text);
std::string to_text(const Path& path);

unsigned long process_id();

/// Makes Ctrl-C and its relatives call request_interrupt.
void handle_interrupts();

enum class Stream : std::uint8_t { out, err };

struct Terminal {
  bool present = false;
  bool understands_escapes = false;
};

/// Also switches a Windows console to escape sequences.
Terminal open_terminal(Stream stream);
void write_stream(Stream stream, std::string_view text);

}  // namespace wheelrepair
