// How Windows and Python find a DLL. Planning, checking and `doctor` all ask here.
//
//   1. A DLL of that name that is already loaded is used, wherever it came from. The snippet
//      preloads some. A package that opens all of a folder does so in the order in which NTFS
//      lists it, before any module.
//   2. An import is looked for beside the file that Python loads, and in the registered folders.
//   3. The importer's DependentLoadFlags can take either of those places away.
//   4. A delay import, a forwarder or a DLL opened by name is loaded later, with the plain search
//      order, which has neither. It must be loaded already, unless the importer has a hook.
//   5. Some libraries look for their parts only beside themselves.
//   6. A program runs no Python, so it has only its own folder.
//   7. ctypes, or native code, may open a DLL by its path with the plain search order. Its imports
//      are then found only if they are loaded already.
//   8. A package's own Python may register folders and preload DLLs as the snippet does. That
//      helps the binaries in that package, unless it has imported them first. So does a snippet.
//   9. Other code, such as cuda-pathfinder, may look for a copy of a DLL and load the first that it
//      finds. By rule 1, the wheel's copy wins only if it is loaded before that code runs.
//
// With pkg/m.pyd -> pkg.libs/a.dll, which delay-loads pkg.libs/b.dll, rule 2 asks the snippet to
// register pkg.libs, and rule 4 asks it to preload b.dll.
#pragma once

#include <set>

#include "base/names.hpp"
#include "pe/link_tables.hpp"
#include "python/actions.hpp"
#include "python/snippet.hpp"

namespace wheelrepair {

/// Where DLLs go, and who makes them loadable.
struct Layout {
  /// `folder` is the package's, as torch/lib is, and it may load any DLL there. Only its code says
  /// which it does load. Otherwise the folder is the repair's.
  bool own_folder = false;
  std::string folder;     ///< Relative to site-packages.
  bool is_given = false;  ///< By `--lib-dir`.
  /// Where this repair puts DLLs, as a member's folder. That is `folder`, unless no code could
  /// register that.
  std::string home;

  [[nodiscard]] bool is_own_folder(std::string_view site_folder) const {
    return own_folder && iequals(site_folder, folder);
  }
};

/// One binary's need of another. Paths are relative to site-packages.
struct Load {
  EdgeKind kind = EdgeKind::import;
  std::string_view importer;
  std::string_view dll;
  std::optional<std::string_view> first;  ///< The file whose load leads here.
  std::uint16_t load_flags = 0;
  bool looks_only_beside = false;
  bool is_also_imported = false;
  bool in_program = false;
  bool is_opened_by_path = false;  ///< The importer is.
  bool is_by_python = false;       ///< It asks for the DLL by name, and there is no importer.
};

struct Obstacle {
  enum class Kind : std::uint8_t {
    other_folder,
    load_flags,
    opened_later,
    split_family,
    plain_search,
    late_snippet
  };
  enum class Effect : std::uint8_t {
    fails,
    may_fail,
    passes_by_luck,  ///< Only in this order of loading. A repair does not rely on that.
  };

  Kind kind = Kind::other_folder;
  Effect effect = Effect::fails;
  const python::Action* cause = nullptr;  ///< What may help, or comes too early. It is the model's.

  bool operator==(const Obstacle& other) const {
    return kind == other.kind && effect == other.effect;
  }
};

class LoaderModel {
 public:
  LoaderModel() = default;
  explicit LoaderModel(Layout layout) : layout_(std::move(layout)) {}

  /// A snippet is taken to run before all that is not seen to be imported before it.
  void add(const python::Loader& loader);
  /// What the package's own code does on import, in its order.
  void add(const python::Action& action);

  /// Unset if the DLL is reached.
  [[nodiscard]] std::optional<Obstacle> obstacle(const Load& load) const;
  /// Of several DLLs of one name, the one in the first of these folders is taken.
  [[nodiscard]] Strings preferred_folders(std::string_view importer_folder) const;
  [[nodiscard]] bool registers(std::string_view folder) const {
    return registered_.contains(folder);
  }
  /// By a snippet, or by the package's own code.
  [[nodiscard]] bool may_search(std::string_view folder) const {
    return registers(folder) || registered_by_own_code_.contains(folder);
  }
  [[nodiscard]] bool preloads(std::string_view dll) const {
    return preloaded_.contains(name_of(dll)) || borrowed_.contains(name_of(dll));
  }
  [[nodiscard]] const std::map<DllName, python::Borrowed>& borrowed() const { return borrowed_; }
  /// The packages that the snippets import before they load a DLL.
  [[nodiscard]] const Strings& imported_first() const { return imported_first_; }
  [[nodiscard]] bool is_loaded_before(std::string_view dll, std::string_view importer) const;
  /// Whether the import of the DLL's own package is sure to open it.
  [[nodiscard]] bool is_surely_opened(std::string_view dll) const;
  /// The import of one of `choosers` that may come before the DLL is loaded. May be null.
  [[nodiscard]] const python::Action* chooser_before(std::string_view dll,
                                                     const Strings& choosers) const;
  /// Whether the package registers a folder that a variable names, as with CUDA_PATH.
  [[nodiscard]] bool searches_elsewhere() const { return searches_elsewhere_; }

 private:
  [[nodiscard]] std::optional<Obstacle> obstacle_without_own_code(const Load& load) const;
  [[nodiscard]] std::optional<Obstacle> after_own_code(const Load& load, Obstacle found) const;

  Layout layout_;
  std::map<MemberPath, std::vector<python::Action>> own_code_;  ///< By package.
  std::vector<python::Action> at_any_time_;
  std::vector<python::Action> plain_opens_;
  std::map<MemberPath, python::Action> before_snippet_;  ///< The imports, by module.
  std::set<MemberPath> listed_;  ///< The DLLs that its code opens as it finds them in a folder.
  std::set<MemberPath> registered_;
  std::set<MemberPath> registered_by_own_code_;
  std::set<DllName> preloaded_;
  std::map<DllName, python::Borrowed> borrowed_;
  Strings imported_first_;
  bool searches_elsewhere_ = false;
};

}  // namespace wheelrepair
