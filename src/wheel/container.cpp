#include "wheel/container.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/paths.hpp"
#include "wheel/inflating_source.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {

std::string clean_member_name(std::string_view name) {
  Strings parts = split(name, "/\\");
  std::erase(parts, ".");
  // Windows drops trailing dots and spaces, so ".. " is a parent too; ":" names a drive or stream.
  const auto leaves = [](const std::string& part) {
    return trim(part, ". ").empty() || contains(part, ":");
  };
  if (parts.empty() || name.starts_with('/') || name.starts_with('\\') ||
      std::ranges::any_of(parts, leaves)) {
    fail("{}: this path leaves the wheel", name);
  }
  return join(parts, "/");
}

void Container::read_through(std::size_t index, const Inspect& inspect, const Sink& sink) const {
  const std::unique_ptr<Source> source = open(index);
  inspect(*source);
  source->stream(sink);
}

WheelContainer::WheelContainer(const Path& path) : zip_(path) {
  for (std::size_t i = 0; i < zip_.entries().size(); ++i) {
    const std::string& name = zip_.entries()[i].name;
    if (!name.ends_with('/') && !name.ends_with('\\')) {
      zip_index_.push_back(i);
    } else if (!trim(name, "/\\").empty() && trim(name, "/\\") != ".") {
      clean_member_name(name);
    }
  }
}

std::vector<Container::Entry> WheelContainer::list() const {
  std::vector<Entry> entries;
  entries.reserve(zip_index_.size());
  for (std::size_t i = 0; i < zip_index_.size(); ++i) {
    entries.push_back({clean_member_name(entry(i).name), entry(i).size});
  }
  return entries;
}

const ZipEntry& WheelContainer::entry(std::size_t index) const {
  return zip_.entries()[zip_index_[index]];
}

std::unique_ptr<Source> WheelContainer::open_raw(std::size_t index) const {
  return zip_.open_raw(zip_index_[index]);
}

std::unique_ptr<Source> WheelContainer::open(std::size_t index) const {
  if (!entry(index).deflated) return open_raw(index);
  return std::make_unique<InflatingSource>(open_raw(index), entry(index).size);
}

void WheelContainer::read_through(std::size_t index, const Inspect& inspect,
                                  const Sink& sink) const {
  std::uint32_t crc = 0;
  const Sink checked = [&](std::string_view bytes) {
    crc = update_crc32(crc, bytes);
    sink(bytes);
  };
  if (entry(index).deflated) {
    InflatingSource source(open_raw(index), entry(index).size, checked);
    inspect(source);
    source.finish();
  } else {
    Container::read_through(index, inspect, checked);
  }
  if (crc != entry(index).crc) {
    throw Error("CRC mismatch: its data is damaged", "build or download the wheel again");
  }
}

Path package_folder(const Path& path) {
  const Path full = absolute_path(path);
  return full.has_filename() ? full : full.parent_path();
}

FolderContainer::FolderContainer(const Path& package) : site_(package.parent_path()) {
  // Windows accepts the name in any letter case; RECORD needs the real one.
  std::string name = file_name(package);
  for (const Path& spelled : glob(site_, name)) {
    if (is_same_file(spelled, package)) name = file_name(spelled);
  }
  add_tree(name);
  for (const Path& libs : glob(site_, name + ".libs")) add_tree(file_name(libs));
  add_installation(name);
  files_.assign(found_.begin(), found_.end());
  found_.clear();
}

void FolderContainer::add(const std::string& name) {
  if (found_.size() == limits::kMembers)
    fail("has more than the limit of {} files", limits::kMembers);
  if (const auto info = file_info(site_ / to_path(name))) found_.emplace(name, *info);
}

void FolderContainer::add_tree(const std::string& folder) {
  for (const std::string& path : list_tree(site_ / to_path(folder))) {
    if (!contains(path, "__pycache__/") && !path.starts_with(kStagingFolder)) {
      add(in_folder(folder, path));
    }
  }
}

void FolderContainer::add_installation(const std::string& package) {
  std::size_t most_rows = 0;
  Path owner;
  // Several projects may install into one package; it belongs to the one with most files there.
  for (const Path& record : glob(site_, "*.dist-info/RECORD")) {
    const auto rows = static_cast<std::size_t>(
        std::ranges::count_if(parse_record(read_text_file(record)), [&](const RecordRow& row) {
          return istarts_with(replace_all(row.path, "\\", "/"), package + "/");
        }));
    if (rows > most_rows) owner = record;
    most_rows = std::max(most_rows, rows);
  }
  if (owner.empty()) return;
  add_tree(file_name(owner.parent_path()));
  for (const RecordRow& row : parse_record(read_text_file(owner))) {
    const bool in_site = !contains(row.path, "..") && !contains(row.path, ":") &&
                         !row.path.starts_with('/') && !row.path.starts_with('\\');
    if (in_site && iends_with(row.path, ".dll") && !istarts_with(row.path, package + "/")) {
      add(clean_member_name(row.path));
    }
  }
}

std::vector<Container::Entry> FolderContainer::list() const {
  std::vector<Entry> entries;
  entries.reserve(files_.size());
  for (const auto& [name, info] : files_) entries.push_back({name, info.size});
  return entries;
}

std::unique_ptr<Source> FolderContainer::open(std::size_t index) const {
  return FileSnapshot{site_ / to_path(files_[index].first), files_[index].second}.open();
}

}  // namespace wheelrepair
