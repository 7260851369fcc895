// A wheel's Python files by the names that import them. Each is read once, when first asked for.
#pragma once

#include "python/actions.hpp"
#include "python/tokens.hpp"

namespace wheelrepair::python {

struct Script {
  std::string file;
  std::string source;
  std::vector<Statement> statements;
  bool handles_dlls = false;
  bool may_close = false;               ///< It has a word with which a registration is undone.
  bool may_free = false;                ///< A DLL.
  std::set<std::string_view> declared;  ///< `global` or `nonlocal`, so any call may change them.
  std::size_t snippet_line = 0;         ///< Of its first, if it has one.
};

/// A module's path has no ".py", "/__init__.py" or suffix of an extension.
class Modules {
 public:
  explicit Modules(const Sources& sources);

  /// The path of a top-level module, if the wheel has it.
  [[nodiscard]] std::optional<std::string> find_top(std::string_view name) const;
  [[nodiscard]] bool has_module(const std::string& path) const {
    return paths_.contains(lower(path));
  }
  /// Null unless the module is written in Python.
  const Script* script_of(const std::string& path);
  /// Unset unless one file is the module.
  [[nodiscard]] std::optional<std::string> file_of(const std::string& path) const;
  /// None if a package of that name is imported in their place.
  [[nodiscard]] Strings extensions_of(const std::string& path) const;
  /// Unset if the wheel has nothing there.
  std::optional<bool> is_folder(const std::string& path);
  /// The names of what the wheel has in a folder.
  Strings list(const std::string& folder);
  /// Without its snippets, which `inspect_source` reads. Of a .pth file, only the lines of code.
  const Script& read(const std::string& file);

  [[nodiscard]] const Strings& import_paths() const { return import_paths_; }
  static std::string path_of(std::string_view file);

 private:
  /// By folder in lower case. Few packages ask.
  const std::map<std::string, std::set<std::string>>& entries();

  const Sources& sources_;
  std::set<std::string> paths_;  ///< In lower case, as are the keys below. With folders.
  std::map<std::string, std::string> files_;
  std::multimap<std::string, std::string> extensions_;
  std::map<std::string, Script> scripts_;
  std::map<std::string, std::set<std::string>> entries_;
  Strings import_paths_;
};

}  // namespace wheelrepair::python
