#include "resolve/members.hpp"

namespace wheelrepair {
namespace {

std::string_view package_of(std::string_view member) {
  const std::string_view folder = site_folder(member);
  return folder.substr(0, folder.find('/'));
}

}  // namespace

Members::Members(const Subject& subject) : subject_(subject) {
  const Inventory& inventory = subject.inventory;
  for (const auto& [key, member] : inventory.by_name) {
    if (key.ends_with(".py") || key.ends_with(".pyc"))
      packages_without_modules_.insert(package_of(inventory.members[member].name));
  }
  opens_dlls_ = inventory.has_python_for_dlls();
  // A wheel may hold builds for several architectures, each in its own folder.
  const auto rank = [&](const BinaryFile& copy) {
    const std::string_view folder = site_folder(copy.label);
    return std::tuple(copy.binary && !copy.runs_on(inventory.arch), !site_path(copy.label),
                      !iequals(folder, subject.layout.folder), !subject.loader.may_search(folder));
  };
  for (const BinaryFile* file : inventory.site_binaries) {
    by_path_.emplace(installed_path(file->label), file);
    const auto [entry, is_new] = by_name_.emplace(file->name, file);
    if (rank(*file) < rank(*entry->second)) entry->second = file;
    const Family* const family = subject.family_of(file->name);
    if (is_new && family != nullptr && file->binary) parts_.emplace(family, file);
    if (file->kind == BinaryFile::Kind::program && file->runs_on(inventory.arch))
      packages_with_programs_.insert(package_of(file->label));
    if (file->kind != BinaryFile::Kind::module || !site_path(file->label)) continue;
    has_modules_ = true;
    // A top-level module serves the packages beside it.
    package_of(file->label).empty()
        ? packages_without_modules_.clear()
        : void(packages_without_modules_.erase(package_of(file->label)));
  }
  for (const python::Action& action : subject.own_code.actions) {
    const auto file = by_path_.find(action.path);
    if (action.kind == python::Action::Kind::opens && !subject.layout.own_folder &&
        file != by_path_.end())
      opened_.insert(file->second);
  }
  if (subject.closure.analyze_existing && subject.closure.analyze_existing_exes)
    find_copies_for_programs();
}

void Members::find_copies_for_programs() {
  std::set<MemberPath> folders;
  for (const BinaryFile* file : subject_.inventory.site_binaries) {
    if (file->kind == BinaryFile::Kind::program) folders.insert(site_folder(file->label));
  }
  const std::set<DllName> added = subject_.added_earlier();
  for (const BinaryFile* file : subject_.inventory.site_binaries) {
    if (folders.contains(site_folder(file->label)) && added.contains(unmangled(file->name)))
      copies_for_programs_.insert(file);
  }
}

bool Members::is_analysed_on_request(const BinaryFile& file) const {
  return subject_.closure.analyze_existing && !copies_for_programs_.contains(&file);
}

const BinaryFile* Members::find(std::string_view name, std::string_view importer_folder) const {
  const auto elsewhere = by_name_.find(name);
  if (elsewhere == by_name_.end()) return nullptr;
  for (const std::string& folder : subject_.loader.preferred_folders(importer_folder)) {
    if (const auto found = by_path_.find(in_folder(folder, name)); found != by_path_.end())
      return found->second;
  }
  // A build for another architecture is in the way only where the loader looks.
  const BinaryFile& copy = *elsewhere->second;
  const bool is_foreign = copy.binary && !copy.runs_on(subject_.inventory.arch);
  return is_foreign && !subject_.loader.registers(site_folder(copy.label)) ? nullptr : &copy;
}

const BinaryFile* Members::find(std::string_view name, std::string_view importer_folder,
                                std::optional<Supplier> supplier) const {
  // Windows and Python have those loaded, or resolve them before they look at any folder.
  const bool ignores_copies =
      supplier == Supplier::user || supplier == Supplier::interpreter ||
      (supplier == Supplier::system && !subject_.family_of(name)->gives_way_to_copies);
  return ignores_copies ? nullptr : find(name, importer_folder);
}

std::vector<const BinaryFile*> Members::parts_of(const Family* family) const {
  std::vector<const BinaryFile*> parts;
  for (auto [entry, last] = parts_.equal_range(family); entry != last; ++entry)
    parts.push_back(entry->second);
  return parts;
}

std::vector<const BinaryFile*> Members::mentioned_by(const BinaryFile& file,
                                                     std::string_view folder) const {
  std::vector<const BinaryFile*> found;
  for (const std::string_view text : file.mentions) {
    // Nothing marks where a string starts, so the longest name that fits is taken.
    std::size_t start = 0;
    while (start < text.size() && !by_name_.contains(text.substr(start))) ++start;
    const BinaryFile* const other = find(text.substr(start), folder);
    if (other != nullptr && !iequals(other->name, file.name)) found.push_back(other);
  }
  return found;
}

bool Members::is_root(const BinaryFile& file) const {
  if (file.kind == BinaryFile::Kind::program) {
    return subject_.closure.analyze_existing_exes &&
           (site_path(file.label) || file.runs_on(subject_.inventory.arch));
  }
  if (!site_path(file.label)) return false;
  return file.kind == BinaryFile::Kind::module ||
         (iends_with(file.name, ".dll") &&
          (is_analysed_on_request(file) || subject_.layout.is_own_folder(site_folder(file.label))));
}

bool Members::may_be_opened(const BinaryFile& file) const {
  if (file.kind != BinaryFile::Kind::library || !file.runs_on(subject_.inventory.arch))
    return false;
  const auto is_in_program = [&](const pe::Link& link) {
    const BinaryFile* const host = find(link.dll, site_folder(file.label));
    return host != nullptr && host->kind == BinaryFile::Kind::program;
  };
  const Family* const family = subject_.family_of(file.name);
  return (family == nullptr || family->role == Role::library || family->role == Role::provided) &&
         !subject_.inventory.other_owner(file.label) &&
         std::ranges::none_of(file.binary->links, is_in_program);
}

bool Members::is_presumed_root(const BinaryFile& file) const {
  if (is_analysed_on_request(file) || opened_.contains(&file)) return may_be_opened(file);
  if (copies_for_programs_.contains(&file) || subject_.layout.own_folder ||
      subject_.inventory.is_companion || iequals(site_folder(file.label), subject_.layout.folder) ||
      unmangled(file.name) != file.name)
    return false;
  // An embedded Java runtime, say, never gets into Python's process.
  if (!opens_dlls_ && packages_with_programs_.contains(package_of(file.label))) return false;
  return (!has_modules_ || packages_without_modules_.contains(package_of(file.label))) &&
         may_be_opened(file);
}

}  // namespace wheelrepair
