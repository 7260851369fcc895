#include "plan/project_files.hpp"

namespace wheelrepair {
namespace {

/// Below site-packages or, for `.data/data`, below the environment.
std::optional<std::string> path_once_installed(std::string_view member) {
  if (const auto path = site_path(member)) return std::string(*path);
  const Strings parts = split(member, "/");
  if (parts.size() < 3 || parts[1] != "data") return std::nullopt;
  return join({parts.begin() + 2, parts.end()}, "/");
}

BinaryFile with_new_imports(BinaryFile file, const pe::Edits& edits) {
  if (edits.renames.empty()) return file;
  auto binary = std::make_shared<pe::Binary>(*file.binary);
  for (pe::Link& link : binary->links) link.dll = edits.renamed(link.dll);
  file.binary = std::move(binary);
  return file;
}

void add_packages(const Analysis& analysis, ProjectFiles& files) {
  const Inventory& inventory = analysis.inventory;
  for (const auto& [key, member] : inventory.by_name) {
    const std::string_view path = site_path(inventory.members[member].name).value_or("");
    if (name_of(path) != "__init__.py" || std::ranges::count(path, '/') != 1) continue;
    std::vector<python::Action>& actions = files.packages[std::string(folder_of(path))];
    const auto facts = inventory.python_files.find(member);
    if (facts == inventory.python_files.end()) continue;
    const python::Loader loader = facts->second.loader.value_or(python::Loader());
    for (const std::string& folder : loader.folders)
      actions.push_back({.kind = python::Action::Kind::registers, .path = folder, .is_sure = true});
  }
  for (const python::Action& action : analysis.own_code.actions) {
    if (action.on_import_of && files.packages.contains(*action.on_import_of))
      files.packages.at(*action.on_import_of).push_back(action);
  }
}

}  // namespace

ProjectFiles files_for_others(const Analysis& analysis, bool is_certain) {
  const Inventory& inventory = analysis.inventory;
  const Layout& layout = analysis.layout;
  ProjectFiles files{
      .source = to_text(inventory.path),
      .version = analysis.versions.own.changes() ? analysis.versions.own.after : inventory.version,
      .is_certain = is_certain,
      .loads_itself = layout.own_folder,
      .built_with = analysis.graph.built_with};
  const auto add = [&](BinaryFile file, const std::string& member) {
    const auto path = path_once_installed(member);
    if (!path || (layout.own_folder && !layout.is_own_folder(site_folder(member)))) return;
    file.label = *path;
    files.paths.insert(*path);
    file.name = name_of(member);
    files.dlls.emplace(name_of(member), std::move(file));
  };
  const auto add_planned = [&](NodeId id) {
    const BinaryFile& file = *analysis.graph.nodes[id].file();
    const Decision& decision = analysis.plan.decisions[id];
    // A member that is copied to the package's DLL folder stays where it was, too.
    if (analysis.graph.nodes[id].in_wheel() && name_of(decision.member) == file.name)
      add(with_new_imports(file, decision.edits), file.label);
    add(with_new_imports(file, decision.edits), decision.member);
    if (decision.keeps_plain_copy) add(file, in_folder(folder_of(decision.member), file.name));
  };
  // Of several copies the first counts, and that must not be a program's.
  std::vector<const BinaryFile*> copies = inventory.site_binaries;
  std::ranges::stable_sort(copies, {}, [&](const BinaryFile* file) {
    return std::pair(!analysis.loader.may_search(site_folder(file->label)),
                     !analysis.graph.nodes[analysis.graph.node_of_file.at(file)].in_python);
  });
  for (const BinaryFile* file : copies) {
    if (layout.own_folder || file->runs_on(inventory.arch))
      add_planned(analysis.graph.node_of_file.at(file));
  }
  // Only a package that loads its whole folder shares what a repair adds to it, or splits off it.
  for (const NodeId id : analysis.graph.select([&](const Node&) { return layout.own_folder; })) {
    const Node& node = analysis.graph.nodes[id];
    if (node.added() != nullptr) add_planned(id);
    if (node.loan() != nullptr && node.loan()->project->is_companion &&
        node.loan()->file != nullptr)
      add(*node.loan()->file, in_folder(layout.folder, node.name));
  }
  add_packages(analysis, files);
  for (const auto& [name, is_always] : inventory.required_projects) {
    if (is_always) files.required.push_back(name);
  }
  return files;
}

}  // namespace wheelrepair
