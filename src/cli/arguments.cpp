// Joins the command line with the options file, and judges the two together.
#include "cli/arguments.hpp"

#include "api/settings.hpp"
#include "base/error.hpp"
#include "cli/parser.hpp"

namespace wheelrepair {
namespace {

/// Into CLI11's spelling from those of argparse, delvewheel and cmd.exe.
Strings respell(const Strings& words) {
  Strings result;
  for (const std::string& word : words) {
    if (const std::size_t quote = word.find("\" "); quote != std::string::npos &&
                                                    std::ranges::count(word, '"') % 2 == 1 &&
                                                    !trim(word.substr(quote + 1)).empty()) {
      throw UsageError(fmt::format("these arguments ran together: {}", word),
                       "a backslash before a closing quote escapes it; leave that backslash out");
    }
    const std::size_t equals = word.find('=');
    if (word.starts_with('-') && equals != std::string::npos &&
        (equals == 2 || (word.starts_with("--") && equals + 1 == word.size()))) {
      result.insert(result.end(), {word.substr(0, equals), word.substr(equals + 1)});
    } else if (word == "/?") {
      result.emplace_back("--help");
    } else {
      result.push_back(word == "-change" ? "--change" : word);
    }
  }
  return result;
}

/// The values of an option that is needed before the command line can be parsed.
std::vector<Path> paths_after(const std::string& option, const Strings& words) {
  std::vector<Path> paths;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].starts_with(option + '='))
      paths.push_back(clean_path(words[i].substr(option.size() + 1)));
    if (i > 0 && words[i - 1] == option) paths.push_back(clean_path(words[i]));
  }
  return paths;
}

/// A checkout's pyproject.toml may be a stranger's.
void require_harmless(const Config::Entry& entry, const Arguments& arguments) {
  const bool runs_code =
      arguments.options.observe || has(Strings{"test", "doctor"}, arguments.command);
  if (!has(Strings{"observe", "in-place", "sign"}, entry.key) &&
      !(runs_code && has(Strings{"script", "python", "catalog"}, entry.key)))
    return;
  throw UsageError(fmt::format("`{}` could run code or replace the input, so it is not taken from "
                               "a file that was only found",
                               entry.key),
                   "pass it on the command line, or name the file: `--config pyproject.toml`");
}

/// A file's folder options are for other commands, so only `given` ones are a mistake.
void require_one_kind_of_check(const Arguments& given, const Arguments& all) {
  if (all.targets.empty() && all.options.gpu.empty()) {
    throw UsageError("TARGET is required",
                     "name a wheel, or pass `--gpu CARD` to judge CUDA and cuDNN before a build");
  }
  if (all.targets.empty() && !(given.options.cpu + given.options.windows).empty())
    throw UsageError("`--cpu` and `--windows` judge a wheel, and none is named");
  const auto names_folder = [](const auto& root) { return !root.second.empty(); };
  if (!all.targets.empty() &&
      (!given.options.add_path.empty() || std::ranges::any_of(given.options.roots, names_folder))) {
    throw UsageError("`check` judges a target by itself, so it takes no folder to search",
                     "`wheelrepair show` says what a repair would take from there");
  }
}

[[noreturn]] void blame(const Config::Entry& entry, const UsageError& error) {
  throw UsageError(entry.place + ": " + error.what(), error.hint());
}

std::optional<UsageError> fault_of(const Arguments& arguments) {
  try {
    const Settings valid(arguments.options, arguments.catalog);
    return std::nullopt;
  } catch (const UsageError& error) {
    return error;
  }
}

Arguments with_config(const Config& config, const Parsed& parsed) {
  std::vector<std::pair<const Config::Entry*, Arguments>> before;  // Each entry that applies.
  Arguments arguments = parsed.arguments;
  for (const Config::Entry& entry : config.entries) {
    try {
      std::optional<Arguments> next = parsed.take(config, entry);
      if (!next) continue;
      if (!config.is_named) require_harmless(entry, parsed.arguments);
      before.emplace_back(&entry, std::exchange(arguments, std::move(*next)));
    } catch (const UsageError& error) {
      blame(entry, error);
    }
  }
  // One option may need another, so the last entry that found all well is at fault.
  if (const auto fault = fault_of(arguments)) {
    const auto last = std::find_if(before.rbegin(), before.rend(),
                                   [](const auto& step) { return !fault_of(step.second); });
    if (last != before.rend()) blame(*last->first, *fault);
  }
  arguments.config = config.file;
  arguments.versions_are_from_config = parsed.arguments.options.set_version.empty();
  return arguments;
}

}  // namespace

Arguments parse_arguments(const Strings& words) {
  const Strings spelled = respell(words);
  const std::vector<Path> named = paths_after("--config", spelled);
  const bool only_asks = (!spelled.empty() && spelled.front() == "explain") ||
                         std::ranges::any_of(spelled, [](const std::string& word) {
                           return has(Strings{"-h", "--help", "-V", "--version"}, word);
                         });
  const Config config =
      only_asks ? Config()
                : read_config(named.empty() ? std::nullopt : std::optional(named.back()));
  // A catalog's locations bring options of their own, so it is read first.
  std::vector<Path> catalogs = paths_after("--catalog", spelled);
  const auto entry = std::ranges::find(config.entries, "catalog", &Config::Entry::key);
  for (const std::string& path :
       catalogs.empty() && entry != config.entries.end() ? entry->values : Strings())
    catalogs.push_back(clean_path(config.from_its_folder(path)));

  const Parsed parsed = parse_words(load_catalog(catalogs), spelled);
  const Arguments& given = parsed.arguments;
  Arguments arguments = given.help || config.entries.empty() ? given : with_config(config, parsed);
  if (arguments.command == "repair" && !arguments.options.observe &&
      (given.options.script || given.options.python))
    throw UsageError("`--script` and `--python` are for `--observe`",
                     "add it, or see `wheelrepair test --help`");
  if (arguments.command == "check") require_one_kind_of_check(given, arguments);
  if (arguments.command == "index" && arguments.site.empty())
    throw UsageError("`index` needs a folder to write to", "pass `-w DIR`");
  return arguments;
}

}  // namespace wheelrepair
