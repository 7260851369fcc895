#include "run/doctor.hpp"

#include "base/codes.hpp"
#include "base/error.hpp"
#include "run/explain.hpp"
#include "run/temporary_prefix.hpp"

namespace wheelrepair {
namespace {

/// Those below the first of `roots` that has any.
std::vector<Path> first_matches(const std::vector<Path>& roots, std::string_view pattern) {
  for (const Path& root : roots) {
    if (std::vector<Path> found = glob(root, pattern); !found.empty()) return found;
  }
  return {};
}

class Examination {
 public:
  /// `installed` is null for a folder.
  Examination(const Graph& graph, const TemporaryPrefix* installed, const SearchSettings& search,
              std::chrono::milliseconds time_limit)
      : graph_(graph),
        installed_(installed),
        site_(installed != nullptr ? installed->site() : graph.project->path.parent_path()),
        time_limit_(time_limit) {
    find_folders(search);
  }

  void run(Diagnosis& diagnosis) const {
    std::vector<bool> skipped(graph_.nodes.size());
    std::size_t skipped_files = 0;
    for (const NodeId id : graph_.leaves_first(graph_.roots())) {
      const Node& node = graph_.nodes[id];
      // Python brings its C runtime too, of which Windows may happen to have a copy.
      skipped[id] = node.is(Supplier::interpreter) && !can_find(node.name) &&
                    glob(windows_folder(), "System32/" + node.name).empty();
      for (const Edge& edge : node.needs) {
        if (edge.kind == EdgeKind::import && skipped[edge.to]) skipped[id] = true;
      }
      if (!node.in_wheel() || node.is_a(BinaryFile::Kind::program)) continue;
      if (skipped[id]) {
        ++skipped_files;
      } else if (!load(id, diagnosis)) {
        return;
      }
    }
    if (skipped_files > 0) {
      diagnosis.findings.push_back(
          {codes::not_checked, "",
           fmt::format("Python's own DLL was not found, so {} went untried",
                       count_of(skipped_files, "file")),
           "activate the environment, or put its python.exe on PATH"});
    }
  }

 private:
  void add(const Path& root, std::string_view pattern) {
    for (const Path& folder : glob(root, pattern)) {
      if (is_folder(folder)) add_once(folders_, folder);
    }
  }

  /// Those that Python and the package's own code would search.
  void find_folders(const SearchSettings& search) {
    const Layout& layout = graph_.project->layout;
    const std::vector<Path> prefixes = python_prefixes(site_, search);
    std::vector<Path> sites = {site_};
    append(sites, site_folders(site_, search));
    if (layout.own_folder) add(site_, layout.folder);
    for (const Node& node : graph_.reached()) {
      if (node.in_wheel() && graph_.loader.registers(site_folder(node.path())))
        add(site_, site_folder(node.path()));
      if (!node.is(Supplier::project)) continue;
      for (const std::string& own : graph_.catalog->own_dll_folders) {
        for (const Path& folder : first_matches(sites, own)) add(folder, ".");
      }
    }
    append(sites, prefixes);
    Strings places;
    for (const auto& [name, dll] : graph_.loader.borrowed()) append(places, dll.places());
    for (const std::string& place : places) {
      for (const Path& file : first_matches(sites, place)) add(file.parent_path(), ".");
    }
    for (const Path& prefix : prefixes) {
      if (!glob(prefix, "python*.dll").empty()) add(prefix, ".");
      if (layout.own_folder || is_folder(prefix / "conda-meta")) add(prefix, "Library/bin");
    }
    // Such a package falls back on the toolkit that built it, unless it has seen its runtime.
    for (const auto& [toolkit, major, minor] : graph_.built_with) {
      if (!layout.own_folder || !minor || can_find(toolkit->runtime)) continue;
      const Path root = clean_path(variable(
          search.environment, fmt::format("{}{}_{}", toolkit->version_variable, major, *minor)));
      if (!root.empty()) add(root, "bin");
    }
  }

  [[nodiscard]] Path path_of(const Node& node) const {
    return installed_ != nullptr ? installed_->path_of(node.path()) : site_ / to_path(node.label());
  }

  [[nodiscard]] bool can_find(const std::string& dll) const {
    return std::ranges::any_of(folders_,
                               [&](const Path& folder) { return !glob(folder, dll).empty(); });
  }

  [[nodiscard]] ProbeRequest request_for(const Node& node) const {
    ProbeRequest request{
        path_of(node), folders_, {}, graph_.project->layout.own_folder, time_limit_};
    for (const Edge& edge : node.needs) {
      const Node& dll = graph_.nodes[edge.to];
      if (dll.in_wheel() && edge.kind == EdgeKind::import &&
          graph_.loader.is_loaded_before(dll.label(), node.label())) {
        request.preload.push_back(path_of(dll));
      }
    }
    return request;
  }

  bool load(NodeId id, Diagnosis& diagnosis) const {
    const Node& node = graph_.nodes[id];
    const ProbeRequest request = request_for(node);
    const ProbeResult result = probe(request);
    LoadAttempt& attempt = diagnosis.attempts.emplace_back();
    attempt.member = node.label();
    attempt.loaded = result.is_loaded();
    for (const Edge& edge : node.needs) {
      const Node& dll = graph_.nodes[edge.to];
      for (const Path& module : result.modules) {
        if (!iequals(file_name(module), dll.name)) continue;
        add_once(attempt.dependencies, {dll.name, module});
        if (dll.in_wheel() && !is_same_file(module, path_of(dll))) {
          diagnosis.findings.push_back(about_file(
              graph_, edge.to, codes::shadowed_dll,
              fmt::format("{} got {} in place of {}", node.label(), to_text(module), dll.label()),
              rival_hint(graph_, *dll.file(), "remove that copy")));
        }
      }
    }
    if (result.outcome != ProbeResult::Outcome::loaded)
      diagnosis.findings.push_back(explain(id, request, result));
    return attempt.loaded;
  }

  /// Empty unless the graph shows an import that is nowhere.
  [[nodiscard]] std::string not_found_hint(const Node& node) const {
    Strings of_driver;
    Strings lost;
    Strings hints;
    for (const Edge& edge : node.needs) {
      const Node& dll = graph_.nodes[edge.to];
      if (edge.kind != EdgeKind::import || dll.file() != nullptr || dll.is_always_there() ||
          can_find(dll.name) || !glob(windows_folder(), "System32/" + dll.name).empty())
        continue;
      if (dll.is(Supplier::project)) {
        hints.push_back(fmt::format("it imports {}; install {}", dll.name, dll.dependency->name));
      } else if (dll.is(Supplier::user)) {
        hints.push_back(fmt::format("it imports {}, which is excluded; install that", dll.name));
      } else {
        (dll.is(Supplier::driver) ? of_driver : lost).push_back(dll.name);
      }
    }
    const std::string_view target = installed_ != nullptr ? "wheel" : "folder";
    if (!of_driver.empty()) hints.push_back(driver_hint(of_driver));
    if (!lost.empty()) {
      hints.push_back(
          fmt::format("it imports {}; run `wheelrepair repair` on the {}", abridge(lost), target));
    }
    return join(hints, "; ");
  }

  [[nodiscard]] Diagnostic explain(NodeId id, const ProbeRequest& request,
                                   const ProbeResult& result) const {
    const Node& node = graph_.nodes[id];
    if (result.outcome == ProbeResult::Outcome::loaded_through_path) {
      return about_file(graph_, id, codes::loaded_through_path,
                        node.label() + " loads only because of this machine's PATH",
                        not_found_hint(node));
    }
    Diagnostic finding =
        explain_failed_load(*graph_.catalog, node.label(), graph_.chain(id), request, result);
    const std::string hint = result.code == kModuleNotFound ? not_found_hint(node) : "";
    // With a DLL of Windows' in the chain, both are wanted.
    if (finding.code.is(codes::load_failed) && !hint.empty())
      finding.hint = finding.chain == graph_.chain(id) ? hint : finding.hint + "; " + hint;
    return finding;
  }

  const Graph& graph_;
  const TemporaryPrefix* installed_;
  Path site_;
  std::chrono::milliseconds time_limit_;
  std::vector<Path> folders_;
};

/// With the other wheels of the command that it takes DLLs from.
std::unique_ptr<TemporaryPrefix> install_for_doctor(const Graph& graph, const Workers& workers) {
  auto prefix = std::make_unique<TemporaryPrefix>();
  for (const Dependency* other : graph.dependencies.all()) {
    if (!other->project || !other->project->wheel) continue;
    for (const ProjectPtr& companion : other->companions) prefix->install(*companion, workers);
    prefix->install(*other->project, workers);
  }
  prefix->install(*graph.project, workers);
  return prefix;
}

void check_this_machine(const Graph& graph, const SearchSettings& search,
                        std::chrono::milliseconds time_limit, unsigned jobs, Diagnosis& diagnosis) {
  Host& host = diagnosis.host;
  if (!summarise_gpus(graph, {}).cards.empty()) host.ask_driver(time_limit);
  if (const std::string lack = host.lack_of_gpu(); !lack.empty()) {
    diagnosis.findings.push_back(
        {host.has_failed_driver ? codes::not_checked.as(Severity::warning) : codes::not_checked,
         "nvcuda.dll", lack + ", so the GPU code cannot run", "install NVIDIA's driver"});
  }
  diagnosis.needs = find_needs(graph, host.settings_for(graph.project->arch, jobs));
  append(diagnosis.findings, host.judge_cards(diagnosis.needs));
  // An installed package has got past its paths.
  const std::vector<Path> sites =
      graph.project->wheel != nullptr ? site_folders({}, search) : std::vector<Path>();
  append(diagnosis.findings,
         host.judge(*graph.catalog, diagnosis.needs,
                    sites.empty() ? "" : to_text(absolute_path(sites.front()))));
}

}  // namespace

Diagnosis diagnose(const Graph& graph, const SearchSettings& search, const GpuSettings& gpus,
                   std::chrono::milliseconds time_limit, const Workers& workers) {
  Diagnosis diagnosis{.host = Host(gpus)};
  if (probe_architecture() == graph.project->arch) {
    const auto installed = graph.project->wheel ? install_for_doctor(graph, workers) : nullptr;
    Examination(graph, installed.get(), search, time_limit).run(diagnosis);
  } else {
    diagnosis.findings.push_back(
        {codes::not_checked, "",
         fmt::format("no DLL was loaded: that takes wheelrepair for {} Windows",
                     to_string(graph.project->arch)),
         "run wheelrepair.exe on the machine where the import fails"});
  }
  check_this_machine(graph, search, time_limit, workers.jobs, diagnosis);
  check_rival_copies(graph, search, diagnosis.findings);
  sort_by_severity(diagnosis.findings);
  return diagnosis;
}

}  // namespace wheelrepair
