#include "api/size.hpp"

#include "base/error.hpp"
#include "graph/walk.hpp"
#include "plan/movable.hpp"
#include "plan/pins.hpp"
#include "plan/sizes.hpp"

namespace wheelrepair {
namespace {

class Shares {
 public:
  void add(const std::string& name, const PackedFile& file, std::string_view remark = "") {
    Share& share = shares_.try_emplace(name, Share{name, remark}).first->second;
    ++share.files;
    share.size += file.member->size;
    share.packed += file.packed;
  }

  [[nodiscard]] std::vector<Share> largest_first() const {
    std::vector<Share> list;
    list.reserve(shares_.size());
    for (const auto& [name, share] : shares_) list.push_back(share);
    std::ranges::stable_sort(list, std::greater(), &Share::packed);
    return list;
  }

 private:
  std::map<std::string, Share> shares_;
};

struct FileKind {
  std::string name;
  Strings patterns;
  std::string_view cost_of_dropping;  ///< Empty if an import may need it.
};

FileKind kind_of(const Member& member) {
  static const std::vector<FileKind> kinds = {
      {"static and import libraries", {"*.lib", "*.a"}, "; extensions link against some of them"},
      {"debug files", {"*.pdb"}, "; debuggers read them"},
      {"headers", {"*.h", "*.hpp", "*.cuh"}, "; extensions are built with them"},
      {"Python", {"*.py", "*.pyi", "*.pyc"}}};
  if (const BinaryFile* const file = member.as_binary()) {
    if (file->kind == BinaryFile::Kind::library) return {"DLLs"};
    return {file->kind == BinaryFile::Kind::module ? "modules" : "programs"};
  }
  const auto kind = std::ranges::find_if(
      kinds, [&](const FileKind& one) { return matches_any(one.patterns, member.path); });
  return kind == kinds.end() ? FileKind{"other files"} : *kind;
}

/// For each project of the catalog that is for the wheel's releases, with those that it brings.
void add_project_savings(const Graph& graph, const std::vector<PackedFile>& files,
                         Shares& savings) {
  const auto holds = [&](const KnownProject& project, const PackedFile& file) {
    const BinaryFile* const dll = file.member->as_binary();
    return dll != nullptr && matches_any(project.dlls, name_of(dll->label)) &&
           (dll->is_newly_added() || iequals(site_folder(dll->path), graph.project->layout.folder));
  };
  for (const KnownProject& project : graph.catalog->projects) {
    const auto is_for = [&](const Release& built) {
      return Release{built.toolkit, built.major}.text() == project.release;
    };
    Strings dlls;
    for (const PackedFile& file : files) {
      if (holds(project, file)) dlls.emplace_back(name_of(file.member->as_binary()->label));
    }
    if (project.folder.empty() ||
        (!project.release.empty() && std::ranges::none_of(graph.built_with, is_for)) ||
        dlls.empty() || !has_release_with(project, dlls))
      continue;
    for (const PackedFile& file : files) {
      const auto brings = [&](const KnownProject& other) {
        return (&other == &project || has(project.required, other.name)) && holds(other, file);
      };
      if (std::ranges::any_of(graph.catalog->projects, brings))
        savings.add("--require " + project.name, file);
    }
  }
}

/// It takes a second plan to see which DLLs only the dead weight needed.
void add_slim_savings(Repairs& repairs, const Repair& repair, const Graph& graph,
                      const std::vector<PackedFile>& files, Shares& savings) {
  const auto is_dead = [&](const PackedFile& file) {
    return graph.is_dead_weight(file.member->path);
  };
  if (std::ranges::none_of(files, is_dead)) return;
  const ProjectPtr slim = repairs.plan_slim(repair);
  for (const PackedFile& file : files) {
    if (slim->find(file.member->path) == nullptr) savings.add("--slim", file);
  }
}

}  // namespace

SizeReport report_size(Repairs& repairs, const Repair& repair, const Settings& settings) {
  if (!repair.project->wheel) fail("`--size` takes a wheel, and this is a folder");
  const Graph graph = link(repairs.site(), repair.whole);
  const std::vector<PackedFile> files = estimate_packed_sizes(
      *repair.whole, repairs.machine().disk, settings.compression_level, settings.workers.jobs);
  Shares total;
  Shares families;
  Shares kinds;
  Shares savings;
  for (const PackedFile& file : files) {
    const FileKind kind = kind_of(*file.member);
    total.add("", file);
    kinds.add(kind.name, file);
    if (!kind.cost_of_dropping.empty())
      savings.add(fmt::format("--drop \"{}\"", join(kind.patterns, ";")), file,
                  kind.cost_of_dropping);
    const BinaryFile* const dll = file.member->as_binary();
    if (dll == nullptr) continue;
    const Family* const family = graph.family_of(dll->name);
    if (family != nullptr && family->role != Role::provided) {
      families.add(family->name, file);
    } else {
      families.add(dll->is_added() ? "other bundled DLLs" : "the wheel's own", file);
    }
    if (may_move(graph, *dll) && iequals(site_folder(dll->path), graph.project->layout.folder))
      savings.add("--max-size", file, " can move to companion wheels");
  }
  if (repair.search) add_slim_savings(repairs, repair, graph, files, savings);
  add_project_savings(graph, files, savings);
  return {total.largest_first().front(), families.largest_first(), kinds.largest_first(),
          savings.largest_first()};
}

std::vector<SplitPart> list_parts(const Repair& repair) {
  std::vector<SplitPart> parts;
  for (const ProjectPtr& output : repair.outputs) {
    SplitPart& part = parts.emplace_back(
        SplitPart{output->wheel_name,
                  repair.is_changed ? size_of_wheel(*output) : output->wheel->file().info.size});
    if (output == repair.outputs.back()) break;
    for (const BinaryFile* file : output->binaries) part.dlls.push_back(file->name);
  }
  return parts;
}

}  // namespace wheelrepair
