// What a package's own Python must do about DLLs when it is imported, and what it may. No code is
// run: the statements that an import would come to are followed, with paths as the only values. For
//
//     libs = os.path.join(os.path.dirname(__file__), ".libs")
//     if os.name == "nt":
//         ctypes.WinDLL(os.path.join(libs, "vcomp140.dll"))
//
// in a module that pkg/__init__.py imports, importing pkg must open pkg/.libs/vcomp140.dll.
// Whatever is not understood takes from "must" and adds to "may". src/README.md has what is
// assumed.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/version.hpp"

namespace wheelrepair::python {

struct Action {
  enum class Kind : std::uint8_t {
    registers,        ///< A folder, for DLLs.
    unregisters,      ///< From here on, that may be undone.
    puts_on_path,     ///< A folder, on PATH.
    opens,            ///< A binary, with ctypes or the like.
    imports,          ///< An extension module.
    imports_project,  ///< A top-level package that is not the wheel's; `path` is its name.
    brings,           ///< A DLL gets loaded because what is opened or imported imports it.
    names,            ///< A binary's file name is in a string, for whatever purpose.
  };

  Kind kind = Kind::opens;
  /// From site-packages on, with `*` for what is not known. Without a folder for `names`, and for
  /// what is opened with `by_name`.
  std::string path;
  bool by_name = false;
  /// The package whose import does it; "" for Python's start. Unset if no import is seen to.
  std::optional<std::string> on_import_of;
  bool is_sure = false;    ///< Every such import that succeeds does it.
  bool is_listed = false;  ///< The path comes from listing a folder, so any file there would do.
  bool is_caught = false;  ///< The import may succeed although this fails.
  bool is_plain = false;   ///< It opens with the plain search order, as `winmode=0` does.
  bool is_before_snippet = false;
  bool may_run_early = false;  ///< During any other import too, from code that was not followed.
  std::string file;
  std::size_t line = 0;

  [[nodiscard]] bool is_exact() const { return !has(path, '*'); }
  /// Whether the import fails if this does.
  [[nodiscard]] bool must_succeed() const { return is_sure && !is_caught; }
  /// The same, for what every user of the package runs.
  [[nodiscard]] bool is_vital() const {
    return must_succeed() && on_import_of && !has(*on_import_of, '/');
  }
  /// Whether it can bring a DLL within a later load's reach.
  [[nodiscard]] bool may_help() const {
    return kind == Kind::registers || kind == Kind::puts_on_path || kind == Kind::opens ||
           kind == Kind::brings;
  }
  /// "pkg/__init__.py, line 3"
  [[nodiscard]] std::string place() const {
    return line == 0 ? file : file + ", line " + std::to_string(line);
  }
  auto operator<=>(const Action&) const = default;
};

/// Paths are from site-packages on.
struct Sources {
  Strings files;                   ///< The .py and .pth files.
  std::set<std::string> also_run;  ///< Those that count even if no import comes to them.
  Strings binaries;
  Strings other_files;  ///< Whatever else is sure to be installed.
  std::string prefix;   ///< The path that stands for `sys.prefix`, such as "pkg-1.0.data/data".
  Version oldest_python{3, 8};
  Version newest_python{3, 99};
  bool has_snippet = false;
  std::function<std::string(const std::string& file)> read;
};

struct OwnCode {
  std::vector<Action> actions;  ///< Those of one import are in their order.
  Strings import_paths;         ///< The folders that .pth files add to `sys.path`.
};

OwnCode read_own_code(const Sources& sources);

}  // namespace wheelrepair::python
