#include "resolve/subject.hpp"

#include "python/tokens.hpp"
#include "wheel/sbom.hpp"

namespace wheelrepair {
namespace {

/// Of the DLLs that the wheel holds or imports.
Releases releases_in_names(const Inventory& inventory, const Toolkit& toolkit) {
  Releases releases;
  const auto consider = [&](std::string_view dll) {
    if (const auto release = toolkit.release_of(dll)) releases.push_back(*release);
  };
  for (const BinaryFile* file : inventory.site_binaries) {
    consider(file->name);
    if (!file->binary) continue;
    for (const pe::Link& link : file->binary->links) consider(link.dll);
  }
  std::ranges::stable_partition(releases, [](const Release& one) { return one.minor.has_value(); });
  return releases;
}

}  // namespace

void Subject::model_loader() {
  loader = LoaderModel(layout);
  for (const auto& [member, facts] : inventory.python_files) {
    if (facts.loader) loader.add(*facts.loader);
  }
  for (const python::Action& action : own_code.actions) {
    loader.add(action);
    if (action.kind != python::Action::Kind::imports_project) continue;
    for (const Project& project : projects) {
      if (!project.files || !project.files->packages.contains(action.path)) continue;
      for (python::Action theirs : project.files->packages.at(action.path)) {
        theirs.on_import_of = action.on_import_of;
        theirs.is_sure &= action.is_sure;
        loader.add(theirs);
      }
    }
  }
}

void Subject::find_releases() {
  built_with.clear();
  for (const Toolkit& toolkit : catalog->toolkits) {
    const Releases named = releases_in_names(inventory, toolkit);
    std::optional<Release> release = release_in(named, &toolkit);
    for (const Project& other : projects) {
      const auto theirs =
          other.loads_itself() ? release_in(other.files->built_with, &toolkit) : std::nullopt;
      if (!theirs) continue;
      // A wheel with a back end for each of several releases opens the one that fits.
      const auto fit = std::ranges::find_if(
          named, [&](const Release& ours) { return ours.agrees_with(*theirs); });
      const bool is_exact = release && release->minor && release->major == theirs->major;
      if (named.empty() || (fit != named.end() && !is_exact)) release = theirs;
    }
    if (const auto file = inventory.find(toolkit.stated_in_file)) {
      const auto version =
          python::assigned_version(inventory.read_text(*file), toolkit.stated_in_variable);
      if (version) release = Release{&toolkit, version->major, version->minor};
    }
    if (release) built_with.push_back(*release);
  }
}

bool leaves_to_machine(const Graph& graph, const std::string& pattern) {
  const auto is_named = [&](const Node& node) {
    // A mention may start with unrelated characters.
    const auto is_mention = [&](const std::string& text) { return matches('*' + pattern, text); };
    const bool is_absent = !node.in_wheel() && !node.is_always_there();
    return (is_absent && matches(pattern, node.name)) ||
           (node.file() != nullptr && std::ranges::any_of(node.file()->mentions, is_mention));
  };
  return std::ranges::any_of(graph.nodes, is_named);
}

std::set<DllName> Subject::added_earlier() const {
  std::set<DllName> names;
  for (const auto& [path, component] : read_sbom(inventory)) names.insert(component.name);
  for (const auto& [name, dll] : loader.borrowed()) {
    if (inventory.companions.contains(dll.project)) names.insert(unmangled(name_of(dll.path)));
  }
  return names;
}

std::optional<Supplier> Subject::supplier_of(std::string_view dll) const {
  if (matches_any(closure.exclude, dll)) return Supplier::user;
  if (matches_any(
          catalog->interpreter_runtime(inventory.tags, inventory.arch, inventory.oldest_python()),
          dll))
    return Supplier::interpreter;
  if (projects.loan_of(dll)) return Supplier::project;
  const Family* const family = family_of(dll);
  if (family == nullptr || family->role == Role::library || family->role == Role::provided)
    return std::nullopt;
  if (family->role == Role::interpreter) return Supplier::interpreter;
  return family->role == Role::driver ? Supplier::driver : Supplier::system;
}

}  // namespace wheelrepair
