#include "python/modules.hpp"

#include "python/library.hpp"
#include "python/snippet.hpp"

namespace wheelrepair::python {

Modules::Modules(const Sources& sources) : sources_(sources) {
  const auto add = [&](const std::string& path) {
    for (std::string_view part = path; !part.empty() && paths_.insert(lower(part)).second;)
      part = folder_of(part);
  };
  for (const std::string& file : sources.files) {
    if (iends_with(file, ".pth")) {
      read(file);
    } else {
      std::string& known = files_[lower(path_of(file))];
      if (known.size() < file.size()) known = file;  // A package wins over a module.
      add(path_of(file));
    }
  }
  for (const std::string& binary : sources.binaries) {
    add(std::string(folder_of(binary)));
    if (iends_with(binary, ".pyd")) add(extensions_.emplace(lower(path_of(binary)), binary)->first);
  }
}

std::string Modules::path_of(std::string_view file) {
  const std::string_view stem = name_of(file).substr(0, name_of(file).find('.'));
  return stem == "__init__" ? std::string(folder_of(file)) : in_folder(folder_of(file), stem);
}

std::optional<std::string> Modules::find_top(std::string_view name) const {
  if (has_module(std::string(name))) return std::string(name);
  for (const std::string& folder : import_paths_) {
    if (has_module(in_folder(folder, name))) return in_folder(folder, name);
  }
  return std::nullopt;
}

const Script* Modules::script_of(const std::string& path) {
  const auto file = files_.find(lower(path));
  return file == files_.end() ? nullptr : &read(file->second);
}

Strings Modules::extensions_of(const std::string& path) const {
  Strings files;
  const auto script = files_.find(lower(path));
  const bool is_package = script != files_.end() && iequals(folder_of(script->second), path);
  for (auto [entry, last] = extensions_.equal_range(lower(path)); entry != last; ++entry) {
    if (!is_package || iequals(folder_of(entry->second), path)) files.push_back(entry->second);
  }
  return files;
}

std::optional<std::string> Modules::file_of(const std::string& path) const {
  Strings files = extensions_of(path);
  if (files.empty() && files_.contains(lower(path))) files = {files_.at(lower(path))};
  return files.size() == 1 ? std::optional(files[0]) : std::nullopt;
}

const std::map<std::string, std::set<std::string>>& Modules::entries() {
  if (!entries_.empty()) return entries_;
  for (const Strings* files : {&sources_.files, &sources_.binaries, &sources_.other_files}) {
    for (std::string_view path : *files) {
      while (!path.empty() && entries_[lower(folder_of(path))].emplace(name_of(path)).second)
        path = folder_of(path);
    }
  }
  return entries_;
}

std::optional<bool> Modules::is_folder(const std::string& path) {
  if (entries().contains(lower(path))) return true;
  const auto folder = entries().find(lower(folder_of(path)));
  const bool is_file =
      folder != entries().end() && folder->second.contains(std::string(name_of(path)));
  return is_file ? std::optional(false) : std::nullopt;
}

Strings Modules::list(const std::string& folder) {
  const auto found = entries().find(lower(folder));
  return found != entries().end() ? Strings(found->second.begin(), found->second.end()) : Strings();
}

const Script& Modules::read(const std::string& file) {
  const auto [entry, is_new] = scripts_.try_emplace(file, Script{file});
  Script& script = entry->second;
  if (!is_new) return script;
  const std::string text = sources_.read(file);
  if (!iends_with(file, ".pth")) script.source = without_snippets(text);
  for (std::string_view rest = iends_with(file, ".pth") ? without_bom(text) : ""; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const bool is_code = line.starts_with("import ") || line.starts_with("import\t");
    script.source.append(is_code ? line : "") += '\n';
    if (const std::string folder = normal_path(trim(line));
        !is_code && !line.starts_with('#') && !folder.empty())
      add_once(import_paths_, folder);
  }
  script.statements = read_statements(script.source);
  script.handles_dlls = handles_dlls(script.source);
  script.may_close = uses_word(
      script.source, {"with", "close", "closing", "__exit__", "ExitStack", "RemoveDllDirectory"});
  script.may_free = uses_word(script.source, {"FreeLibrary"});
  for (const Statement& statement : script.statements) {
    if (!statement.tokens[0].is("global") && !statement.tokens[0].is("nonlocal")) continue;
    for (const Token& token : statement.tokens) script.declared.insert(token.text);
  }
  if (iends_with(file, ".py") && text != script.source) {
    const auto first_change = std::ranges::mismatch(text, script.source).in1;
    script.snippet_line =
        1 + static_cast<std::size_t>(std::count(text.begin(), first_change, '\n'));
  }
  return script;
}

}  // namespace wheelrepair::python
