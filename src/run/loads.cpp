#include "run/loads.hpp"

#include <ranges>
#include "graph/loads.hpp"

#include "base/codes.hpp"
#include "base/error.hpp"
#include "run/decoys.hpp"

namespace wheelrepair {
namespace {

bool ends_with_a_place(std::string_view path, const python::Borrowed& dll) {
  return std::ranges::any_of(dll.places(), [&](const std::string& place) {
    return iends_with(path, to_text(to_path(place)));
  });
}

struct Bundled {
  const Graph* wheel = nullptr;
  const BinaryFile* file = nullptr;
};

std::vector<Want> wants_of(const Catalog& catalog, const std::string& name,
                           const std::vector<pe::Link>& links) {
  std::vector<Want> wants;
  for (const pe::Link& link : links) {
    if (!catalog.is_ignored_link(unmangled(name), link.dll)) wants.push_back({link.dll, link.kind});
  }
  return wants;
}

std::vector<Want> wants_of(const Bundled& bundled) {
  const auto& [wheel, file] = bundled;
  if (!file->binary) return {};
  std::vector<Want> wants = wants_of(*wheel->catalog, file->name, file->binary->links);
  const Graph& graph = *wheel;
  if (!graph.reaches(*file)) return wants;
  for (const Edge& edge : graph.nodes[graph.node_of_file.at(file)].needs) {
    if (edge.link == nullptr) wants.push_back({graph.nodes[edge.to].name, edge.kind});
  }
  return wants;
}

/// The wheel's DLLs that it finds unaided, by name in lower case.
void add_reachable(const Graph& wheel, std::map<std::string, Bundled>& reachable) {
  const Graph& graph = wheel;
  const LoaderModel& loader = wheel.loader;
  std::set<NodeId> blocked;
  for (const Blocked& edge : find_blocked(graph, loader)) {
    if (edge.obstacle.effect == Obstacle::Effect::fails) blocked.insert(edge.edge.to);
  }
  for (const BinaryFile* file : wheel.project->binaries) {
    const NodeId id = graph.node_of_file.at(file);
    const bool is_linked = !blocked.contains(id) && !graph.nodes[id].needed_by.empty();
    if (is_linked || loader.preloads(file->name) || wheel.project->is_companion ||
        wheel.project->layout.is_own_folder(site_folder(file->path))) {
      reachable.emplace(lower(file->name), Bundled{&wheel, file});
    }
  }
}

class Attribution {
 public:
  Attribution(const Testbed& testbed, const Watched& run) : testbed_(testbed), run_(run) {
    for (const Graph* wheel : testbed.wheels) {
      add_reachable(*wheel, reachable_);
      for (const BinaryFile* file : wheel->project->binaries)
        bundled_[lower(to_text(testbed.prefix.path_of(file->path)))] = {wheel, file};
    }
    for (const Watched::Image& image : run.images) {
      // Wine keeps Windows' DLLs in a folder of its own.
      if (iequals(file_name(image.path), "ntdll.dll"))
        add_once(windows_folders_, image.path.parent_path());
    }
  }

  LoadedFiles run() {
    find_hooks();
    for (const Watched::Image& image : run_.images) add(image);
    for (ImageId id = 0; id < files_.size(); ++id) {
      if (files_[id].owner != Owner::wheel) continue;
      files_[id].is_for_wheel = true;
      open_.push_back(id);
    }
    for (const PythonRequest& request : python_requests(testbed_, run_)) follow(request);
    while (!open_.empty()) {
      const ImageId id = open_.back();
      open_.pop_back();
      for (ImageId later = id + 1; later < files_.size(); ++later) {
        if (loaded_by_[later] == id) use(later, id, files_[later].kind, true);
      }
      follow(id, files_[id].wants);
    }
    for (ImageId id = 0; id < files_.size(); ++id) {
      if (!is_decoy_in_wait(id)) continue;
      files_[id].is_for_wheel = true;
      files_[id].wanted_by.reset();
      files_[id].wanted_by_python = "another package";
    }
    return std::move(files_);
  }

 private:
  /// Whoever loaded it, the wheel gets it as soon as it asks for that name, as for NVRTC's.
  [[nodiscard]] bool is_decoy_in_wait(ImageId id) const {
    const LoadedFile& file = files_[id];
    return file.is_decoy && !file.is_for_wheel && files_.find(file.name, id) == id &&
           std::ranges::any_of(files_, [&](const LoadedFile& other) {
             return other.process == file.process && other.owner == Owner::wheel;
           });
  }

  void find_hooks() {
    const auto known = std::ranges::find_if(run_.images, [](const Watched::Image& image) {
      return iequals(file_name(image.path), kKnownLoad);
    });
    std::set<Path> hooks;
    for (const ImageId id : known != run_.images.end() ? known->callers : std::vector<ImageId>()) {
      files_.has_true_callers = matches("_ctypes*.pyd", file_name(run_.images[id].path));
      if (files_.has_true_callers) break;
      hooks.insert(run_.images[id].path);
    }
    if (files_.has_true_callers) hooks_ = std::move(hooks);
  }

  /// uv and conda install hard links, and Windows may report a file under any of its names.
  [[nodiscard]] Path installed_name(const Path& path) const {
    const std::string name = lower(file_name(path));
    const Path& python = testbed_.python.base_prefix;
    std::vector<Path> names = {python / path.filename(), python / "DLLs" / path.filename()};
    for (const std::string& file : testbed_.declared_files) {
      if (file.ends_with('\\' + name)) names.push_back(to_path(file));
    }
    const auto same = std::ranges::find_if(names, std::bind_front(is_same_file, path));
    return same != names.end() ? real_path(*same).value_or(*same) : path;
  }

  void add(const Watched::Image& image) {
    LoadedFile& file = files_.emplace_back(LoadedFile{image, file_name(image.path)});
    file.path = installed_name(image.path);
    if (const auto own = bundled_.find(lower(to_text(image.path))); own != bundled_.end()) {
      file.member = own->second.file->label;
      file.wants = wants_of(own->second);
    } else {
      file.wants = read_wants(image.path);
    }
    file.is_decoy = path_below(testbed_.prefix.root() / kDecoyFolder, file.path).has_value();
    file.owner = file.is_decoy ? Owner::outside : owner_of(file);
    find_loader(files_.size() - 1);
    loaded_by_.push_back(file.wanted_by);
  }

  const std::vector<Want>& read_wants(const Path& path) {
    const auto [entry, is_new] = wants_.try_emplace(path);
    if (!is_new) return entry->second;
    try {
      const auto source = FileSnapshot::take(path).open();
      entry->second = wants_of(testbed_.catalog(), file_name(path),
                               pe::read_link_tables(*source, pe::read_image(*source)).links);
    } catch (const Error&) {
      entry->second.clear();  // Its imports are then put down to whoever loaded it.
    }
    return entry->second;
  }

  [[nodiscard]] Owner owner_of(const LoadedFile& file) const {
    const Catalog& catalog = testbed_.catalog();
    const Interpreter& python = testbed_.python;
    const Arch arch = python.tags.arch().value_or(Arch::x64);
    // With what the run itself has compiled or unpacked, since TEMP is there too.
    if (path_below(testbed_.prefix.root(), file.path)) return Owner::wheel;
    if (std::ranges::any_of(testbed_.wheels, [&](const Graph* wheel) {
          return matches_any(wheel->project->manifest.excluded, file.name);
        }))
      return Owner::excluded;
    const bool is_in_windows = std::ranges::any_of(
        windows_folders_, [&](const Path& top) { return path_below(top, file.path).has_value(); });
    const bool is_in_own_program = files_[file.process].owner == Owner::wheel;
    if (matches_any(catalog.interpreter_runtime(python.tags, arch), file.name) &&
        !(is_in_own_program && is_in_windows)) {
      return Owner::interpreter;
    }
    const Family* const family = catalog.family_of(file.name, arch);
    const Role role = family != nullptr ? family->role : Role::library;
    if (role == Role::interpreter) return Owner::interpreter;
    if (role == Role::driver) return Owner::driver;
    if (role == Role::system || role == Role::api_set) {
      if (is_in_windows || !family->gives_way_to_copies) return Owner::system;
    } else if (is_in_windows) {
      // Installers put the Visual C++ runtime there, and people much else. A driver has its own.
      const bool is_drivers = contains(lower(to_text(file.path)), "driverstore");
      return is_drivers ? Owner::driver : family == nullptr ? Owner::system : Owner::outside;
    }
    if (is_declared(file)) return Owner::dependency;
    // Beside conda's python.exe lie the DLLs of other packages.
    const std::string folder =
        path_below(python.base_prefix, file.path.parent_path()).value_or("/");
    const bool is_pythons =
        iequals(folder, "DLLs") || (folder.empty() && family == nullptr && !python.is_conda());
    return is_pythons ? Owner::interpreter : Owner::outside;
  }

  [[nodiscard]] bool is_declared(const LoadedFile& file) const {
    if (testbed_.declared_files.contains(lower(to_text(file.path)))) return true;
    // conda installs such projects with no RECORD, or with their DLLs outside it.
    return testbed_.python.holds(file.path) &&
           std::ranges::any_of(testbed_.wheels, [&](const Graph* wheel) {
             const auto borrowed = wheel->loader.borrowed().find(file.name);
             return wheel->dependencies.owner_of(file.name) != nullptr &&
                    (borrowed == wheel->loader.borrowed().end() ||
                     ends_with_a_place(to_text(file.path), borrowed->second));
           });
  }

  /// The stack shows who called the loader, which goes on to load imports and forwarders' targets.
  void find_loader(ImageId id) {
    LoadedFile& file = files_[id];
    const auto wants_it = [&](ImageId other, EdgeKind kind) {
      return std::ranges::any_of(files_[other].wants, [&](const Want& want) {
        return want.kind == kind && iequals(want.name, file.name);
      });
    };
    // A second file of one name can only have been opened by its path.
    const bool is_first = files_.find(file.name, id) == id;
    for (const EdgeKind kind : {EdgeKind::import, EdgeKind::forwarder}) {
      for (ImageId other = id; is_first && other-- > file.process;) {
        if (files_[other].process != file.process || files_[other].is_gone_by(id) ||
            !wants_it(other, kind))
          continue;
        file.wanted_by = other;
        file.kind = kind;
        return;
      }
    }
    const auto caller = std::ranges::find_if(
        file.callers, [&](ImageId other) { return !hooks_.contains(run_.images[other].path); });
    if (caller == file.callers.end()) return;
    file.wanted_by = *caller;
    for (const EdgeKind kind : {EdgeKind::opened, EdgeKind::delay}) {
      if (wants_it(*caller, kind)) file.kind = kind;
    }
  }

  void follow(ImageId from, const std::vector<Want>& wants) {
    for (const Want& want : wants) {
      if (const auto id = files_.find(want.name, from)) use(*id, from, want.kind, false);
    }
  }

  void follow(const PythonRequest& request) {
    const std::optional<Path> path =
        request.dll.is_absolute() ? real_path(request.dll) : std::nullopt;
    std::optional<ImageId> id;
    if (!request.dll.is_absolute())
      id = files_.find(pe::dll_file_name(file_name(request.dll)), request.process);
    for (ImageId other = request.process; path && !id && other < files_.size(); ++other) {
      if (files_[other].process == request.process &&
          iequals(files_[other].name, file_name(*path)) && is_same_file(files_[other].path, *path))
        id = other;
    }
    if (!id || (files_[*id].is_for_wheel && files_[*id].kind != EdgeKind::observed)) return;
    use(*id, std::nullopt, EdgeKind::observed, path.has_value());
    if (!files_[*id].is_for_wheel) return;
    files_[*id].wanted_by.reset();
    files_[*id].wanted_by_python = request.source;
  }

  /// `is_chosen` says that the wheel had this very file loaded, and did not just ask for its name.
  void use(ImageId id, std::optional<ImageId> from, EdgeKind kind, bool is_chosen) {
    LoadedFile& file = files_[id];
    if (file.is_for_wheel) return;
    if (file.owner == Owner::outside && !file.is_decoy && stands_in(id, from, is_chosen)) return;
    file.is_for_wheel = true;
    file.stands_in_for.clear();
    file.wanted_by = from;
    file.kind = kind;
    if (file.owner == Owner::outside) open_.push_back(id);
  }

  /// Whether the file merely came before a copy that the wheel would have found without it.
  bool stands_in(ImageId id, std::optional<ImageId> from, bool is_chosen) {
    LoadedFile& file = files_[id];
    const Family* const family = testbed_.catalog().family_of(file.name);
    // A family that looks beside itself may look beside another package's copy of its core.
    const bool is_by_path = is_chosen && (!from || files_.find(file.name, id) != id);
    if (is_by_path && (!from || family == nullptr || !family->looks_beside_itself)) return false;
    if (!file.stands_in_for.empty()) return true;
    if (const auto own = reachable_.find(lower(file.name)); own != reachable_.end()) {
      file.stands_in_for = own->second.file->label;
      follow(from.value_or(id), wants_of(own->second));
      return true;
    }
    for (const LoadedFile& other : files_) {
      if (other.process == file.process && other.owner == Owner::dependency &&
          iequals(other.name, file.name))
        file.stands_in_for = to_text(other.path);
    }
    for (const Graph* wheel : testbed_.wheels) {
      const auto borrowed = wheel->loader.borrowed().find(file.name);
      const auto is_it = [&](const std::string& path) {
        return ends_with_a_place(path, borrowed->second);
      };
      if (borrowed != wheel->loader.borrowed().end() &&
          std::ranges::any_of(testbed_.declared_files, is_it))
        file.stands_in_for = borrowed->second.path;
    }
    return !file.stands_in_for.empty();
  }

  const Testbed& testbed_;
  const Watched& run_;
  std::map<std::string, Bundled> bundled_;  ///< By installed path in lower case.
  std::map<std::string, Bundled> reachable_;
  std::vector<Path> windows_folders_ = {real_path(windows_folder()).value_or(windows_folder())};
  std::set<Path> hooks_;
  std::map<Path, std::vector<Want>> wants_;
  LoadedFiles files_;
  std::vector<std::optional<ImageId>> loaded_by_;
  std::vector<ImageId> open_;  ///< Used by the wheel, and not yet followed.
};

std::string how_wanted(const LoadedFiles& files, ImageId id) {
  const std::map<EdgeKind, std::string_view> verbs = {{EdgeKind::import, "imports"},
                                                      {EdgeKind::delay, "delay-loads"},
                                                      {EdgeKind::forwarder, "forwards exports to"}};
  const auto verb = verbs.find(files[id].kind);
  return fmt::format("{} {} it", files.wanted_by(id), verb != verbs.end() ? verb->second : "opens");
}

}  // namespace

std::string_view to_string(Owner owner) {
  constexpr std::array<std::string_view, 7> kNames = {
      "wheel", "system", "interpreter", "driver", "provided", "excluded", "outside"};
  return kNames.at(static_cast<std::size_t>(owner));
}

Strings LoadedFiles::chain(ImageId id) const {
  std::vector<ImageId> path = {id};
  // Python leads from any module to any other.
  const auto is_step = [&](ImageId step) {
    return at(step).is_for_wheel && at(step).owner != Owner::interpreter;
  };
  for (auto up = at(id).wanted_by;
       up && is_step(*up) && !has(path, *up) && path.size() < kLongestChain;
       up = at(*up).wanted_by) {
    path.push_back(*up);
  }
  Strings names;
  const std::string& source = at(path.back()).wanted_by_python;
  if (!source.empty() && at(path.back()).owner != Owner::wheel) names.push_back(source);
  for (const ImageId step : std::views::reverse(path))
    names.push_back(names.empty() ? at(step).label() : at(step).name);
  return names;
}

std::string LoadedFiles::wanted_by(ImageId id) const {
  const std::optional<ImageId> other = at(id).wanted_by;
  return other ? at(*other).label() : at(id).wanted_by_python;
}

std::optional<ImageId> LoadedFiles::find(std::string_view name, ImageId from) const {
  const LoadedFile& asker = at(from);
  for (ImageId id = asker.process; id < size() && !asker.is_gone_by(id); ++id) {
    if (at(id).process == asker.process && !at(id).is_gone_by(from) && iequals(at(id).name, name))
      return id;
  }
  return std::nullopt;
}

std::vector<PythonRequest> python_requests(const Testbed& testbed, const Watched& run) {
  std::vector<PythonRequest> requests;
  std::set<std::pair<ImageId, std::string>> seen;
  for (const auto& [process, text] : run.messages) {
    const Strings parts = split(text, "|");
    if (parts.size() != 2 || !seen.emplace(process, text).second) continue;
    if (const auto source = path_below(testbed.prefix.site(), to_path(parts[0])))
      requests.push_back({process, *source, to_path(parts[1])});
  }
  return requests;
}

LoadedFiles attribute_loads(const Testbed& testbed, const Watched& run) {
  return Attribution(testbed, run).run();
}

void check_outside_dlls(const Testbed& testbed, const LoadedFiles& files, Diagnostics& findings) {
  std::set<Path> reported;
  Strings stand_ins;
  for (ImageId id = 0; id < files.size(); ++id) {
    const LoadedFile& file = files[id];
    const std::string folder = to_text(file.path.parent_path());
    if (!file.stands_in_for.empty())
      add_once(stand_ins, fmt::format("{} in place of {}", to_text(file.path), file.stands_in_for));
    if (!file.is_for_wheel || !reported.insert(file.path).second) continue;
    if (file.is_decoy) {
      findings.push_back(
          {codes::outside_dll, file.name,
           fmt::format("the wheel took a decoy of {} in place of its own, as it would take a "
                       "user's copy on PATH or in a toolkit; {}",
                       file.name, how_wanted(files, id)),
           fmt::format("repair it, with `--include {}` if it is repaired already, so that its own "
                       "is loaded first",
                       file.name),
           files.chain(id)});
    } else if (file.owner == Owner::outside) {
      findings.push_back(
          {codes::outside_dll, file.name,
           fmt::format("{} came from {}, which other machines need not have; {}", file.name, folder,
                       how_wanted(files, id)),
           fmt::format("bundle it with `wheelrepair repair{}`, or pass `--exclude {}` if the "
                       "target machine has it",
                       file.kind == EdgeKind::observed ? " --observe" : "", file.name),
           files.chain(id)});
    } else if (file.owner == Owner::system && testbed.catalog().family_of(file.name) == nullptr &&
               matches("sys*", file_name(file.path.parent_path()))) {
      findings.push_back(
          {codes::assumed_system, file.name,
           fmt::format("{} came from {}, and is not known as one of Windows' own; {}", file.name,
                       folder, how_wanted(files, id)),
           fmt::format("if other machines lack it, repair with `--include {0}`; if not, pass "
                       "`--exclude {0}`",
                       file.name),
           files.chain(id)});
    }
  }
  if (stand_ins.empty()) return;
  findings.push_back(
      {codes::shadowed_dll.as(Severity::note),
       "",
       fmt::format("this environment's own copy of {} came first, so the wheel's "
                   "went untried",
                   count_of(stand_ins.size(), "DLL")),
       "for a stricter test, pass `--python` a virtual environment of python.org's Python",
       {},
       stand_ins});
}

}  // namespace wheelrepair
