#include "check/gpu.hpp"

#include <fmt/format.h>
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

/// Null for a binary that stands for itself.
const Family* gpu_family(const Catalog& catalog, const GpuTable::Row& row) {
  return row.rule == GpuRule::any_container ? catalog.family_of(row.file->name) : nullptr;
}

void find_back_ends(const Graph& graph, GpuTable& table) {
  std::map<NodeId, NodeIds> back_ends;
  NodeIds others = graph.roots();
  for (const NodeIds& list : graph.alternatives) {
    for (const NodeId back_end : list) {
      std::erase(others, back_end);
      for (const NodeId id : graph.leaves_first({back_end})) back_ends[id].push_back(back_end);
    }
  }
  for (const NodeId id : graph.leaves_first(others)) back_ends.erase(id);
  for (GpuTable::Row& row : table.rows) {
    if (graph.reaches(*row.file)) row.back_ends = back_ends[graph.node_of_file.at(row.file)];
  }
}

void add_row(const Graph& graph, GpuTable& table, GpuTable::Row row) {
  const BinaryFile& file = *row.file;
  if (!needs_a_served_card(*graph.catalog, file) || graph.is_dead_weight(file.path)) return;
  row.rule = gpu_rule(*graph.catalog, file);
  table.rows.push_back(std::move(row));
}

Strings dlls_left_to(const Graph& graph, const Dependency& project) {
  Strings names;
  for (const Node& node : graph.reached()) {
    if (node.dependency == &project && (node.needs_snippet || project.is_required))
      names.push_back(lower(node.name));
  }
  // Without that project at hand, nothing shows what its DLLs import in turn.
  for (const auto& [name, dll] : graph.loader.borrowed()) {
    if (dll.project == project.name) add_once(names, name.text());
  }
  return names;
}

/// A row for the release that pip would take, as the catalog has it.
void add_described(const Graph& graph, const Dependency& project, const KnownProject& known,
                   const Strings& dlls, GpuTable& table) {
  const Catalog& catalog = *graph.catalog;
  const KnownRelease* const release = project.newest_release();
  const bool has_code = release != nullptr && release->gpu_code.present();
  const auto dll = std::ranges::find_if(dlls, [&](const std::string& name) {
    const Family* const family = catalog.family_of(name);
    const bool is_nvidias = family != nullptr && family->toolkit == catalog.fatbin_toolkit;
    return (has_code || is_nvidias) && !matches_any(catalog.gpus.tools, name);
  });
  if (dll == dlls.end()) return;
  pe::Binary binary;
  binary.gpu = has_code ? release->gpu_code : pe::GpuCode{.incomplete = true};
  auto described = std::make_shared<BinaryFile>(BinaryFile::named(*dll));
  described->label = project.name + project.versions.text();
  described->binary = std::make_shared<const pe::Binary>(binary);
  table.described.push_back(std::move(described));
  add_row(graph, table,
          {.file = table.described.back().get(),
           .project = &project,
           .is_open_ended =
               !has_code || project.versions.reaches_beyond(known.releases.back().versions)});
}

/// The DLLs that pip brings for the wheel decide its cards as its own do.
void add_required_dlls(const Graph& graph, GpuTable& table) {
  for (const Dependency* dependency : graph.dependencies.all()) {
    const Dependency& project = *dependency;
    if (project.is_companion || project.loads_all_on_import()) continue;
    const Strings dlls = dlls_left_to(graph, project);
    const KnownProject* const known = project.known;
    // Unless it is pinned or installed, the copy at hand need not be the one that users get.
    const bool is_settled = project.project && (project.versions.pin() || graph.project->installed);
    for (const std::string& dll : dlls) {
      const BinaryFile* const file = project.find(dll);
      if (file == nullptr) continue;
      add_row(
          graph, table,
          {.file = file, .project = &project, .is_open_ended = !is_settled && known == nullptr});
    }
    if (!is_settled && known != nullptr) add_described(graph, project, *known, dlls, table);
  }
}

/// A back end has a toolkit of its own, which its imports name.
Releases toolkit_of(const Graph& graph, const GpuTable::Row& row) {
  const Toolkit* const toolkit = graph.catalog->fatbin_toolkit;
  for (const pe::Link& link : row.file->binary->links) {
    const auto release = row.back_ends.empty() ? std::nullopt : toolkit->release_of(link.dll);
    if (release) return {*release};
  }
  return graph.built_with;
}

/// Beside the project that it extends, a wheel opens the back end for that project's toolkit:
/// libbitsandbytes_cuda126.dll for a torch with CUDA 12.6, or else one for CUDA 12.
NodeIds back_ends_in_use(const Graph& graph, const NodeIds& list) {
  const Toolkit* const toolkit = graph.catalog->fatbin_toolkit;
  for (const Dependency* dependency : graph.dependencies.all()) {
    const Dependency& project = *dependency;
    const auto theirs = project.loads_all_on_import()
                            ? release_in(releases_of(*graph.catalog, *project.project), toolkit)
                            : std::nullopt;
    if (!theirs) continue;
    const std::string digits =
        fmt::format("*{}{}{}.*", toolkit->id, theirs->major, theirs->minor.value_or(0));
    NodeIds named;
    NodeIds linked;
    for (const NodeId id : list) {
      const Node& node = graph.nodes[id];
      if (matches(digits, node.name)) named.push_back(id);
      for (const Edge& edge : node.needs) {
        const auto release = toolkit->release_of(graph.nodes[edge.to].name);
        if (release && release->major == theirs->major) add_once(linked, id);
      }
    }
    if (!named.empty()) return named;
    if (!linked.empty()) return linked;
  }
  return list;
}

/// Of each list of back ends, only those count for the last column that serve its card best.
void choose_back_ends(const Graph& graph, GpuTable& table, ServedCard& card) {
  std::map<NodeId, GpuSupport> supports;
  for (const GpuTable::Row& row : table.rows) {
    for (const NodeId id : row.back_ends) {
      GpuSupport& support = supports.try_emplace(id, GpuSupport::cubin).first->second;
      support = std::min(support, row.verdicts.back().support);
    }
  }
  std::set<NodeId> chosen;
  for (const NodeIds& all : graph.alternatives) {
    const NodeIds list = back_ends_in_use(graph, all);
    GpuSupport best = GpuSupport::none;
    for (const NodeId id : list)
      best = supports.contains(id) ? std::max(best, supports.at(id)) : best;
    for (const NodeId id : list) {
      if (!supports.contains(id)) continue;
      if (supports.at(id) == best) chosen.insert(id);
      if (supports.at(id) >= GpuSupport::ptx) card.served_by.push_back(graph.nodes[id].name);
    }
  }
  for (GpuTable::Row& row : table.rows) {
    if (!row.back_ends.empty() &&
        std::ranges::none_of(row.back_ends, [&](NodeId id) { return chosen.contains(id); }))
      row.passed_over.insert(table.columns.size());
  }
}

OldestDriver find_oldest_driver(const Graph& graph, const GpuTable& table) {
  const auto toolkit = release_in(graph.built_with, graph.catalog->fatbin_toolkit);
  if (!toolkit) return {};
  OldestDriver driver{"", toolkit};
  for (const auto& [since, version] : graph.catalog->gpus.first_drivers) {
    if (since.major == toolkit->major && since.minor <= toolkit->minor.value_or(since.minor))
      driver.version = version;
  }
  const bool uses_zstd = std::ranges::any_of(table.rows, [&](const GpuTable::Row& row) {
    return row.file->binary->gpu.uses_zstd && row.passed_over.size() < table.columns.size();
  });
  for (const auto& [runs, version] : graph.catalog->gpus.zstd_drivers) {
    if (uses_zstd && runs.major >= toolkit->major) driver = {version, toolkit, runs};
  }
  return driver;
}

}  // namespace

std::vector<GpuRows> group_rows(const Catalog& catalog, const GpuTable& table, std::size_t column,
                                GpuSupport support) {
  std::vector<GpuRows> groups;
  for (const GpuTable::Row& row : table.rows) {
    if (row.verdicts[column].support != support || row.passed_over.contains(column)) continue;
    const Family* const family = gpu_family(catalog, row);
    const auto group = std::ranges::find_if(groups, [&](const GpuRows& rows) {
      return gpu_family(catalog, *rows.front()) == family && rows.front()->project == row.project &&
             (family != nullptr || (!row.back_ends.empty() && !rows.front()->back_ends.empty()));
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&row);
  }
  return groups;
}

std::string name_of_group(const Catalog& catalog, const GpuRows& rows) {
  if (rows.size() == 1) return rows.front()->file->label;
  if (const Dependency* const project = rows.front()->project)
    return project->name + project->versions.text();
  const Family* const family = gpu_family(catalog, *rows.front());
  return family != nullptr ? family->name : fmt::format("each of the {} back ends", rows.size());
}

GpuTable tabulate_gpus(const Graph& graph, const std::vector<Version>& asked) {
  const Catalog& catalog = *graph.catalog;
  GpuTable table;
  std::map<Version, bool> is_of_interest;
  for (const BinaryFile* file : list_bundled(graph)) add_row(graph, table, {file});
  add_required_dlls(graph, table);
  for (const GpuTable::Row& row : table.rows) {
    for (const pe::GpuTarget& target : row.file->binary->gpu.targets())
      is_of_interest[target.capability] |= row.rule == GpuRule::most_containers;
  }
  if (table.rows.empty()) return table;
  find_back_ends(graph, table);
  for (const auto& card : catalog.gpus.cards) is_of_interest[card.first] = true;
  for (const Version card : asked) is_of_interest[card] = true;
  for (const auto& [capability, interests] : is_of_interest) {
    ServedCard card{.capability = capability, .is_of_interest = interests};
    if (const LastDriver* const last = last_driver(*graph.catalog, capability))
      card.last_driver = last->name;
    if (catalog.gpus.cards.contains(capability)) card.names = catalog.gpus.cards.at(capability);
    for (GpuTable::Row& row : table.rows) {
      row.verdicts.push_back(judge_gpu_code(catalog, row.file->binary->gpu, row.rule, capability,
                                            toolkit_of(graph, row)));
      GpuSupport& support = row.verdicts.back().support;
      if (row.is_open_ended) support = std::min(support, GpuSupport::unknown);
    }
    choose_back_ends(graph, table, card);
    for (const GpuTable::Row& row : table.rows) {
      if (!row.passed_over.contains(table.columns.size()))
        card.support = std::min(card.support, row.verdicts.back().support);
    }
    for (const GpuRows& rows : group_rows(catalog, table, table.columns.size(), card.support))
      card.held_back_by.push_back(name_of_group(catalog, rows));
    table.columns.push_back(std::move(card));
  }
  table.driver = find_oldest_driver(graph, table);
  return table;
}

std::size_t column_of(const GpuTable& table, Version card) {
  return static_cast<std::size_t>(std::ranges::find(table.columns, card, &ServedCard::capability) -
                                  table.columns.begin());
}

std::string describe(const ServedCard& card) {
  Strings examples = card.names;
  examples.resize(std::min<std::size_t>(examples.size(), 3));
  return card.capability.text() + (examples.empty() ? "" : " (" + join(examples, ", ") + ")");
}

GpuSummary summarise_gpus(const Graph& graph, const GpuSettings& settings) {
  const GpuTable table = tabulate_gpus(graph, settings.cards);
  GpuSummary summary{table.columns, {}, table.driver};
  for (const Version card : settings.for_toolkit(*graph.catalog, graph.built_with)) {
    summary.answers.push_back(table.rows.empty() ? ServedCard{card, {}, GpuSupport::none}
                                                 : table.columns[column_of(table, card)]);
    if (settings.products.contains(card)) summary.answers.back().names = settings.products.at(card);
  }
  return summary;
}

}  // namespace wheelrepair
