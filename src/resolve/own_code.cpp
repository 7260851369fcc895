#include "resolve/own_code.hpp"

#include "base/names.hpp"

namespace wheelrepair {
namespace {

using python::Action;

void add_imported_dlls(const Inventory& inventory, std::vector<Action>& actions) {
  std::map<MemberPath, const BinaryFile*> by_path;
  for (const BinaryFile* file : inventory.site_binaries)
    by_path[installed_path(file->label)] = file;
  std::set<std::pair<std::string, const BinaryFile*>> loaded;
  std::vector<Action> all;
  for (const Action& action : actions) {
    all.push_back(action);
    const auto start = by_path.find(action.path);
    if (!action.on_import_of || start == by_path.end() || action.by_name ||
        action.kind == Action::Kind::imports_project)
      continue;
    const std::string& package = *action.on_import_of;
    for (std::vector<const BinaryFile*> open = {start->second}; !open.empty();) {
      const BinaryFile& file = *open.back();
      open.pop_back();
      if (!file.binary) continue;
      for (const pe::Link& link : file.binary->links) {
        const auto dll = by_path.find(in_folder(folder_of(action.path), link.dll));
        if (link.kind != EdgeKind::import || dll == by_path.end() ||
            !loaded.emplace(package, dll->second).second)
          continue;
        open.push_back(dll->second);
        all.push_back(action);
        all.back().kind = Action::Kind::brings;
        all.back().path = installed_path(dll->second->label);
      }
    }
  }
  actions = std::move(all);
}

}  // namespace

python::OwnCode read_own_code(const Inventory& inventory, CodeExtent extent,
                              const std::set<std::size_t>& left_out) {
  python::Sources sources{.prefix = std::string(stem_of(inventory.dist_info)) + ".data/data",
                          .oldest_python = inventory.oldest_python()};
  std::map<std::string, std::size_t> members;
  for (const auto& [key, member] : inventory.by_name) {
    const std::string path(site_path(inventory.members[member].name).value_or(""));
    const bool is_pth = key.ends_with(".pth") && !has(path, '/');
    if (path.empty() || left_out.contains(member) || (!key.ends_with(".py") && !is_pth)) continue;
    if (extent == CodeExtent::top_packages && !is_pth &&
        !iequals(path.substr(path.find('/') + 1), "__init__.py"))
      continue;
    members[sources.files.emplace_back(path)] = member;
    const auto facts = inventory.python_files.find(member);
    if (!is_pth && (extent == CodeExtent::every_file ||
                    (facts != inventory.python_files.end() && facts->second.loads_dlls_itself)))
      sources.also_run.insert(path);
  }
  for (const BinaryFile* file : inventory.site_binaries)
    sources.binaries.emplace_back(installed_path(file->label));
  sources.read = [&](const std::string& file) { return inventory.read_text(members.at(file)); };
  python::OwnCode code = python::read_own_code(sources);
  add_imported_dlls(inventory, code.actions);
  return code;
}

std::map<const BinaryFile*, std::string> opened_by_path(const Inventory& inventory,
                                                        const python::OwnCode& code) {
  std::multimap<DllName, const Action*> by_name;
  std::set<std::pair<std::string, DllName>> plainly_opened;
  for (const Action& action : code.actions) {
    if (action.kind == Action::Kind::opens && action.by_name) {
      plainly_opened.emplace(action.file, action.path);
    } else {
      by_name.emplace(name_of(action.path), &action);
    }
  }
  std::map<const BinaryFile*, std::string> places;
  for (const BinaryFile* file : inventory.site_binaries) {
    for (auto [entry, last] = by_name.equal_range(file->name); entry != last; ++entry) {
      const Action& action = *entry->second;
      if (is_about(action, *file) &&
          !(action.by_name && plainly_opened.contains({action.file, file->name})))
        places.emplace(file, action.place());
    }
  }
  return places;
}

bool is_about(const Action& action, const BinaryFile& file) {
  using enum Action::Kind;
  if (action.is_listed || (action.kind != opens && action.kind != imports && action.kind != names))
    return false;
  if (action.by_name || action.path.starts_with("*/"))
    return iequals(name_of(action.path), file.name);
  return iequals(action.path, installed_path(file.label));
}

}  // namespace wheelrepair
