// Every command and option. They are in one file because CLI11's header is slow to compile and
// lint.
#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "api/settings.hpp"
#include "base/error.hpp"
#include "base/paths.hpp"
#include "pe/audit.hpp"

namespace wheelrepair {
namespace {

constexpr std::string_view kExamples = R"(Examples:
  wheelrepair dist\torch-*.whl                  repair into .\wheelhouse
  wheelrepair dist\*.whl --gpu "GTX 1060"       and fail unless it runs on that card
  wheelrepair check --gpu "GTX 1060"            before a build: will this CUDA do?
  wheelrepair show dist\torch-*.whl             what a repair would add, and from where
  wheelrepair why libomp.dll dist\torch-*.whl   who needs a DLL, and which copy wins
  wheelrepair check wheelhouse\*.whl --gpu 6.1  would it work on a clean machine?
  wheelrepair test wheelhouse\*.whl             run it, and watch every DLL that it loads
  wheelrepair index wheelhouse\*.whl -w site    a package index to install them from
  wheelrepair doctor                            why does this environment not work?
  wheelrepair explain 126                       what an error, or a finding's code, means

`repair` is the default command; `wheelrepair COMMAND --help` lists a command's options.
Exit codes: 0 success, 1 failure, 2 wrong usage.)";

std::string version_text() {
  const auto lief = pe::lief_version();
  return fmt::format("wheelrepair {} ({})\n", version(),
                     lief ? "with LIEF " + *lief : "without LIEF");
}

/// cmd.exe passes single quotes on, and scripts double ones.
std::string unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted =
      text.size() > 1 && text.front() == text.back() && has(std::string_view("'\""), text.front());
  return std::string(is_quoted ? trim(text.substr(1, text.size() - 2)) : text);
}

std::uint64_t parse_size(const std::string& value) {
  const std::map<std::string, double> units = {
      {"", 1},    {"b", 1},    {"k", 1e3},       {"kb", 1e3},      {"m", 1e6},      {"mb", 1e6},
      {"g", 1e9}, {"gb", 1e9}, {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}};
  const std::string text = lower(unquoted(value));
  const std::string digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto unit = units.find(std::string(trim(std::string_view(text).substr(digits.size()))));
  double number = 0;
  if (unit == units.end() || !CLI::detail::lexical_cast(digits, number) ||
      number * unit->second < 1 || number * unit->second > 1e18) {
    throw UsageError(fmt::format("`--max-size {}` is no size", value),
                     "write it as 2GiB, 1.5GB or 100MB");
  }
  return static_cast<std::uint64_t>(number * unit->second);
}

/// A backslash is no escape, and an apostrophe within a word no quote: C:\Users\O'Brien is a path.
Strings split_command(std::string_view text) {
  Strings words;
  char quote = 0;
  bool is_in_word = false;
  for (const char c : text) {
    const bool is_gap = quote == 0 && has(std::string_view(" \t\r\n"), c);
    const bool opens = quote == 0 && (c == '"' || (c == '\'' && !is_in_word));
    if (!is_gap && !is_in_word) words.emplace_back();
    is_in_word = !is_gap;
    if (opens || c == quote) {
      quote = opens ? c : '\0';
    } else if (!is_gap) {
      words.back() += c;
    }
  }
  // The text is not repeated, since it may hold a password.
  if (quote != 0) throw UsageError("`--sign` has a quote that is never closed");
  if (words.empty()) throw UsageError("`--sign` names no program");
  return words;
}

std::string parse_base_url(const std::string& value) {
  const std::string url = unquoted(value);
  if (!matches_any({"http://?*", "https://?*"}, url) ||
      url.find_first_of(" \"<>#?\\") != std::string::npos || printable(url) != url)
    throw UsageError(fmt::format("`--base-url {}` is no address of a folder", value),
                     "it starts with https://, and has no space, ? or #");
  return url.ends_with('/') ? url : url + '/';
}

/// Without CLI11's "TEXT ... REQUIRED" and "Excludes:".
class PlainHelp : public CLI::Formatter {
 public:
  PlainHelp() {
    enable_footer_formatting(false);
    label("POSITIONALS", "Arguments");
    label("SUBCOMMAND", "COMMAND");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_name();
    const bool has_value = !option->get_positional() && option->get_items_expected_max() > 0;
    return has_value ? ' ' + type.substr(0, type.find(':')) : "";
  }
};

class Parser {
 public:
  explicit Parser(std::shared_ptr<const Catalog> catalog)
      : app_("Makes a Windows Python wheel self-contained, or says why it will not load.",
             "wheelrepair") {
    result_.catalog = std::move(catalog);
    app_.footer(std::string(kExamples));
    app_.formatter(std::make_shared<PlainHelp>());
    app_.option_defaults()->group("Options");
    app_.set_help_flag("-h,--help", "Print this help")->group("Options");
    app_.set_version_flag("-V,--version", version_text(), "Print the version");
    app_.require_subcommand(1);
    app_.allow_windows_style_options(false);
    define_repair();
    define_show();
    define_why();
    define_check();
    define_test();
    define_index();
    define_doctor();
    define_explain();
    define_needed();
    define_replace_needed();
  }

  Arguments parse(Strings words) {
    result_.words = words;
    put_command_first(words);
    std::ranges::reverse(words);
    try {
      app_.parse(words);
      result_.command = app_.get_subcommands().front()->get_name();
    } catch (const CLI::CallForVersion&) {
      result_.help = version_text();
    } catch (const CLI::CallForHelp&) {
      result_.help = app_.help();
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what(), usage_hint());
    }
    return settled();
  }

  std::optional<Arguments> take(const Config& config, const Config::Entry& entry) {
    CLI::Option* const option =
        app_.get_subcommands().front()->get_option_no_throw("--" + entry.key);
    if (option == nullptr) require_known(entry.key);
    if (option == nullptr || is_overruled(*option)) return std::nullopt;
    // Only `mangle` has a default that depends on the wheel.
    if (entry.flag == false && entry.key != "mangle") return std::nullopt;
    if (entry.flag.has_value() != (option->get_items_expected_max() == 0)) {
      throw UsageError(fmt::format("`{}` takes {}", entry.key,
                                   entry.flag ? "a value, not true" : "true or false"));
    }
    for (const CLI::Option* other : option->get_excludes()) {
      if (entry.flag != false && taken_.contains(other))
        throw UsageError(fmt::format("`{}` contradicts `{}`", entry.key, other->get_single_name()));
    }
    if (entry.flag == false) {
      options_.mangle = false;
    } else if (entry.key == "sign" && entry.is_list) {
      options_.sign = entry.values;
    } else {
      for (const std::string& value : values_for(*option, config, entry)) set(*option, value);
      taken_.insert(option);
    }
    return settled();
  }

 private:
  [[nodiscard]] Arguments settled() const {
    Arguments arguments = result_;
    if (quiet_) arguments.verbosity = -1;
    // The library takes its default for "not given".
    if (is_wheel_dir_given_ && options_.wheel_dir == Options().wheel_dir)
      arguments.options.wheel_dir = "." / options_.wheel_dir;
    return arguments;
  }

  /// Whether the command line decides, or has no use for a file's option.
  [[nodiscard]] bool is_overruled(const CLI::Option& option) const {
    const auto is_given = [](const CLI::Option* one) { return one->count() > 0; };
    if (is_given(&option) || std::ranges::any_of(option.get_excludes(), is_given)) return true;
    const std::string& key = option.get_single_name();
    const bool is_for_folders = std::ranges::all_of(
        result_.targets, [](const std::string& target) { return is_folder(clean_path(target)); });
    if (is_for_folders && (key == "wheel-dir" || has(kOptionsOfWheels, "--" + key))) return true;
    if (key == "wheel-dir") return options_.in_place;
    if (key == "in-place") return is_wheel_dir_given_;
    return key == "force" && result_.command == "index";
  }

  static Strings values_for(const CLI::Option& option, const Config& config,
                            const Config::Entry& entry) {
    if (entry.flag) return {"true"};
    // On the command line, a second one replaces the first, as in delvewheel.
    if (entry.key == "namespace-pkg") return {join(entry.values, ";")};
    const std::string type = option.get_type_name();
    const bool takes_many =
        has(Strings{"NAMES", "PATTERNS", "DIRS", "CARDS", "REQUIREMENT", "[NAME=]VERSION"}, type) ||
        entry.key == "catalog";
    if (entry.values.size() > 1 && !takes_many)
      throw UsageError(fmt::format("`{}` takes one value, not a list", entry.key));
    Strings values = entry.values;
    if (has(Strings{"DIRS", "FILE", "EXE"}, type) || option.check_name("-w")) {
      for (std::string& value : values) value = config.from_its_folder(value, type == "DIRS");
    }
    return values;
  }

  /// It leaves no count, which tells what the command line gave.
  static void set(CLI::Option& option, const std::string& value) {
    try {
      option.add_result(value)->run_callback();
      option.clear();
    } catch (const CLI::Error& error) {
      throw UsageError(error.what());
    }
  }

  void require_known(const std::string& key) const {
    Strings known;
    for (const std::string& command : commands_) {
      for (const CLI::Option* option : app_.get_subcommand(command)->get_options())
        append(known, option->get_lnames());
    }
    if (has(known, key)) return;
    const auto meant = near_miss(key, known);
    throw UsageError(fmt::format("`{}` is no option", key),
                     meant ? fmt::format("did you mean `{}`?", *meant)
                           : "the keys are the long options, without their dashes");
  }

  [[nodiscard]] std::string usage_hint() const {
    if (result_.near_command)
      return fmt::format("did you mean `wheelrepair {}`?", *result_.near_command);
    if (app_.get_subcommands().empty()) return "see `wheelrepair --help`";
    const CLI::App& command = *app_.get_subcommands().front();
    Strings known;
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    for (const std::string& word : result_.words) {
      const std::string name = word.substr(0, word.find('='));
      if (!name.starts_with("--") || name.size() == 2 || has(known, name)) continue;
      for (const std::string& other : commands_) {
        if (app_.get_subcommand(other)->get_option_no_throw(name) != nullptr)
          return fmt::format("`{}` is an option of `wheelrepair {}`", name, other);
      }
      if (const auto meant = near_miss(name, known))
        return fmt::format("did you mean `{}`?", *meant);
    }
    return fmt::format("see `wheelrepair {} --help`", command.get_name());
  }

  void put_command_first(Strings& words) {
    if (words.empty())
      throw UsageError("no wheel is given",
                       "try `wheelrepair dist\\torch-*.whl`, or see `wheelrepair --help`");
    if (words.front() == "help" && !file_info("help")) {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    if (has(Strings{"-h", "--help", "-V", "--version"}, words.front())) return;
    const auto first = std::ranges::find_if(words, [](const std::string& word) {
      return !has(Strings{"-v", "-vv", "--verbose", "-q", "--quiet", "--json"}, word);
    });
    if (first != words.end() && has(commands_, *first)) {
      std::rotate(words.begin(), first, first + 1);
    } else {
      const bool is_bare_word =
          first != words.end() && first->find_first_of("./\\-*") == std::string::npos;
      if (is_bare_word && !file_info(clean_path(*first)))
        result_.near_command = near_miss(*first, commands_);
      words.insert(words.begin(), "repair");
    }
  }

  CLI::App& define_command(const std::string& name, const std::string& purpose,
                           std::string_view example) {
    commands_.push_back(name);
    CLI::App& command = *app_.add_subcommand(name, purpose)->group("Commands");
    command.get_help_ptr()->group("Options");
    command.footer(fmt::format("Example:\n  wheelrepair {} {}", name, example));
    command.add_flag("--json", result_.json, "Print one JSON document");
    command.add_flag_function(
        "-v,--verbose", [this](std::int64_t) { result_.verbosity = 1; }, "Say more");
    command.add_flag("-q,--quiet", quiet_, "Say less; no progress");
    add_repeatable(command, "--config", "FILE",
                   "Options in TOML (default: [tool.wheelrepair] of pyproject.toml)",
                   [](const std::string&) {});
    return command;
  }

  /// Each occurrence takes exactly one word, so that it cannot swallow the wheels after it.
  template <typename Take>
  static CLI::Option* add_repeatable(CLI::App& command, const std::string& names,
                                     const std::string& type, const std::string& help,
                                     const Take& take) {
    return command.add_option_function<std::string>(names, take, help)
        ->type_name(type)
        ->trigger_on_parse();
  }

  static CLI::Option* add_names(CLI::App& command, const std::string& names, Strings& into,
                                const std::string& help) {
    return add_repeatable(command, names, "NAMES", help, [&into](const std::string& list) {
      // Quotes around a whole list survive when a script passes it on.
      for (std::string& name : split_list(replace_all(replace_all(list, "\"", ""), ",", ";")))
        into.push_back(std::move(name));
    });
  }

  static void add_folders(CLI::App& command, const std::string& name, std::vector<Path>& into,
                          const std::string& help) {
    add_repeatable(command, name, "DIRS", help, [&into](const std::string& list) {
      for (const std::string& folder : split_list(list)) into.push_back(clean_path(folder));
    })->group("Finding DLLs");
  }

  CLI::Option* add_targets(CLI::App& command) {
    return command
        .add_option("TARGET", result_.targets, "Wheels or installed package folders; * is expanded")
        ->required();
  }

  void add_root_options(CLI::App& command) {
    add_names(command, "--exclude,--no-dll", options_.exclude,
              "DLLs that the target machine has; * matches any text");
    command
        .add_option("--lib-dir", options_.lib_dir,
                    "A folder of the wheel whose DLLs the package loads itself")
        ->type_name("DIR");
    command.add_flag("--analyze-existing", options_.analyze_existing,
                     "Follow every DLL in the wheel, imported or not");
    command.add_flag("--analyze-existing-exes", options_.analyze_existing_exes,
                     "Give every program in the wheel its DLLs");
    add_repeatable(command, "--catalog", "FILE",
                   "More DLL families and locations, ahead of the built-in ones",
                   [](const std::string&) {});
    command.add_option("-j,--jobs", options_.jobs, "Threads (default: one for each core)")
        ->type_name("N")
        ->check(CLI::Range(1, 256).description(""));
  }

  void add_search_options(CLI::App& command) {
    add_root_options(command);
    add_names(command, "--include,--add-dll", options_.include,
              "DLLs to bundle although nothing imports them; * matches any text");
    add_location_options(command);
  }

  void add_location_options(CLI::App& command) {
    add_folders(command, "--add-path", options_.add_path, "Folders to search first");
    for (const LocationRule& rule : result_.catalog->locations) {
      if (rule.flag.empty() || command.get_option_no_throw("--" + rule.flag) != nullptr) continue;
      add_folders(command, "--" + rule.flag, options_.roots[rule.flag],
                  fmt::format("Where {} is installed", rule.name));
    }
  }

  void add_plan_options(CLI::App& command) {
    add_search_options(command);
    command.option_defaults()->group("Mangling");
    CLI::Option* const on = command.add_flag_callback(
        "--mangle", [this] { options_.mangle = true; },
        "Rename added DLLs (the default, except for torch), and the wheel's C++ runtime");
    command
        .add_flag_callback(
            "--no-mangle-all", [this] { options_.mangle = false; }, "Rename no DLL")
        ->excludes(on);
    add_names(command, "--no-mangle", options_.no_mangle,
              "DLLs that keep their names; * matches any text");
    add_names(command, "--mangle-existing", options_.mangle_existing,
              "DLLs in the wheel to rename too; * matches any text");
    command.add_flag("--keep-signed", options_.keep_signed, "Never edit a signed file");
    command.add_flag("--ignore-existing,--ignore-in-wheel", options_.ignore_existing,
                     "Never edit a DLL that is already in the wheel");
    command.add_flag("--with-mangle", options_.with_mangle,
                     "With --ignore-existing: edit those DLLs after all");

    command.option_defaults()->group("Layout");
    command
        .add_option("-L,--lib-sdir", options_.lib_sdir,
                    "Suffix of the folder for added DLLs (default: .libs)")
        ->type_name("SUFFIX")
        ->take_last();
    add_repeatable(command, "--namespace-pkg", "NAMES", "Namespace packages, such as a.b",
                   [this](const std::string& list) {
                     options_.namespace_pkg = split_list(replace_all(list, ",", ";"));
                   });
    command.add_flag("--custom-patch", options_.custom_patch,
                     "Put the loader snippet only at `# delvewheel: patch` lines");
    command.add_flag("--include-symbols", options_.include_symbols, "Add the DLLs' .pdb files");
    command.add_flag("--include-imports", options_.include_imports, "Add the DLLs' .lib files");

    // delvewheel's options that have nothing left to do.
    command.option_defaults()->group("");
    command.add_flag("--strip");
    command.add_flag("--no-diagnostic");
    command.add_option("--extract-dir");
    command.option_defaults()->group("Options");
  }

  void add_version_options(CLI::App& command) {
    add_repeatable(command, "--local-version", "LABEL",
                   "What follows the + in every wheel's version: cu126.pascal",
                   [this](const std::string& label) { options_.local_version = unquoted(label); })
        ->group("Version");
    add_repeatable(
        command, "--set-version", "[NAME=]VERSION", "A project's public version: torch=2.7.1",
        [this](const std::string& text) { options_.set_version.push_back(unquoted(text)); })
        ->group("Version");
  }

  void add_size_options(CLI::App& command) {
    command.option_defaults()->group("Size");
    add_names(command, "--drop", options_.drop, "Files or folders to leave out; * matches any text")
        ->type_name("PATTERNS");
    command.add_flag("--slim", options_.slim,
                     "Leave out torch's static libraries, debug files and tests");
    add_repeatable(command, "--require", "REQUIREMENT",
                   "Require this project, and leave its DLLs to it",
                   [this](const std::string& text) { options_.require.push_back(unquoted(text)); });
    add_repeatable(command, "--max-size", "SIZE",
                   "Move DLLs into companion wheels, to keep each file below this: 2GiB, 100MB",
                   [this](const std::string& size) { options_.max_size = parse_size(size); });
    command
        .add_option("--compression-level", options_.compression_level,
                    "For new and changed files: 0 (none) to 12 (default: 6)")
        ->type_name("N");
    command.option_defaults()->group("Options");
  }

  void add_gpu_option(CLI::App& command, const std::string& help) {
    add_repeatable(command, "--gpu", "CARDS", help + R"(: "GTX 1060", V100, 6.1, "5.0;6.0")",
                   [this](const std::string& list) { options_.gpu.push_back(list); });
  }

  void add_machine_options(CLI::App& command) {
    add_gpu_option(command, "The cards that its GPU code must run on");
    command
        .add_option("--windows", options_.windows,
                    "The oldest Windows that it must run on: 7, 8.1, 10, 1809, 11, server-2019")
        ->type_name("RELEASE");
    command
        .add_option("--cpu", options_.cpu,
                    "The oldest processor that it must run on: x86-64-v2, v3, avx2")
        ->type_name("LEVEL");
  }

  void define_repair() {
    CLI::App& command =
        define_command("repair", "Bundle the DLLs that a wheel or package folder needs",
                       R"(dist\torch-*.whl -w wheelhouse)");
    add_targets(command);
    add_repeatable(command, "-w,--wheel-dir", "DIR",
                   "Where repaired wheels go (default: wheelhouse)",
                   [this](const std::string& folder) {
                     options_.wheel_dir = clean_path(folder);
                     is_wheel_dir_given_ = true;
                   });
    command.add_flag("--in-place", options_.in_place, "Replace the input wheel");
    command.add_flag(
        "--observe", options_.observe,
        "Bundle what a run loads too, and test the result. This runs the wheel's code");
    add_trial_options(command);
    command.add_flag("--force", options_.force, "Write the output in spite of errors");
    add_repeatable(command, "--sign", "COMMAND",
                   "Your signing tool; the files to sign become its last arguments",
                   [this](const std::string& text) { options_.sign = split_command(text); });
    add_machine_options(command);
    add_plan_options(command);
    add_size_options(command);
    add_version_options(command);
  }

  void define_show() {
    CLI::App& command =
        define_command("show", "Print the dependency tree and what a repair would add",
                       R"(dist\torch-*.whl --dot > torch.dot)");
    add_targets(command);
    command.add_flag("--dot", result_.dot, "Print the graph for Graphviz")->excludes("--json");
    command
        .add_flag("--size", result_.size,
                  "Say where the packed bytes go, and what each option would save")
        ->excludes("--dot");
    command
        .add_flag("--markdown", result_.markdown,
                  "Print the text for a release page of repaired wheels")
        ->excludes("--json", "--dot", "--size");
    add_machine_options(command);
    add_plan_options(command);
    add_size_options(command);
    add_version_options(command);
  }

  void define_why() {
    CLI::App& command = define_command("why", "Say who needs a DLL, and which copy of it wins",
                                       R"(cupti64_* dist\torch-*.whl)");
    command.add_option("NAME", result_.dll, "A DLL's name; * matches any text")->required();
    add_targets(command);
    add_gpu_option(command, "Choose as a repair for these cards would");
    add_search_options(command);
  }

  void define_check() {
    CLI::App& command = define_command(
        "check", "Fail unless it would work on a machine with only Python and a GPU driver",
        R"(wheelhouse\*.whl --gpu "GTX 1060" --strict)");
    add_targets(command)->required(false)->description(
        "Wheels or package folders; with none, --gpu judges the CUDA and cuDNN that a build would "
        "use");
    command.add_flag("--strict", result_.strict, "Fail on warnings too");
    add_machine_options(command);
    add_root_options(command);
    add_location_options(command);
  }

  void add_trial_options(CLI::App& command) {
    add_repeatable(command, "--script", "FILE",
                   "The Python script to run (default: import everything)",
                   [this](const std::string& file) { options_.script = clean_path(file); });
    add_repeatable(command, "--python", "EXE",
                   "The interpreter (default: the first on PATH that fits the wheel)",
                   [this](const std::string& file) { options_.python = clean_path(file); });
    command.add_option("--timeout", options_.timeout, "How long the script may run (default: 600)")
        ->type_name("SECONDS")
        ->check(CLI::Range(1, 86400).description(""));
  }

  void define_test() {
    CLI::App& command = define_command("test",
                                       "Install wheels in a temporary folder, and watch every DLL "
                                       "that a script loads. This runs the wheels' code",
                                       R"(wheelhouse\*.whl --script smoke.py)");
    command.add_option("WHEEL", result_.targets, "Wheels to install together; * is expanded")
        ->required();
    add_trial_options(command);
    add_root_options(command);
  }

  void define_index() {
    CLI::App& command = define_command(
        "index", "Write a static package index of repaired wheels, or add them to one",
        R"(wheelhouse\*.whl -w site)");
    command.add_option("WHEEL", result_.targets, "Repaired wheels, of any releases; * is expanded")
        ->required();
    add_repeatable(command, "-w,--index-dir", "DIR",
                   "The index's folder, for a web server (required)",
                   [this](const std::string& folder) { result_.site = clean_path(folder); });
    add_repeatable(command, "--base-url", "URL",
                   "Where the wheels are uploaded (default: into the index)",
                   [this](const std::string& url) { result_.base_url = parse_base_url(url); });
    command.add_flag("--force", options_.force,
                     "List a wheel in spite of errors, or in place of one of its name; if all are "
                     "listed already, move their links");
    add_machine_options(command);
    add_root_options(command);
  }

  void define_doctor() {
    CLI::App& command = define_command("doctor",
                                       "Say whether an environment, or one package, works on this "
                                       "machine. This runs the DLLs' code",
                                       R"(C:\ComfyUI\python_embeded)");
    command.add_option(
        "TARGET", result_.targets,
        "An environment (default: the active one), an installed package's folder, or a wheel");
    add_gpu_option(command, "Judge for these cards in place of this machine's");
    command
        .add_option("--timeout", result_.timeout_seconds,
                    "How long one DLL may take to load (default: 60)")
        ->type_name("SECONDS")
        ->check(CLI::Range(1, 86400).description(""));
    command.add_flag("--strict", result_.strict, "Fail on warnings too");
    add_root_options(command);
    add_folders(command, "--conda-prefix", options_.roots["conda-prefix"],
                "The conda environment, if it is not active");
  }

  void define_explain() {
    define_command("explain", "Say what an error of Windows, or a finding's code, means", "1114")
        .add_option(
            "ERROR", result_.question,
            "Such as 126, 0xc000001d, missing-dll or a whole message; with none, all are listed");
  }

  void define_needed() {
    CLI::App& command =
        define_command("needed", "List the DLLs that one binary imports", "torch_cpu.dll");
    command.add_option("FILE", result_.targets, "A DLL, extension module or program")
        ->required()
        ->expected(1);
  }

  void define_replace_needed() {
    CLI::App& command =
        define_command("replace-needed", "Change the DLL names that one binary imports, in place",
                       "-change zlib.dll zlib1.dll m.pyd");
    command.add_option("FILE", result_.targets, "A DLL, extension module or program")
        ->required()
        ->expected(1);
    command.add_option("--change", result_.changes, "Also written -change; may be repeated")
        ->type_name("OLD NEW")
        ->allow_extra_args(false)
        ->required();
    command.add_flag("--strip")->group("");
  }

  CLI::App app_;
  Strings commands_;
  Arguments result_;
  Options& options_ = result_.options;
  std::set<const CLI::Option*> taken_;  ///< From a file.
  bool quiet_ = false;
  bool is_wheel_dir_given_ = false;
};

}  // namespace

Parsed parse_words(std::shared_ptr<const Catalog> catalog, const Strings& words) {
  const auto parser = std::make_shared<Parser>(std::move(catalog));
  return {parser->parse(words), std::bind_front(&Parser::take, parser)};
}

}  // namespace wheelrepair
