#include "graph/members.hpp"

namespace wheelrepair {

Members::Members(const Graph& graph) : graph_(graph), project_(*graph.project) {
  std::string_view last;
  for (const auto& [key, member] : project_.members) {
    if (!key.ends_with(".py") && !key.ends_with(".pyc")) continue;
    if (const std::string_view package = package_of(member->path); package != last || last.empty())
      packages_without_modules_.insert(last = package);
  }
  opens_dlls_ = project_.has_python_for_dlls();
  // A wheel may hold builds for several architectures, each in its own folder.
  const auto rank = [&](const BinaryFile& copy) {
    const std::string_view folder = site_folder(copy.path);
    return std::tuple(copy.binary && !copy.runs_on(project_.arch), !site_path(copy.path),
                      !iequals(folder, project_.layout.folder), !graph_.loader.may_search(folder));
  };
  for (const BinaryFile* file : project_.binaries) {
    by_path_.emplace(installed_path(file->path), file);
    const auto [entry, is_new] = by_name_.emplace(file->name, file);
    if (rank(*file) < rank(*entry->second)) entry->second = file;
    const Family* const family = graph_.family_of(file->name);
    if (is_new && family != nullptr && file->binary) parts_.emplace(family, file);
    if (file->kind == BinaryFile::Kind::program && file->runs_on(project_.arch))
      packages_with_programs_.insert(package_of(file->path));
    if (file->kind != BinaryFile::Kind::module || !site_path(file->path)) continue;
    has_modules_ = true;
    // A top-level module serves the packages beside it.
    if (package_of(file->path).empty()) packages_without_modules_.clear();
    packages_without_modules_.erase(package_of(file->path));
  }
  find_opened();
}

void Members::find_opened() {
  for (const python::Action& action : project_.code.actions) {
    const auto file = by_path_.find(action.path);
    if (action.kind != python::Action::Kind::opens || action.by_name || file == by_path_.end())
      continue;
    if (!project_.layout.own_folder) opened_.insert(file->second);
    if (action.is_vital() && file->second->kind != BinaryFile::Kind::program)
      vital_.emplace(file->second, &action);
  }
}

bool Members::is_analysed_on_request(const BinaryFile& file) const {
  return project_.manifest.analyses_libraries && !file.is_added() && !file.is_copy();
}

bool Members::is_analysed_leftover(const BinaryFile& file) const {
  return project_.manifest.analyses_libraries && file.is_added() && !file.is_copy() &&
         !graph_.supplier_of(file.name) && may_be_opened(file);
}

const BinaryFile* Members::find(std::string_view name, std::string_view importer_folder) const {
  const auto elsewhere = by_name_.find(name);
  if (elsewhere == by_name_.end()) return nullptr;
  for (const std::string& folder : graph_.loader.preferred_folders(importer_folder)) {
    if (const auto found = by_path_.find(in_folder(folder, name)); found != by_path_.end())
      return found->second;
  }
  // A build for another architecture is in the way only where the loader looks.
  const BinaryFile& copy = *elsewhere->second;
  const bool is_foreign = copy.binary && !copy.runs_on(project_.arch);
  return is_foreign && !graph_.loader.registers(site_folder(copy.path)) ? nullptr : &copy;
}

const BinaryFile* Members::find(std::string_view name, std::string_view importer_folder,
                                std::optional<Supplier> supplier, bool is_included) const {
  // Windows and Python have those loaded, or resolve them before they look at any folder.
  if (supplier == Supplier::user || supplier == Supplier::interpreter ||
      (supplier == Supplier::system && !graph_.family_of(name)->gives_way_to_copies))
    return nullptr;
  const BinaryFile* const member = find(name, importer_folder);
  if (member == nullptr || is_included ||
      (supplier != Supplier::project && graph_.dependencies.required_for(name) == nullptr))
    return member;
  // What is left to a project is taken from there, unless the loader comes to our copy first.
  const std::string_view folder = site_folder(member->path);
  const bool comes_first = graph_.loader.may_search(folder) ||
                           std::ranges::any_of(graph_.loader.preferred_folders(importer_folder),
                                               std::bind_front(iequals, folder));
  return comes_first ? member : nullptr;
}

BinaryFiles Members::parts_of(const Family* family) const {
  BinaryFiles parts;
  for (auto [entry, last] = parts_.equal_range(family); entry != last; ++entry)
    parts.push_back(entry->second);
  return parts;
}

BinaryFiles Members::mentioned_by(const BinaryFile& file, std::string_view folder) const {
  BinaryFiles found;
  for (const std::string_view text : file.mentions) {
    // Nothing marks where a string starts, so the longest name that fits is taken.
    std::size_t start = 0;
    while (start < text.size() && !by_name_.contains(text.substr(start))) ++start;
    const BinaryFile* const other = find(text.substr(start), folder);
    if (other != nullptr && !iequals(other->name, name_of(file.label))) found.push_back(other);
  }
  return found;
}

const python::Action* Members::opener_of(const BinaryFile& file) const {
  return vital_.contains(&file) ? vital_.at(&file) : nullptr;
}

bool Members::is_root(const BinaryFile& file) const {
  if (vital_.contains(&file)) return true;
  if (file.kind == BinaryFile::Kind::program) {
    return project_.manifest.analyses_programs &&
           (site_path(file.path) || file.runs_on(project_.arch));
  }
  if (!site_path(file.path)) return false;
  return file.kind == BinaryFile::Kind::module ||
         (iends_with(file.name, ".dll") &&
          (is_analysed_on_request(file) || project_.layout.is_own_folder(site_folder(file.path))));
}

bool Members::may_be_opened(const BinaryFile& file) const {
  if (file.kind != BinaryFile::Kind::library || !file.runs_on(project_.arch)) return false;
  const auto is_in_program = [&](const pe::Link& link) {
    const BinaryFile* const host = find(link.dll, site_folder(file.path));
    return host != nullptr && host->kind == BinaryFile::Kind::program;
  };
  const Family* const family = graph_.family_of(file.name);
  if (family != nullptr && matches_any(family->used_if_imported, file.name)) return false;
  return (family == nullptr || family->role == Role::library || family->role == Role::provided) &&
         !project_.other_owner(file.path) &&
         std::ranges::none_of(file.binary->links, is_in_program);
}

bool Members::is_presumed_root(const BinaryFile& file) const {
  if (is_analysed_on_request(file) || opened_.contains(&file)) return may_be_opened(file);
  if (file.is_added() || file.is_copy() || project_.layout.own_folder || project_.is_companion ||
      iequals(site_folder(file.path), project_.layout.folder))
    return false;
  // An embedded Java runtime, say, never gets into Python's process.
  if (!opens_dlls_ && packages_with_programs_.contains(package_of(file.path))) return false;
  return (!has_modules_ || packages_without_modules_.contains(package_of(file.path))) &&
         may_be_opened(file);
}

}  // namespace wheelrepair
