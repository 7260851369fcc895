// Copies in the Python environment or on PATH that can be loaded in place of a package's DLLs, or
// beside them. Windows reuses whichever DLL of a name was loaded first.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/paths.hpp"
#include "check/findings.hpp"
#include "graph/cpp_runtime.hpp"
#include "run/doctor.hpp"
#include "wheel/owners.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {
namespace {

struct Rival {
  Path path;
  std::string owner;  ///< A project, or what led to its folder.
  bool is_projects = false;

  [[nodiscard]] std::string text() const { return fmt::format("{} ({})", to_text(path), owner); }
};
using Rivals = std::multimap<DllName, Rival>;

void add_recorded(const Path& site, const std::string& own_project, Rivals& rivals) {
  for (const Path& record : glob(site, "*.dist-info/RECORD")) {
    const std::string project = project_of(file_name(record.parent_path()));
    if (project == own_project || is_folder(record)) continue;
    for_each_row(without_bom(read_text_file(record)), [&](const RecordRow& row) {
      const std::string name = replace_all(row.path, "\\", "/");
      const Path path =
          iends_with(name, ".dll") ? (site / to_path(name)).lexically_normal() : Path();
      if (!path.empty() && file_info(path))
        rivals.emplace(name_of(name), Rival{path, project, true});
    });
  }
}

void add_loose(const SearchFolder& folder, Rivals& rivals) {
  for (const auto& [key, name] : folder.files) {
    const Path path = folder.path / to_path(name);
    const auto [first, last] = rivals.equal_range(key);
    if (std::none_of(first, last, [&](const auto& r) { return is_same_file(r.second.path, path); }))
      rivals.emplace(key, Rival{path, folder.label});
  }
}

class RivalJudge {
 public:
  RivalJudge(const Graph& graph, Rivals rivals) : graph_(graph), rivals_(std::move(rivals)) {}

  [[nodiscard]] std::optional<Diagnostic> judge(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const std::vector<Rival> rivals = rivals_of(node);
    Strings places;
    for (const Rival& rival : rivals) places.push_back(rival.text());
    const BinaryFile* const file = node.file();
    if (file != nullptr && node.family != nullptr && !node.family->openmp.empty())
      return rivals.empty() ? std::nullopt
                            : std::optional(second_openmp(*file, *node.family, places));
    for (const Rival& rival : rivals) {
      // What lies on PATH or beside Python is loaded only if a package asks for it by name.
      if (file == nullptr && !rival.is_projects) continue;
      const auto harm = harm_of_copy(graph_, id, BinaryFile::on_this_machine(rival.path));
      if (harm) return breaks_it(id, rival, *harm);
    }
    if (file == nullptr || rivals.empty()) return std::nullopt;
    const bool differs = std::ranges::any_of(rivals, [&](const Rival& rival) {
      return file_info(rival.path).value_or(FileInfo()).size != file->size;
    });
    // A runtime's releases are made to stand in for each other.
    const bool is_runtime = node.family != nullptr && node.family->follows_linker;
    const std::string advice =
        "whichever is loaded first is used by the whole process; import this package first";
    // A mangled package keeps a plain copy that nothing of its own imports.
    const bool can_be_renamed =
        !is_cpp_runtime(node) || std::ranges::any_of(node.needed_by, [&](NodeId from) {
          return !is_cpp_runtime(graph_.nodes[from]);
        });
    return about_file(
        graph_, *file,
        codes::shadowed_dll.as(differs && !is_runtime ? Severity::warning : Severity::note),
        fmt::format("{} has {} copy elsewhere: {}", file->label,
                    differs ? "a different" : "another", abridge(places)),
        can_be_renamed ? rival_hint(graph_, *file, advice) : advice);
  }

 private:
  [[nodiscard]] Path path_of(const BinaryFile& file) const {
    const Project& project = *graph_.project;
    return (project.wheel ? project.path : project.path.parent_path()) / to_path(file.label);
  }

  /// Any OpenMP runtime of the kind that aborts is a rival of any other.
  [[nodiscard]] std::vector<Rival> rivals_of(const Node& node) const {
    const bool aborts = node.family != nullptr && node.family->aborts_beside_its_kind();
    std::vector<Rival> found;
    for (auto [entry, last] = aborts ? std::pair(rivals_.begin(), rivals_.end())
                                     : rivals_.equal_range(node.name);
         entry != last; ++entry) {
      const std::string& name = entry->first.text();
      const Family* const family = aborts ? graph_.family_of(name) : nullptr;
      const bool is_rival =
          iequals(name, node.name) || (family != nullptr && family->openmp == node.family->openmp &&
                                       matches(family->dlls.front(), unmangled(name)));
      if (is_rival && (node.file() == nullptr || entry->second.path != path_of(*node.file())))
        found.push_back(entry->second);
    }
    return found;
  }

  [[nodiscard]] Diagnostic breaks_it(NodeId id, const Rival& rival, const std::string& harm) const {
    const Node& node = graph_.nodes[id];
    std::string hint =
        rival.is_projects
            ? fmt::format("import this package before {0}, or upgrade {0}", rival.owner)
            : "import this package first, or remove that copy";
    if (node.file() != nullptr && !is_cpp_runtime(node))
      hint = rival_hint(graph_, *node.file(), hint);
    if (is_cpp_runtime(node)) hint += "; or repair the wheel with `--mangle`";
    return about_file(
        graph_, id, codes::shadowed_dll,
        fmt::format("{} breaks this package if it is loaded first: {}", rival.text(), harm), hint);
  }

  [[nodiscard]] Diagnostic second_openmp(const BinaryFile& file, const Family& family,
                                         const Strings& places) const {
    return about_file(
        graph_, file, codes::duplicate_openmp,
        fmt::format("{} has a second OpenMP runtime beside it: {}; a process that starts both {}",
                    to_text(path_of(file)), abridge(places),
                    family.aborts_beside_its_kind() ? "aborts with OMP Error #15"
                                                    : "runs two thread pools"),
        "keep one: use packages that do not load the other (pip's NumPy in place of conda's MKL "
        "build); if a repair added this one, `--exclude` leaves it out");
  }

  const Graph& graph_;
  Rivals rivals_;
};

}  // namespace

std::optional<std::string> harm_of_copy(const Graph& graph, NodeId id, const BinaryFile& copy) {
  const Node& node = graph.nodes[id];
  if (!copy.runs_on(graph.project->arch)) return std::nullopt;
  for (const NodeId from : node.needed_by) {
    const Node& importer = graph.nodes[from];
    // A runtime's parts come with the copy that is loaded.
    if (is_cpp_runtime(importer)) continue;
    for (const Edge& edge : importer.needs) {
      if (edge.to != id || edge.link == nullptr || edge.kind == EdgeKind::forwarder) continue;
      if (breaks_new_code(node.family, copy) &&
          is_new_code(*node.family, {importer.binary(), edge.link})) {
        return fmt::format("it is version {}, and {} was linked by Visual C++ {}", copy.version(),
                           importer.label(), importer.binary()->image.linker.text());
      }
      Strings lacking = edge.link->symbols;
      std::erase_if(lacking, [&](const std::string& s) { return copy.binary->exports.has(s); });
      if (!lacking.empty()) {
        return fmt::format("it does not export {}, which {} imports", abridge(lacking),
                           importer.label());
      }
    }
  }
  return std::nullopt;
}

std::string rival_hint(const Graph& graph, const BinaryFile& file, std::string_view advice) {
  const Family* const family = graph.family_of(file.name);
  const bool keeps_name =
      (family != nullptr && (family->role != Role::library || family->never_edit ||
                             !family->keep_name.empty() || !family->openmp.empty())) ||
      (file.binary && matches_any(graph.catalog->never_edit_companies, file.binary->info.company));
  if (keeps_name || unmangled(file.name) != file.name) return std::string(advice);
  return fmt::format("{}; or repair the wheel with `--mangle-existing {}`", advice, file.name);
}

void check_rival_copies(const Graph& graph, const SearchSettings& search, Diagnostics& findings) {
  const Project& project = *graph.project;
  const Path site = project.wheel ? Path() : project.path.parent_path();
  std::vector<SearchFolder> folders = find_rival_locations(*graph.catalog, search, site).folders;
  std::erase_if(folders, [&](const SearchFolder& folder) {
    return std::ranges::any_of(project.binaries, [&](const BinaryFile* file) {
      return !site.empty() && folder.find(file->name) &&
             is_same_file(folder.path, site / to_path(folder_of(file->path)));
    });
  });
  Rivals rivals;
  for (const Path& other : site_folders(site, search)) add_recorded(other, project.name, rivals);
  for (const SearchFolder& folder : folders) add_loose(folder, rivals);

  const RivalJudge judge(graph, std::move(rivals));
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const bool is_absent =
        id < graph.reached_count &&
        (node.is(NotFound::required) || node.is(Supplier::user) || node.is(Supplier::project));
    const bool is_bundled =
        node.is_a(BinaryFile::Kind::library) && node.file()->runs_on(project.arch);
    if (auto finding = is_absent || is_bundled ? judge.judge(id) : std::nullopt)
      findings.push_back(std::move(*finding));
  }
  for (const SearchFolder& folder : folders) {
    for (const Release& release : folder.releases) {
      const auto own = release_in(graph.built_with, release.toolkit);
      if (!own || release.agrees_with(*own)) continue;
      findings.push_back(
          {codes::other_cuda, to_text(folder.path),
           fmt::format("{} ({}) holds {}, and the package was built with {}", to_text(folder.path),
                       folder.label, release.text(), own->text()),
           "toolkits share DLL names; take that folder out of this environment if imports fail"});
    }
  }
}

}  // namespace wheelrepair
