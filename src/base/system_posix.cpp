#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/parallel.hpp"
#include "base/system.hpp"
#include "wheelrepair/wheelrepair.hpp"

namespace wheelrepair {
namespace {

std::FILE* to_file(Stream stream) {
  return stream == Stream::out ? stdout : stderr;
}

}  // namespace

const std::string_view kListSeparators = ";:";

Path to_path(std::string_view text) {
  return text;
}

std::string to_text(const Path& path) {
  return path.string();
}

Environment current_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

unsigned long process_id() {
  return static_cast<unsigned long>(::getpid());
}

void handle_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(signal, [](int) { request_interrupt(); });
    if (signal == SIGHUP && before == SIG_IGN) std::signal(signal, SIG_IGN);  // Under nohup.
  }
  // Passing a file size limit then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

Terminal open_terminal(Stream stream) {
  const bool present = ::isatty(::fileno(to_file(stream))) != 0;
  return {present, present};
}

void write_stream(Stream stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), to_file(stream));
  std::fflush(to_file(stream));
}

}  // namespace wheelrepair
