// DLLs that load, but should not be there, or not together.
#include <fmt/format.h>

#include "check/findings.hpp"
#include "plan/finder.hpp"
#include "plan/resolve.hpp"

namespace wheelrepair {
namespace {

void check_cuda(const Graph& graph, const std::vector<Bundled>& files, Findings& findings) {
  std::vector<std::pair<const Bundled*, Toolkit>> parts;
  for (const Bundled& file : files) {
    std::optional<Toolkit> toolkit = catalog().toolkit_of(file.name);
    const Node* const node = file.node ? &graph.nodes[*file.node] : nullptr;
    if ((!toolkit || !toolkit->minor) && node != nullptr && node->folder != nullptr &&
        node->family != nullptr && node->family->installation == Installation::cuda_toolkit &&
        node->folder->cuda) {
      toolkit = node->folder->cuda;
    }
    if (!toolkit) continue;
    for (const auto& [other, its_toolkit] : parts) {
      if (toolkit->agrees_with(its_toolkit)) continue;
      findings.push_back(finding_about(
          graph, file, "mixed-cuda", Severity::error,
          fmt::format("CUDA toolkits are mixed: {} is from {}, and {} from {}", other->label,
                      its_toolkit.text(), file.label, toolkit->text()),
          "remove the CUDA DLLs that were copied by hand, and repair with one `--cuda-root`"));
      return;
    }
    parts.emplace_back(&file, *toolkit);
  }
  for (const auto& [file, toolkit] : parts) {
    if (!graph.toolkit || toolkit.agrees_with(*graph.toolkit)) continue;
    findings.push_back(
        finding_about(graph, *file, "mixed-cuda", Severity::warning,
                      fmt::format("{} is from {}, but the wheel was built with {}", file->label,
                                  toolkit.text(), graph.toolkit->text()),
                      fmt::format("repair the original wheel with the `--cuda-root` of {}",
                                  graph.toolkit->text())));
    return;
  }
}

/// The "2" of mkl_core.2.dll, which changes with the interface.
std::string interface_number(const std::string& name) {
  const std::string plain = unmangled(name);
  const std::string_view stem = stem_of(plain);
  return std::string(contains(stem, ".") ? stem.substr(stem.rfind('.') + 1) : "");
}

void check_one_version(const Graph& graph, const std::vector<Bundled>& files, Findings& findings) {
  std::map<const Family*, std::vector<const Bundled*>> parts;
  for (const Bundled& file : files) {
    const Family* const family = catalog().family_of(file.name);
    if (family == nullptr || !family->same_version) continue;
    const auto differs = [&](const Bundled* other) {
      const auto both_and_unequal = [](const std::string& a, const std::string& b) {
        return !a.empty() && !b.empty() && a != b;
      };
      return both_and_unequal(file.binary->info.version, other->binary->info.version) ||
             both_and_unequal(interface_number(file.name), interface_number(other->name));
    };
    const auto other = std::ranges::find_if(parts[family], differs);
    if (other == parts[family].end()) {
      parts[family].push_back(&file);
      continue;
    }
    const auto describe = [](const Bundled& part) {
      return part.binary->info.version.empty()
                 ? part.label
                 : fmt::format("{} ({})", part.label, part.binary->info.version);
    };
    findings.push_back(finding_about(graph, file, "mixed-versions", Severity::error,
                                     fmt::format("versions of {} are mixed: {} and {}",
                                                 family->name, describe(**other), describe(file)),
                                     "remove the DLLs that were copied by hand, and repair again"));
    return;
  }
}

void check_openmp(const Graph& graph, const std::vector<Bundled>& files, Findings& findings) {
  std::map<std::string, const Bundled*> runtimes;
  for (const Bundled& file : files) {
    const Family* const family = catalog().family_of(file.name);
    // conda's libiomp5md only forwards to libomp; libiompstubs5md starts no threads.
    if (family != nullptr && !family->openmp.empty() && file.binary->exports.forwarders.empty() &&
        (file.node || !contains(lower(file.name), "stubs"))) {
      runtimes.emplace(lower(file.name), &file);
    }
  }
  if (runtimes.size() < 2) return;
  Strings labels;
  for (const auto& [name, file] : runtimes) labels.push_back(file->label);
  findings.push_back(finding_about(
      graph, *runtimes.rbegin()->second, "multiple-openmp", Severity::warning,
      fmt::format("more than one OpenMP runtime is bundled: {}; that can abort with OMP Error #15",
                  join(labels, ", ")),
      "link everything against one OpenMP runtime"));
}

void check_runtime_age(const Graph& graph, Findings& findings) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& runtime = graph.nodes[id];
    if (!runtime.binary || runtime.family == nullptr || !runtime.family->follows_linker) continue;
    for (const NodeId importer_id : runtime.needed_by) {
      const Node& importer = graph.nodes[importer_id];
      if (!is_runtime_too_old(*runtime.binary, *importer.binary)) continue;
      Finding& finding = findings.emplace_back(
          finding_about(graph, id, "old-runtime", Severity::warning,
                        fmt::format("{} is from Visual C++ {}, older than the {} that linked {}; "
                                    "that can crash or give error 1114",
                                    runtime.label(), runtime.binary->image.linker.text(),
                                    importer.binary->image.linker.text(), importer.label()),
                        runtime.family->hint));
      if (runtime.origin == Origin::added)
        finding.details.push_back("taken from " + to_text(runtime.file.path));
      break;
    }
  }
}

void check_unwanted(const Analysis& analysis, const Options& options, const Bundled& file,
                    Findings& findings) {
  const Family* const family = catalog().family_of(file.name);
  if (family == nullptr) return;
  const auto report = [&](std::string code, Severity severity, std::string_view why,
                          std::string hint) {
    findings.push_back(finding_about(
        analysis.graph, file, std::move(code), severity,
        fmt::format("{} is bundled, but it is part of {}{}", file.label, family->name, why),
        std::move(hint)));
  };
  const bool added = file.node && analysis.graph.nodes[*file.node].origin == Origin::added;
  const std::string remove = added ? "leave it out of `--include`" : "remove it from the wheel";
  const Severity severity = family->may_be_bundled ? Severity::warning : Severity::error;
  if (family->role == Role::driver) {
    report("bundled-driver-dll", severity, " and must match the one installed", remove);
  } else if (family->role == Role::system || family->role == Role::api_set) {
    report("bundled-system-dll", severity, ", and a copy can fail on other versions of Windows",
           remove);
  } else if (added && family->role != Role::library &&
             Supplied(analysis.inventory, options).origin(file.name)) {
    report("bundled-foreign-dll", Severity::error, ", and a process must have only that copy",
           remove);
  } else if (family->redistributable != Redistributable::yes) {
    report("not-redistributable", Severity::warning, ", which may not be redistributed",
           family->hint);
  }
}

}  // namespace

void check_runtimes(const Analysis& analysis, const Options& options, Findings& findings) {
  const std::vector<Bundled> files = list_bundled(analysis);
  check_cuda(analysis.graph, files, findings);
  check_one_version(analysis.graph, files, findings);
  check_openmp(analysis.graph, files, findings);
  check_runtime_age(analysis.graph, findings);
  for (const Bundled& file : files) check_unwanted(analysis, options, file, findings);
}

}  // namespace wheelrepair
