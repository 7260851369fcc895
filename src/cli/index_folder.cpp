#include "cli/index_folder.hpp"

#include "apply/publish.hpp"
#include "base/error.hpp"

namespace wheelrepair {
namespace {

/// Unset if the link leads out of the index.
std::optional<Path> linked_file(const Path& folder, const std::string& url) {
  const std::string path = percent_decoded(url);
  if (path.starts_with('/') || has(path, ':') || has(split(path, "/\\"), "..")) return std::nullopt;
  return folder / to_path(path);
}

[[noreturn]] void refuse_page(const Path& page, std::string hint) {
  throw Error(to_text(page) + " is not as wheelrepair wrote it, and would be replaced",
              std::move(hint));
}

/// All that one run is going to write, in that order.
class IndexUpdate {
 public:
  IndexUpdate(const std::vector<ReleasedWheel>& wheels, const IndexSettings& settings)
      : settings_(settings), index_(open_index(settings.folder)) {
    // Last month's wheels may be named along with new ones, and `--force` meant for those.
    const bool relinks = settings.force && std::ranges::all_of(wheels, [&](const auto& wheel) {
                           const ListedWheel* const old = index_.find(file_name(wheel.file.path));
                           return old != nullptr && old->sha256 == wheel.sha256;
                         });
    ListedWheels listed;
    for (const ReleasedWheel& wheel : wheels) listed.push_back(list(wheel, relinks));
    index_.add(listed);
    for (auto& [name, text] : index_.files()) {
      const Path path = settings.folder / to_path(name);
      const std::string old = file_info(path) ? read_text_file(path) : "";
      if (!old.empty() && name != kIndexContents && !is_own_page(old))
        refuse_page(path, "move it away; a page of your own can have any other name");
      if (old != text) texts_.emplace_back(path, std::move(text));
    }
  }

  std::size_t write() {
    Publisher publisher;
    for (const auto& [path, wheel] : copies_) publisher.put(*wheel.open(), path);
    for (auto& [path, text] : texts_) {
      MemorySource content(std::move(text));
      publisher.put(content, path);
    }
    return linked_;
  }

 private:
  ListedWheel list(const ReleasedWheel& wheel, bool relinks) {
    ListedWheel entry = list_for_release(wheel);
    const ListedWheel* const old = index_.find(entry.file);
    if (old != nullptr && old->sha256 == wheel.sha256 && !relinks) {
      entry = *old;
      entry.requirements = wheel.requirements;
      if (const auto file = linked_file(settings_.folder, old->url); file && !file_info(*file))
        place(wheel, *file);
      return entry;
    }
    // Users may have locked the file's hash.
    if (old != nullptr && !settings_.force) {
      throw Error("the index has another " + old->file + " already",
                  "give this build a new `--local-version`, or pass `--force` to replace it");
    }
    ++linked_;
    const Path& path = wheel.file.path;
    auto link = settings_.base_url.empty()
                    ? path_below(absolute_path(settings_.folder), absolute_path(path))
                    : entry.file;
    if (link) {
      texts_.emplace_back(Path(path) += ".metadata", wheel.metadata);
    } else {
      link = fmt::format("simple/{}/{}", canonical_name(wheel.name.distribution),
                         old != nullptr ? old->file : entry.file);
      place(wheel, settings_.folder / to_path(*link));
    }
    entry.url = settings_.base_url + percent_encoded(*link);
    return entry;
  }

  void place(const ReleasedWheel& wheel, const Path& path) {
    copies_.emplace_back(path, wheel.file);
    texts_.emplace_back(Path(path) += ".metadata", wheel.metadata);
  }

  const IndexSettings& settings_;
  PackageIndex index_;
  std::vector<std::pair<Path, FileSnapshot>> copies_;
  std::vector<std::pair<Path, std::string>> texts_;
  std::size_t linked_ = 0;
};

}  // namespace

PackageIndex open_index(const Path& folder) {
  // Listed before the contents are looked for, since a run beside this one writes those first.
  const auto pages =
      glob(folder, Strings{"index.html", "simple/index.html", "simple/*/index.html"});
  const Path contents = folder / to_path(kIndexContents);
  if (!file_info(contents)) {
    if (!pages.empty()) refuse_page(pages.front(), "give `-w` a folder of its own");
    return {};
  }
  const auto read_metadata = [&](const ListedWheel& wheel) {
    const auto file = linked_file(folder, wheel.url + ".metadata");
    return file && file_info(*file) ? read_text_file(*file) : "";
  };
  return about(to_text(contents),
               [&] { return PackageIndex(read_text_file(contents), read_metadata); });
}

std::size_t add_to_index(const std::vector<ReleasedWheel>& wheels, const IndexSettings& settings) {
  const Path lock_file = settings.folder / "simple" / "wheelrepair.lock";
  // A run that is refused leaves not even that file.
  if (!file_info(lock_file)) const IndexUpdate trial(wheels, settings);
  const std::unique_ptr<File> lock = wait_for_lock(lock_file);
  return IndexUpdate(wheels, settings).write();
}

}  // namespace wheelrepair
