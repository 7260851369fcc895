#include "wheel/inventory.hpp"

#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/progress.hpp"
#include "pe/mentions.hpp"
#include "pe/signature.hpp"

namespace wheelrepair {
namespace {

bool is_binary_name(std::string_view name) {
  // macOS's zip adds a "._name" twin, which is no binary.
  return (iends_with(name, ".dll") || iends_with(name, ".pyd") || iends_with(name, ".exe")) &&
         !name_of(name).starts_with("._");
}

void index_members(Inventory& inventory) {
  const auto name = [&](std::size_t i) -> std::string_view { return inventory.members[i].name; };
  auto& order = inventory.by_name;
  order.reserve(inventory.members.size());
  for (std::size_t i = 0; i < inventory.members.size(); ++i) order.emplace_back(lower(name(i)), i);
  std::ranges::sort(order);
  const auto same =
      std::ranges::adjacent_find(order, {}, &std::pair<std::string, std::size_t>::first);
  if (same != order.end()) {
    fail("duplicate members: {} and {} are one file on Windows", name(same[0].second),
         name(same[1].second));
  }
}

void locate_dist_info(Inventory& inventory) {
  std::set<std::string> found;
  for (const Member& member : inventory.members) {
    const std::size_t slash = member.name.find('/');
    const std::string_view top = std::string_view(member.name).substr(0, slash);
    if (slash != std::string::npos && iends_with(top, ".dist-info")) found.emplace(top);
  }
  if (found.size() > 1) {
    fail("has more than one .dist-info folder: {}", join({found.begin(), found.end()}, ", "));
  }
  if (found.empty() && inventory.wheel != nullptr) {
    throw Error(
        "has no .dist-info folder at its top",
        "if it was zipped by hand, zip the contents of the folder and not the folder itself");
  }
  if (!found.empty()) inventory.dist_info = *found.begin();
}

void read_requirements(Inventory& inventory, std::string_view metadata) {
  inventory.version = first_header(metadata, "Version").value_or("");
  const auto pythons = VersionRange::parse(first_header(metadata, "Requires-Python").value_or(""));
  inventory.installers = Installers(inventory.tags, pythons.value_or(VersionRange()));
  const std::string companion =
      fmt::format("{}{}*", project_of(inventory.dist_info), kCompanionInfix);
  for (const Requirement& requirement : requirements_in(metadata)) {
    if (!inventory.installers.may_need(requirement, requirement.marker.extras())) continue;
    inventory.requirements.push_back(requirement);
    inventory.required_projects[requirement.name] |= inventory.installers.always_need(requirement);
    const auto pin = requirement.versions.pin();
    if (pin && matches(companion, requirement.name) && pin->text().starts_with(kCompanionVersion))
      inventory.companions[requirement.name] = pin->text();
  }
}

void read_metadata(Inventory& inventory) {
  const std::string wheel = inventory.read_in_dist_info("WHEEL");
  inventory.is_companion = first_header(wheel, "Generator") == kCompanionGenerator;
  if (inventory.wheel == nullptr) {
    inventory.distribution = inventory.dist_info.empty()
                                 ? file_name(inventory.path)
                                 : inventory.dist_info.substr(0, inventory.dist_info.find('-'));
    for_each_header(wheel, "Tag", [&](std::string_view tag) { inventory.tags.add(tag); });
  }
  read_requirements(inventory, inventory.read_in_dist_info("METADATA"));
  for_each_header(inventory.read_in_dist_info(kNeedsFile), kExcludedField,
                  [&](std::string_view pattern) { inventory.excluded.emplace_back(pattern); });
}

Inventory with_members(Inventory inventory) {
  for (Container::Entry& entry : inventory.container->list()) {
    inventory.members.push_back({std::move(entry.name), entry.size, {}});
  }
  index_members(inventory);
  locate_dist_info(inventory);
  read_metadata(inventory);
  return inventory;
}

/// Null unless the member is signed, and so large that inflating it again would cost much.
std::unique_ptr<pe::SignedBytes> start_signed_bytes(const Inventory& inventory, std::size_t index) {
  constexpr std::uint64_t kWorthIt = 1 << 20;
  const Member& member = inventory.members[index];
  if (member.size < kWorthIt || !is_binary_name(member.name)) return nullptr;
  try {
    const pe::Image image = pe::read_image(*inventory.container->open(index));
    if (image.directory(pe::Directory::certificates).size == 0) return nullptr;
    return std::make_unique<pe::SignedBytes>(image);
  } catch (const Error&) {
    return nullptr;  // The pass itself finds the same defect.
  }
}

/// Returns the member as a binary, if its name or its content says that it is one.
std::unique_ptr<BinaryFile> scan_member(Inventory& inventory, std::size_t index,
                                        const ScanDepth& depth, Progress& progress) {
  Member& member = inventory.members[index];
  const auto python = inventory.python_files.find(index);
  std::unique_ptr<BinaryFile> file;
  const auto inspect = [&](Source& source) {
    if (python != inventory.python_files.end())
      python->second = python::inspect_source(read_text(source));
    if (!is_binary_name(member.name) && !pe::looks_like_pe(source)) return;
    file = std::make_unique<BinaryFile>(BinaryFile::named(member.name));
    file->source = index;
    file->size = member.size;
    file->read(source);
  };
  const bool reads_all = depth.verify || (depth.mentions && is_binary_name(member.name));
  if (!reads_all) inspect(*inventory.container->open(index));
  if (!reads_all && (!file || !depth.mentions)) {
    progress.advance(member.size);
    return file;
  }
  Hasher hasher;
  std::optional<pe::MentionScanner> scanner;
  const auto signed_bytes = depth.signatures ? start_signed_bytes(inventory, index) : nullptr;
  bool is_start = true;
  inventory.container->read_through(index, inspect, [&](std::string_view bytes) {
    if (std::exchange(is_start, false) && depth.mentions && bytes.starts_with("MZ"))
      scanner.emplace(depth.local_folders);
    if (depth.verify) hasher.update(bytes);
    if (scanner) scanner->feed(bytes);
    if (signed_bytes) signed_bytes->feed(bytes);
    progress.advance(bytes.size());
  });
  if (depth.verify) member.sha256 = hasher.finish();
  if (signed_bytes && file) file->signed_sha256 = signed_bytes->finish();
  if (scanner && file && file->binary) {
    file->mentions = scanner->finish(*file->binary);
    file->local_paths = scanner->paths();
  }
  return file;
}

/// Where no tag says so, the architecture and the interpreter are those of the binaries.
void infer_platform(Inventory& inventory) {
  std::optional<Arch> arch = inventory.tags.arch();
  for (const auto kind : {BinaryFile::Kind::module, BinaryFile::Kind::library}) {
    for (const BinaryFile* file : inventory.site_binaries) {
      const auto& binary = file->binary;
      if (!binary || file->kind != kind || binary->is_any_cpu) continue;
      if (!arch) arch = binary->arch;
      for (const pe::Link& link : binary->links) {
        if (!inventory.tags.pythons.empty() || !matches("python3?*.dll", link.dll) ||
            !is_digit(link.dll[7]))
          continue;
        const std::string abi = "cp" + replace_all(lower(stem_of(link.dll)).substr(6), "_", "");
        inventory.tags.add(fmt::format("{}-{}-any", trim(abi, "td"), abi));
        inventory.tags.is_inferred = true;
      }
    }
  }
  inventory.arch = arch.value_or(Arch::x64);
}

}  // namespace

BinaryFile BinaryFile::named(const std::string& label) {
  BinaryFile file{std::string(name_of(label)), label};
  if (iends_with(label, ".pyd")) file.kind = Kind::module;
  if (iends_with(label, ".exe")) file.kind = Kind::program;
  return file;
}

BinaryFile BinaryFile::on_this_machine(const Path& path) {
  BinaryFile file = named(file_name(path));
  try {
    file.source = FileSnapshot::take(path);
    file.size = file.on_disk().info.size;
    file.read(*file.on_disk().open());
  } catch (const Error& error) {
    file.defect = error.what();
  }
  return file;
}

void BinaryFile::read(Source& bytes) {
  try {
    binary = std::make_shared<const pe::Binary>(pe::read_binary(bytes));
    if (binary->is_program() && !is_binary_name(name)) kind = Kind::program;
  } catch (const Error& error) {
    defect = error.what();
  }
}

std::optional<std::string_view> site_path(std::string_view member_name) {
  const std::size_t slash = member_name.find('/');
  if (slash == std::string_view::npos) return member_name;
  const std::string_view top = member_name.substr(0, slash);
  if (iends_with(top, ".dist-info")) return std::nullopt;
  if (!iends_with(top, ".data") || !contains(top, "-")) return member_name;
  const std::string_view rest = member_name.substr(slash + 1);
  if (rest.starts_with("purelib/") || rest.starts_with("platlib/")) return rest.substr(8);
  constexpr std::string_view kBackInSite = "data/Lib/site-packages/";
  if (istarts_with(rest, kBackInSite)) return rest.substr(kBackInSite.size());
  return std::nullopt;
}

std::string_view site_folder(std::string_view member_name) {
  return folder_of(installed_path(member_name));
}

void Inventory::drop(const std::set<std::size_t>& unwanted) {
  const auto is_unwanted = [&](const auto& entry) { return unwanted.contains(entry.first); };
  std::erase_if(by_name, [&](const auto& entry) { return unwanted.contains(entry.second); });
  std::erase_if(site_binaries,
                [&](const BinaryFile* file) { return unwanted.contains(file->member()); });
  std::erase_if(binaries, is_unwanted);
  std::erase_if(python_files, is_unwanted);
  dropped.insert(unwanted.begin(), unwanted.end());
}

std::optional<std::size_t> Inventory::find(std::string_view name) const {
  const std::string key = lower(name);
  const auto found =
      std::ranges::lower_bound(by_name, key, {}, &std::pair<std::string, std::size_t>::first);
  return found == by_name.end() || found->first != key ? std::nullopt
                                                       : std::optional(found->second);
}

std::span<const BinaryFile* const> Inventory::binaries_named(std::string_view name) const {
  return std::ranges::equal_range(site_binaries, lower(name), {},
                                  [](const BinaryFile* file) { return lower(file->name); });
}

bool Inventory::links_any(const Strings& patterns) const {
  return std::ranges::any_of(site_binaries, [&](const BinaryFile* file) {
    return file->binary && std::ranges::any_of(file->binary->links, [&](const pe::Link& link) {
             return matches_any(patterns, link.dll);
           });
  });
}

std::optional<std::size_t> Inventory::find_in_dist_info(std::string_view name) const {
  return dist_info.empty() ? std::nullopt : find(in_folder(dist_info, name));
}

std::string Inventory::read_text(std::size_t member) const {
  return about(members[member].name,
               [&] { return wheelrepair::read_text(*container->open(member)); });
}

std::unique_ptr<Source> Inventory::open(const BinaryFile& file) const {
  if (file.replacement) return file.replacement->open();
  const auto* const member = std::get_if<std::size_t>(&file.source);
  return member != nullptr ? container->open(*member) : file.on_disk().open();
}

std::string Inventory::read_in_dist_info(std::string_view name) const {
  const auto member = find_in_dist_info(name);
  return member ? read_text(*member) : "";
}

VersionRange Inventory::required_versions(std::string_view name) const {
  VersionRange range;
  for (const Requirement& requirement : requirements) {
    if (requirement.name == name && installers.always_need(requirement))
      append(range.clauses, requirement.versions.clauses);
  }
  return range;
}

bool Inventory::is_taken(std::string_view name) const {
  if (!project) return false;
  const std::string_view installed = installed_path(name);
  // Not every installer leaves a RECORD, and these are the places that projects share.
  const bool is_shared_place =
      folder_of(installed).empty() || iequals(name_of(installed), "__init__.py");
  return other_owner(name) || (is_shared_place && !find(installed) &&
                               file_info(project->site.folder() / to_path(installed)));
}

void Inventory::require_own(std::string_view name) const {
  if (!is_taken(name)) return;
  throw Error(fmt::format("repairing {} would write {}, which belongs to {}", project->name, name,
                          other_owner(name).value_or("no project that has a RECORD")),
              "repair its wheel instead, or install the two in separate environments");
}

Inventory open_wheel(const Path& file, const Path& path) {
  WheelName name = WheelName::parse(file_name(path));
  auto wheel = std::make_shared<WheelContainer>(file);
  Inventory inventory{path, wheel, wheel.get()};
  inventory.distribution = std::move(name.distribution);
  inventory.tags = std::move(name.tags);
  return with_members(std::move(inventory));
}

Inventory open_inventory(const Path& path, std::shared_ptr<const InstalledProject> project) {
  if (!is_folder(path)) return open_wheel(path, path);
  Inventory inventory;
  inventory.project = project ? std::move(project) : InstalledProject::find(path);
  auto folder = std::make_shared<FolderContainer>(*inventory.project);
  inventory.path = inventory.project->folder();
  inventory.gaps = folder->gaps();
  inventory.container = std::move(folder);
  return with_members(std::move(inventory));
}

void scan(Inventory& inventory, const ScanDepth& depth, const Workers& workers) {
  std::vector<std::uint64_t> sizes;
  for (const Member& member : inventory.members) {
    const std::string_view path = site_path(member.name).value_or("");
    if (depth.all_python ? iends_with(path, ".py")
                         : iequals(path.substr(path.find('/') + 1), "__init__.py")) {
      inventory.python_files[sizes.size()] = {};
    }
    sizes.push_back(member.size);
  }
  Progress progress(workers, depth.verify ? "Verifying" : "Reading",
                    std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
  std::vector<std::unique_ptr<BinaryFile>> files(sizes.size());
  for_each_largest_first(sizes, workers.jobs, [&](std::size_t i) {
    files[i] = about(inventory.members[i].name,
                     [&] { return scan_member(inventory, i, depth, progress); });
  });
  for (const auto& [key, i] : inventory.by_name) {
    if (files[i] && !istarts_with(key, inventory.dist_info + '/'))
      inventory.site_binaries.push_back(&(inventory.binaries[i] = std::move(*files[i])));
  }
  std::ranges::stable_sort(inventory.site_binaries, {},
                           [](const BinaryFile* f) { return lower(f->name); });
  std::erase_if(inventory.python_files,
                [](const auto& file) { return file.second == python::SourceFacts(); });
  infer_platform(inventory);
}

}  // namespace wheelrepair
