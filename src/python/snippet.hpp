// The code that makes bundled DLLs reachable when a package is imported.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "base/version.hpp"

namespace wheelrepair::python {

/// The delvewheel release whose markers and layout are kept. Freezers read it from the snippet.
constexpr std::string_view kProtocolVersion = "1.12.1";

/// A DLL that is left to another project.
struct Borrowed {
  std::string project;
  /// Relative to that project's site-packages, or to the environment. If its releases keep the DLL
  /// in different folders, each path is there, with bars between them.
  std::string path;

  [[nodiscard]] Strings places() const { return split(path, "|"); }
  bool operator==(const Borrowed&) const = default;
};

/// What the snippet does. Paths are relative to site-packages; DLLs come before their importers.
struct Loader {
  Strings folders;  ///< Given to os.add_dll_directory.
  Strings preload;
  /// Loaded where registering folders does not work: before Python 3.8, and conda's before 3.10.
  Strings legacy_preload;
  /// Imported before any preload: their DLLs are needed, or must win over ours of the same name.
  Strings providers;
  /// Preloaded before our own. If one is not there, the import fails and names its project.
  std::vector<Borrowed> borrowed;
  bool supports_legacy = false;
  std::string freezer_module;  ///< That of a FreezerHook. Empty for none.

  bool operator==(const Loader&) const = default;
};

/// What a Python file does about DLLs.
struct SourceFacts {
  std::optional<Loader> loader;    ///< What its snippets do: ours, or delvewheel's.
  bool has_placeholder = false;    ///< A `# delvewheel: patch` line.
  bool loads_dlls_itself = false;  ///< Outside any snippet.
  bool names_a_dll = false;        ///< Anywhere, even in a comment; or it asks for one by name.
  /// It does either, and is a script or starts programs.
  bool meets_other_processes = false;
  bool declares_namespace = false;  ///< In the manner of pkgutil or pkg_resources.

  bool operator==(const SourceFacts&) const = default;
};

/// Python's text for it, in pure ASCII, so that it means the same under any coding line.
std::string literal(std::string_view text);
std::string list_literal(Strings items);

SourceFacts inspect_source(std::string_view source);
/// Their line breaks stay, so that lines keep their numbers. Nothing is left of a freezer's hook.
std::string without_snippets(std::string_view source);

/// With LF line ends, for a file that lies `depth` folders below site-packages.
std::string make_snippet(const Loader& loader, std::size_t depth);

/// An `__init__.py` that takes the place of the extension module `file` in its parent folder, and
/// hands over to it. It gives the snippet a home where the module has no package.
std::string make_shim(std::string_view file);
constexpr Version kOldestPythonForShim{3, 5};

/// Puts `snippet` in place of an earlier one, else of each placeholder if `at_placeholders`, else
/// after the prologue. It takes the file's line ends, and the file's other bytes stay.
std::string insert_snippet(std::string_view source, std::string_view snippet, bool at_placeholders);

}  // namespace wheelrepair::python
