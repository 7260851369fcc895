// DLLs of one name in several packages. A process has only one, and the first wins.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "run/installed.hpp"

namespace wheelrepair {
namespace {

/// A DLL that importing a package may bring into the process, or ask for.
struct DllUse {
  InstalledPackage* package;
  const Graph* graph;
  NodeId id;

  [[nodiscard]] const Node& node() const { return graph->nodes[id]; }
};

/// The first use of each file: by its own package, if that uses it.
std::vector<DllUse> distinct_copies(std::vector<DllUse> uses) {
  std::erase_if(uses, [](const DllUse& use) { return use.node().binary() == nullptr; });
  // Two projects may list one file.
  const auto path_of = [](const DllUse& use) {
    return MemberPath(installed_path(use.node().path()));
  };
  std::set<MemberPath> own;
  for (const DllUse& use : uses) {
    if (use.node().in_wheel()) own.insert(path_of(use));
  }
  std::set<MemberPath> seen;
  std::erase_if(uses, [&](const DllUse& use) {
    return (!use.node().in_wheel() && own.contains(path_of(use))) ||
           !seen.insert(path_of(use)).second;
  });
  return uses;
}

/// Windows looks beside the file that Python loads, and then beside python.exe, before it tries any
/// registered folder.
bool loses_to_pythons_copy(const Outside& outside, const DllUse& copy) {
  const Node& dll = copy.node();
  const auto has_it = [&](const SearchFolder& folder) {
    return folder.label == "Python" && folder.find(dll.name);
  };
  const auto is_beside = [&](NodeId root) {
    const Node& node = copy.graph->nodes[root];
    return node.in_wheel() && iequals(site_folder(node.path()), site_folder(dll.path()));
  };
  return std::ranges::any_of(outside.searched.folders, has_it) &&
         std::ranges::none_of(copy.graph->roots(), is_beside);
}

void find_harmful_copies(const Outside& outside, const std::vector<DllUse>& uses) {
  // Many packages ship one build, which is judged once.
  std::map<std::pair<std::uint64_t, std::string>, std::vector<DllUse>> builds;
  for (const DllUse& copy : distinct_copies(uses)) {
    if (!loses_to_pythons_copy(outside, copy))
      builds[{copy.node().content->size, copy.node().content->version()}].push_back(copy);
  }
  for (const auto& [build, copies] : builds) {
    Strings victims;
    Strings details;
    for (const DllUse& use : uses) {
      const BinaryFile* const own = use.node().content;
      if (own != nullptr && std::pair(own->size, own->version()) == build) continue;
      if (const auto harm = harm_of_copy(*use.graph, use.id, *copies.front().node().content)) {
        if (victims.empty() || victims.back() != use.package->name)
          victims.push_back(use.package->name);
        details.push_back(fmt::format("{}: {}", use.package->name, *harm));
      }
    }
    for (const DllUse& copy : victims.empty() ? std::vector<DllUse>() : copies) {
      const std::string& name = copy.package->name;
      if (has(victims, name)) continue;
      const std::string what =
          fmt::format("{} can break {}, if it loads first", copy.node().name, abridge(victims));
      copy.package->findings.insert(
          copy.package->findings.begin(),
          {.code = codes::shadowed_dll,
           .subject = copy.node().content->label,
           .message = fmt::format("{}'s {}", name, what),
           .hint = fmt::format("import {} after those, or upgrade it", name),
           .details = details,
           .brief = "its " + what});
    }
  }
}

bool is_aborting_openmp(const Node& node) {
  return node.family != nullptr && node.family->aborts_beside_its_kind() &&
         matches(node.family->dlls.front(), unmangled(node.name));
}

void find_second_openmp(const Outside& outside, const std::vector<DllUse>& uses) {
  const std::vector<DllUse> copies = distinct_copies(uses);
  std::set<const InstalledPackage*> judged;
  for (const DllUse& copy : copies) {
    if (!judged.insert(copy.package).second) continue;
    const auto has_it = [&](const SearchFolder& folder) {
      return folder.label == "conda" && folder.find(copy.node().name);
    };
    std::string other = copy.package != copies.front().package ? copies.front().package->name : "";
    if (other.empty() && std::ranges::any_of(outside.searched.folders, has_it)) other = "conda";
    if (other.empty()) continue;
    const std::string what =
        fmt::format("{} conflicts with {}'s", unmangled(copy.node().name), other);
    copy.package->findings.insert(
        copy.package->findings.begin(),
        {.code = codes::duplicate_openmp,
         .subject = copy.node().content->label,
         .message = fmt::format("{}'s {}", copy.package->name, what),
         .hint = fmt::format("a process that starts both aborts with OMP Error #15; use {} and {} "
                             "in separate processes",
                             copy.package->name, other == "conda" ? "conda's MKL" : other),
         .brief = "its " + what});
  }
}

}  // namespace

void find_conflicts(const Outside& outside, std::vector<InstalledPackage>& packages) {
  std::map<DllName, std::vector<DllUse>> by_name;
  std::vector<DllUse> of_openmp;
  for (InstalledPackage& package : packages) {
    if (!package.graph || !package.is_imported()) continue;
    const Graph& graph = *package.graph;
    for (const NodeId id : graph.select(&Node::in_python)) {
      const Node& node = graph.nodes[id];
      if (node.is_always_there() || node.is_a(BinaryFile::Kind::module)) continue;
      by_name[node.name].push_back({&package, &graph, id});
      if (is_aborting_openmp(node)) of_openmp.push_back({&package, &graph, id});
    }
  }
  find_second_openmp(outside, of_openmp);
  for (const auto& [name, uses] : by_name) find_harmful_copies(outside, uses);
}

}  // namespace wheelrepair
