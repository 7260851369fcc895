// Reading has shown which DLLs can be found. Loading them shows what only this machine can: an
// initialiser that fails, an instruction or a part of Windows that it lacks, or a policy.
#include "base/codes.hpp"
#include "run/explain.hpp"
#include "run/installed.hpp"
#include "run/watch.hpp"

namespace wheelrepair {
namespace {

class PackageLoader {
 public:
  PackageLoader(const PythonEnvironment& environment, std::chrono::milliseconds time_limit,
                const Graph& graph, InstalledPackage& package)
      : package_(package), graph_(graph), request_{.time_limit = time_limit} {
    std::set<Path> folders = package.found_in;
    for (const Node& node : graph_.reached()) {
      if (node.content != nullptr && !node.is_a(BinaryFile::Kind::module))
        folders.insert(path_of(node).parent_path());
    }
    request_.folders = environment.python_folders;
    append(request_.folders, folders);
    append(request_.folders, environment.conda_folders);
  }

  /// One process takes many files, and only after a failure does each get its own.
  void run() {
    constexpr std::size_t kFilesAtOnce = 60;
    const NodeIds files = loadable();
    for (std::size_t start = 0; start < files.size(); start += kFilesAtOnce) {
      const auto batch =
          std::span(files).subspan(start, std::min(kFilesAtOnce, files.size() - start));
      const bool all_load = probe(request_for(batch)).is_loaded();
      for (const NodeId id : batch) {
        if (!all_load && !load_alone(id)) return;
        if (all_load) package_.attempts.push_back({graph_.nodes[id].label(), true});
      }
    }
  }

 private:
  [[nodiscard]] Path path_of(const Node& node) const {
    const bool is_others = node.is(Supplier::project) && node.dependency->project;
    return path_on_disk(is_others ? *node.dependency->project : *graph_.project, *node.content);
  }

  [[nodiscard]] bool is_absent(NodeId id) const {
    const Node& node = graph_.nodes[id];
    const auto has_it = [&](const Path& folder) {
      return file_info(folder / to_path(node.name)).has_value();
    };
    if (node.is(Supplier::interpreter) || node.is(Supplier::driver) || node.is(Supplier::user))
      return !has_it(windows_folder() / "System32") &&
             std::ranges::none_of(request_.folders, has_it);
    return package_.lacking.contains(id) || (node.is(Supplier::project) && node.content == nullptr);
  }

  /// Leaves first. What the package may never open is left out, since it may be for other machines.
  [[nodiscard]] NodeIds loadable() const {
    NodeIds files;
    std::vector<bool> cannot_load(graph_.nodes.size());
    for (const NodeId id : graph_.leaves_first(graph_.roots())) {
      const Node& node = graph_.nodes[id];
      cannot_load[id] = is_absent(id) || std::ranges::any_of(node.needs, [&](const Edge& edge) {
                          return edge.kind == EdgeKind::import && cannot_load[edge.to];
                        });
      if (node.in_wheel() && node.in_python && !node.is_presumed && !cannot_load[id] &&
          (node.is_root || node.parent_kind == EdgeKind::import) &&
          !node.is_a(BinaryFile::Kind::program))
        files.push_back(id);
    }
    return files;
  }

  [[nodiscard]] ProbeRequest request_for(std::span<const NodeId> files) const {
    ProbeRequest request = request_;
    for (const NodeId id : files) request.before.push_back(path_of(graph_.nodes[id]));
    request.dll = request.before.back();
    request.before.pop_back();
    return request;
  }

  /// False if there is no use in going on.
  bool load_alone(NodeId id) {
    const Node& node = graph_.nodes[id];
    const ProbeRequest request = request_for({&id, 1});
    const ProbeResult result = probe(request);
    package_.attempts.push_back({node.label(), result.is_loaded()});
    if (result.is_loaded()) return true;
    Diagnostic finding =
        explain_failed_load(*graph_.catalog, node.label(), graph_.chain(id), request, result);
    // Its initialiser may call into Python, which has not been started.
    const bool may_need_python =
        !finding.code.is(codes::illegal_instruction) && !finding.code.is(codes::load_failed) &&
        std::ranges::any_of(node.content->links(),
                            [](const pe::Link& link) { return matches("python3*.dll", link.dll); });
    if (may_need_python) {
      finding = {codes::not_checked, node.label(),
                 node.label() + " does not load without a running Python"};
    } else {
      finding.code = finding.code.error_if(is_essential(graph_, id));
    }
    package_.findings.push_back(std::move(finding));
    return false;
  }

  InstalledPackage& package_;
  const Graph& graph_;
  ProbeRequest request_;
};

}  // namespace

void load_package(const PythonEnvironment& environment, std::chrono::milliseconds time_limit,
                  InstalledPackage& package) {
  if (package.graph && package.is_imported() &&
      probe_architecture() == package.graph->project->arch &&
      count_severity(package.findings, Severity::error) == 0)
    PackageLoader(environment, time_limit, *package.graph, package).run();
}

}  // namespace wheelrepair
