#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cwctype>
#include <system_error>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace wheelrepair {
namespace {

int to_descriptor(Stream stream) {
  return stream == Stream::out ? STDOUT_FILENO : STDERR_FILENO;
}

char16_t map_case(char16_t c, std::wint_t (*map)(std::wint_t, locale_t)) {
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return unicode == nullptr ? c : static_cast<char16_t>(map(c, unicode));
}

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

const std::string_view kListSeparators = ";:";

Path to_path(std::string_view text) {
  return text;
}

std::string to_text(const Path& path) {
  return path.string();
}

char16_t to_lower_case(char16_t c) {
  return map_case(c, ::towlower_l);
}

char16_t to_upper_case(char16_t c) {
  return map_case(c, ::towupper_l);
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

Path temporary_folder() {
  std::error_code ignored;
  return std::filesystem::temp_directory_path(ignored);
}

void make_writable(const Path& path) {
  std::error_code ignored;
  std::filesystem::permissions(path, std::filesystem::perms::owner_write,
                               std::filesystem::perm_options::add, ignored);
}

void prepare_process() {
  // A closed stream's number would go to the next file opened. This one refuses writes.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/", O_RDONLY);
  }
  std::signal(SIGPIPE, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(signal, [](int) { request_interrupt(); });
    if (signal == SIGHUP && before == SIG_IGN) std::signal(signal, SIG_IGN);  // Under nohup.
  }
  // Passing a file size limit then fails the write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // A command holds all of its wheels open, and all of their outputs.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

long long run_program(const Path& program, const Strings& arguments,
                      const Environment& environment) {
  Strings words = {program.string()};
  append(words, arguments);
  Strings variables;
  for (const auto& [name, value] : environment)
    variables.push_back(fmt::format("{}={}", name, value));
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int failure = ::posix_spawn(&child, program.c_str(), &actions, nullptr,
                                    pointers_to(words).data(), pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    fail("cannot start {}: {}", program.string(), std::generic_category().message(failure));
  int status = 0;
  if (::waitpid(child, &status, 0) < 0) fail("lost sight of {}", program.string());
  throw_if_interrupted();
  constexpr int kSignalled = 128;
  return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
}

Terminal open_terminal(Stream stream) {
  const bool present = ::isatty(to_descriptor(stream)) != 0;
  return {present, present};
}

std::optional<std::string> write_stream(Stream stream, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(to_descriptor(stream), text.data(), text.size());
    if (count < 0) return std::generic_category().message(errno);
    text.remove_prefix(static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

}  // namespace wheelrepair
