#include "site/own_code.hpp"

#include "base/names.hpp"

namespace wheelrepair {
namespace {

using python::Action;

/// Compiled code is not read, so it may do anything that it has the means for.
bool may_register_folders(const BinaryFile& file) {
  return file.name.starts_with("__init__.") ||
         std::ranges::any_of(file.links(), [](const pe::Link& link) {
           return istarts_with(link.dll, "kernel32") &&
                  std::ranges::any_of(link.symbols, [](const std::string& symbol) {
                    return contains(symbol, "DllDirectory") && !symbol.starts_with("Get");
                  });
         });
}

void add_what_binaries_do(const Project& project, std::vector<Action>& actions) {
  std::map<MemberPath, const BinaryFile*> by_path;
  for (const BinaryFile* file : project.binaries) by_path[installed_path(file->path)] = file;
  std::set<std::tuple<std::string, bool, const BinaryFile*>> loaded;
  std::vector<Action> all;
  for (const Action& action : actions) {
    all.push_back(action);
    const bool is_anywhere = action.by_name || action.path.starts_with("*/");
    if (!action.on_import_of || (action.is_plain && !is_anywhere) ||
        (action.kind != Action::Kind::opens && action.kind != Action::Kind::imports))
      continue;
    BinaryFiles open;
    if (is_anywhere) append(open, project.binaries_named(name_of(action.path)));
    if (!is_anywhere && by_path.contains(action.path)) open.push_back(by_path.at(action.path));
    const bool is_sure = action.is_sure && !action.by_name;
    while (!open.empty()) {
      const BinaryFile& file = *open.back();
      open.pop_back();
      for (const pe::Link& link : file.links()) {
        const auto dll = by_path.find(in_folder(site_folder(file.path), link.dll));
        if (link.kind != EdgeKind::import || dll == by_path.end() ||
            !loaded.emplace(action.on_import_of.value_or(""), is_sure, dll->second).second)
          continue;
        open.push_back(dll->second);
        Action& brought = all.emplace_back(action);
        brought.kind = Action::Kind::brings;
        brought.path = installed_path(dll->second->path);
        brought.is_sure = is_sure;
        brought.by_name = brought.is_plain = false;
      }
    }
  }
  actions = std::move(all);
}

void add_compiled_code(const Project& project, std::vector<Action>& actions) {
  for (const auto& [key, member] : project.members) {
    const BinaryFile* const file = member->as_binary();
    const bool may_register =
        file != nullptr ? file->kind == BinaryFile::Kind::module && may_register_folders(*file)
                        : key.ends_with("/__init__.pyc") &&
                              !project.members.find(key.substr(0, key.size() - 1));
    if (may_register)
      actions.push_back({.kind = Action::Kind::registers,
                         .path = "*",
                         .may_run_early = true,
                         .file = member->path});
  }
}

/// Whether the project has that file, or any below it, wherever in the wheel.
bool holds(const Project& project, const std::string& path) {
  const std::string data = std::string(stem_of(project.dist_info)) + ".data/";
  return std::ranges::any_of(
      Strings{"", data + "platlib/", data + "purelib/"}, [&](const auto& top) {
        const auto below = project.members.lower_bound(lower(top + path) + '/');
        return project.find(top + path) != nullptr ||
               (below != project.members.end() && istarts_with(below->first, top + path + '/'));
      });
}

}  // namespace

CodeExtent usual_extent(const Project& project) {
  const bool is_known = project.layout.own_folder && !project.layout.is_given;
  return is_known ? CodeExtent::top_packages : CodeExtent::imported;
}

python::OwnCode read_own_code(const Project& project, CodeExtent extent) {
  python::Sources sources{
      .prefix = std::string(stem_of(project.dist_info)) + ".data/data",
      .newest_python = project.installers.newest_python().value_or(Version{3, 99})};
  // What the package does for older Pythons is not judged: they get the snippet in any case.
  sources.oldest_python =
      std::min(std::max(project.oldest_python(), Version{3, 8}), sources.newest_python);
  const bool looks_at_files = project.has_python_for_dlls();
  sources.other_files = project.files_of_others;
  std::map<std::string, const Member*> members;
  for (const auto& [key, member] : project.members) {
    const std::string path(site_path(member->path).value_or(""));
    const bool is_pth = key.ends_with(".pth") && !has(path, '/');
    if (looks_at_files && member->as_binary() == nullptr)
      sources.other_files.emplace_back(installed_path(member->path));
    if (path.empty() || (!key.ends_with(".py") && !is_pth)) continue;
    sources.has_snippet |= member->python && member->python->loader;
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
  add_what_binaries_do(project, code.actions);
  add_compiled_code(project, code.actions);
  return code;
}

python::OwnCode reread_own_code(const Project& project, bool snippet_may_be_late) {
  // Only code that handles DLLs looks at which there are.
  if (project.has_python_for_dlls() || snippet_may_be_late ||
      std::ranges::any_of(project.code.actions, &Action::is_before_snippet))
    return read_own_code(project, usual_extent(project));
  python::OwnCode code = project.code;
  std::erase_if(code.actions,
                [](const Action& action) { return action.kind == Action::Kind::brings; });
  add_what_binaries_do(project, code.actions);
  return code;
}

bool is_vital(const Project& project, const BinaryFile& file) {
  return std::ranges::any_of(project.code.actions, [&](const Action& action) {
    return action.kind != Action::Kind::names && action.is_vital() && is_about(action, file);
  });
}

bool is_unmet(const Project& project, const Action& action) {
  const std::string& path = action.path;
  if (!action.is_vital() || action.by_name || path.empty() ||
      (action.kind != Action::Kind::opens && action.kind != Action::Kind::registers))
    return false;
  const std::string top = path.substr(0, path.find('/'));
  const bool is_own_place = !top.ends_with(".data") &&
                            (holds(project, top) || istarts_with(top, project.distribution + '.') ||
                             (top == path && action.kind == Action::Kind::opens));
  const auto has_it = [&](const std::string& file) { return istarts_with(file + '/', path + '/'); };
  return is_own_place && !holds(project, path) &&
         std::ranges::none_of(project.files_of_others, has_it) &&
         !(project.installed && file_info(project.installed->site.folder() / to_path(path)));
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
