// Runs a program as its debugger, which is told of every DLL load and every crash, in child
// processes too. In watch_win32.cpp; elsewhere it cannot.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/paths.hpp"

namespace wheelrepair {

/// The start of the text that a watched process sends us with OutputDebugStringA.
constexpr std::string_view kMessagePrefix = "wheelrepair: ";

struct Launch {
  Path program;
  Strings arguments;
  Environment environment;
  Path folder;  ///< Empty for the current one.
  std::chrono::milliseconds time_limit{};
};

/// An index into `Watched::images`, which also tells the time: a later load has a higher one.
using ImageId = std::size_t;

struct Watched {
  /// A program or DLL, each time that a process maps it.
  struct Image {
    Path path;
    ImageId process = 0;             ///< The image of its program.
    std::vector<ImageId> callers;    ///< Whose code called the loader, innermost first.
    std::optional<ImageId> gone_at;  ///< The next load after its unloading.

    [[nodiscard]] bool is_gone_by(ImageId time) const { return gone_at && *gone_at <= time; }
  };

  struct Crash {
    std::uint32_t code = 0;
    std::vector<ImageId> stack;  ///< Innermost first.
    bool is_fatal = false;       ///< Else something caught it, as ctypes and the loader do.
  };

  struct Message {
    ImageId process = 0;
    std::string text;
  };

  std::optional<std::uint32_t> exit_code;  ///< Unset if it ran out of time.
  std::vector<Image> images;
  std::vector<Crash> crashes;  ///< The last of each process.
  std::vector<Message> messages;
  std::vector<ImageId> stuck_in;  ///< The main threads' stacks, when time ran out.
  std::string output;             ///< The end of stdout and stderr.
};

/// Throws Error outside Windows. `what` is the command or option.
void require_windows(std::string_view what);
Path windows_folder();

/// When it returns or throws, none of the processes is left.
Watched watch(const Launch& launch);

}  // namespace wheelrepair
