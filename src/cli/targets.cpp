#include "cli/targets.hpp"

#include "base/error.hpp"
#include "base/paths.hpp"

namespace wheelrepair {
namespace {

bool has_wildcard(std::string_view text) {
  return text.find_first_of("*?") != std::string_view::npos;
}

/// The words around `target` that may be one path, if it lost its quotes.
std::optional<std::string> unquoted_path(const Path& target, const Strings& words) {
  const auto word = std::ranges::find(words, target, clean_path);
  if (word == words.end()) return std::nullopt;
  const auto is_piece = [](const std::string& text) {
    return !text.starts_with('-') && !(iends_with(text, ".whl") && file_info(clean_path(text)));
  };
  auto first = word;
  // The piece before it is an option's value.
  if (word - words.begin() >= 2 && word[-2].starts_with('-') && is_piece(word[-1])) --first;
  if (word - words.begin() >= 1 && word[-1].starts_with("--") && contains(word[-1], "=")) --first;
  const auto last = std::find_if_not(word + 1, words.end(), is_piece);
  const std::string joined = join({first, last}, " ");
  const bool looks_whole = iends_with(*word, ".whl") && !file_info(clean_path(joined));
  return last - first > 1 && !looks_whole ? std::optional(joined) : std::nullopt;
}

}  // namespace

std::vector<Path> expand_targets(const Strings& words) {
  std::vector<Path> targets;
  for (const std::string& word : words) {
    const Path path = clean_path(word);
    std::vector<Path> found;
    if (has_wildcard(word) && !file_info(path)) found = expand_wildcards(path);
    if (found.empty()) found = {path};
    for (const Path& match : found) add_once(targets, match);
  }
  return targets;
}

void require_target(const Path& target, const Arguments& arguments) {
  if (file_info(target)) return;
  if (arguments.near_command && target == clean_path(arguments.targets.front())) {
    throw Error(fmt::format("{}: no such command, file or folder", to_text(target)),
                fmt::format("did you mean `wheelrepair {}`?", *arguments.near_command));
  }
  const auto whole = unquoted_path(target, arguments.words);
  throw Error(
      fmt::format("{}: {}", to_text(target),
                  has_wildcard(to_text(target)) ? "no file matches" : "no such file or folder"),
      whole ? fmt::format("a path with spaces needs quotes: \"{}\"", *whole) : "");
}

}  // namespace wheelrepair
