#include "site/project.hpp"

#include <fmt/format.h>

namespace wheelrepair {
namespace {

std::pair<std::string, std::string> binary_key(const BinaryFile* file) {
  return {lower(file->name), lower(file->path)};
}

template <typename File>
void sort_as_in_wheel(std::vector<const File*>& files, const std::string& dist_info) {
  const std::string folder = dist_info + '/';
  std::ranges::stable_sort(files, {}, [&](const File* file) {
    const bool is_metadata = file->path.starts_with(folder);
    const bool is_record = is_metadata && file->path.substr(folder.size()) == "RECORD";
    return std::tuple(is_metadata, is_record, !file->entry, file->entry);
  });
}

}  // namespace

const Member* Project::find(std::string_view member) const {
  return members.find(member).get();
}

const Member* Project::find_in_dist_info(std::string_view file) const {
  return dist_info.empty() ? nullptr : find(in_folder(dist_info, file));
}

std::vector<const Member*> Project::starting_with(std::string_view prefix) const {
  const std::string start = lower(prefix);
  std::vector<const Member*> found;
  for (auto at = members.lower_bound(start); at != members.end() && at->first.starts_with(start);
       ++at)
    found.push_back(at->second.get());
  return found;
}

std::span<const BinaryFile* const> Project::binaries_named(std::string_view dll) const {
  return std::ranges::equal_range(binaries, lower(dll), {},
                                  [](const BinaryFile* file) { return lower(file->name); });
}

std::string Project::read_in_dist_info(std::string_view file) const {
  const Member* const member = find_in_dist_info(file);
  return member != nullptr ? member->text() : "";
}

std::vector<const Member*> Project::members_in_order() const {
  std::vector<const Member*> all = starting_with("");
  sort_as_in_wheel(all, dist_info);
  return all;
}

BinaryFiles Project::binaries_in_order() const {
  BinaryFiles all = binaries;
  sort_as_in_wheel(all, dist_info);
  return all;
}

std::vector<const Member*> Project::python_files() const {
  std::vector<const Member*> files;
  for (const auto& [key, member] : members) {
    if (member->python) files.push_back(member.get());
  }
  sort_as_in_wheel(files, dist_info);
  return files;
}

bool Project::links_any(const Strings& patterns) const {
  return std::ranges::any_of(binaries, [&](const BinaryFile* file) {
    return std::ranges::any_of(
        file->links(), [&](const pe::Link& link) { return matches_any(patterns, link.dll); });
  });
}

bool Project::has_python_for_dlls() const {
  return std::ranges::any_of(members, [](const auto& member) {
    return member.second->python && member.second->python->loads_dlls_itself;
  });
}

LoaderModel Project::loader() const {
  LoaderModel model(layout);
  for (const Member* file : python_files()) {
    if (const auto& snippet = file->python->loader) model.add(*snippet);
  }
  for (const python::Action& action : code.actions) model.add(action);
  return model;
}

VersionRange Project::required_versions(std::string_view project) const {
  VersionRange range;
  for (const Requirement& requirement : requirements) {
    if (requirement.name == project && installers.always_need(requirement))
      append(range.clauses, requirement.versions.clauses);
  }
  return range;
}

std::optional<std::string> Project::other_owner(std::string_view member) const {
  if (!installed) return std::nullopt;
  const auto gained = gained_by_others.find(installed_path(member));
  return gained != gained_by_others.end() ? gained->second
                                          : installed->other_owner(installed_path(member));
}

bool Project::is_taken(std::string_view member) const {
  if (!installed) return false;
  const std::string_view place = installed_path(member);
  const Member* const own = find(place);
  const bool was_listed = own != nullptr && own->entry;
  // Not every installer leaves a RECORD, and these are the places that projects share.
  const bool is_shared_place = folder_of(place).empty() || iequals(name_of(place), "__init__.py");
  return other_owner(member) ||
         (is_shared_place && !was_listed && file_info(installed->site.folder() / to_path(place)));
}

void Project::put(std::shared_ptr<Member> member) {
  if (const Member* const old = find(member->path)) {
    member->path = old->path;
    member->entry = old->entry;
  }
  if (auto* const file = dynamic_cast<BinaryFile*>(member.get())) file->name = name_of(file->path);
  insert(std::move(member));
}

void Project::put_text(const std::string& member, std::string text) {
  const Member* const old = find(member);
  if (old == nullptr || old->size != text.size() || old->text() != text)
    put(Member::of_text(member, std::move(text)));
}

void Project::insert(MemberPtr member) {
  remove(member->path);
  if (const BinaryFile* const file = member->as_binary())
    binaries.insert(std::ranges::lower_bound(binaries, binary_key(file), {}, binary_key), file);
  members.put(std::move(member));
}

void Project::remove(std::string_view member) {
  const MemberPtr old = members.erase(member);
  if (const BinaryFile* const file = old ? old->as_binary() : nullptr)
    binaries.erase(std::ranges::lower_bound(binaries, binary_key(file), {}, binary_key));
}

void Project::read_metadata() {
  const std::string metadata = read_in_dist_info("METADATA");
  version = first_header(metadata, "Version").value_or("");
  const auto pythons = VersionRange::parse(first_header(metadata, "Requires-Python").value_or(""));
  installers = Installers(tags, pythons.value_or(VersionRange()));
  requirements.clear();
  required_projects.clear();
  companions.clear();
  const std::string companion = fmt::format("{}{}*", project_of(dist_info), kCompanionInfix);
  for (const Requirement& requirement : requirements_in(metadata)) {
    if (!installers.may_need(requirement, requirement.marker.extras())) continue;
    requirements.push_back(requirement);
    required_projects[requirement.name] |= installers.always_need(requirement);
    const auto pin = requirement.versions.pin();
    if (pin && matches(companion, requirement.name) && pin->text().starts_with(kCompanionVersion))
      companions[requirement.name] = pin->text();
  }
}

}  // namespace wheelrepair
