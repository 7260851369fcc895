#include "site/own_code.hpp"

#include "base/names.hpp"

namespace wheelrepair {
namespace {

using python::Action;

void add_imported_dlls(const Project& project, std::vector<Action>& actions) {
  std::map<MemberPath, const BinaryFile*> by_path;
  for (const BinaryFile* file : project.binaries) by_path[installed_path(file->path)] = file;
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
        all.back().path = installed_path(dll->second->path);
      }
    }
  }
  actions = std::move(all);
}

}  // namespace

CodeExtent usual_extent(const Project& project) {
  const bool is_known = project.layout.own_folder && !project.layout.is_given;
  return is_known ? CodeExtent::top_packages : CodeExtent::imported;
}

python::OwnCode read_own_code(const Project& project, CodeExtent extent) {
  python::Sources sources{.prefix = std::string(stem_of(project.dist_info)) + ".data/data",
                          .oldest_python = project.oldest_python()};
  std::map<std::string, const Member*> members;
  for (const auto& [key, member] : project.members) {
    const std::string path(site_path(member->path).value_or(""));
    const bool is_pth = key.ends_with(".pth") && !has(path, '/');
    if (path.empty() || (!key.ends_with(".py") && !is_pth)) continue;
    const bool handles_dlls = member->python && member->python->loads_dlls_itself;
    const bool is_about_dlls = handles_dlls || (member->python && member->python->names_a_dll);
    const bool is_top = is_pth || iequals(path.substr(path.find('/') + 1), "__init__.py");
    if (!is_top && (extent == CodeExtent::top_packages ||
                    (extent == CodeExtent::about_dlls && !is_about_dlls)))
      continue;
    members[sources.files.emplace_back(path)] = member.get();
    if (!is_pth && (handles_dlls || extent == CodeExtent::every_file ||
                    (extent == CodeExtent::about_dlls && is_about_dlls)))
      sources.also_run.insert(path);
  }
  for (const BinaryFile* file : project.binaries)
    sources.binaries.emplace_back(installed_path(file->path));
  sources.read = [&](const std::string& file) { return members.at(file)->text(); };
  python::OwnCode code = python::read_own_code(sources);
  add_imported_dlls(project, code.actions);
  return code;
}

python::OwnCode reread_own_code(const Project& project) {
  if (project.binaries.empty()) return {};
  // Only code that handles DLLs looks at which there are.
  if (project.has_python_for_dlls()) return read_own_code(project, usual_extent(project));
  python::OwnCode code = project.code;
  std::erase_if(code.actions,
                [](const Action& action) { return action.kind == Action::Kind::brings; });
  add_imported_dlls(project, code.actions);
  return code;
}

std::map<const BinaryFile*, std::string> opened_by_path(const Project& project) {
  const python::OwnCode code = usual_extent(project) == CodeExtent::top_packages
                                   ? read_own_code(project, CodeExtent::about_dlls)
                                   : project.code;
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
  for (const BinaryFile* file : project.binaries) {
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
  return iequals(action.path, installed_path(file.path));
}

}  // namespace wheelrepair
