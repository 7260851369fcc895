// An installed or `setup.py develop` package, seen as the wheel that it would be.
#pragma once

#include <map>

#include "wheel/container.hpp"

namespace wheelrepair {

/// In a package folder while a repair of it is under way.
constexpr std::string_view kStagingFolder = ".wheelrepair-staging";

/// The absolute path of the top-level package that is, or holds, this folder.
/// Throws Error for a folder that holds packages or wheels instead.
Path package_folder(const Path& path);

/// A package folder, its `.libs` folder, and the rest of what its installed RECORD lists.
/// Names are relative to the folder's parent, as they are in a wheel.
class FolderContainer final : public Container {
 public:
  explicit FolderContainer(const Path& package);

  [[nodiscard]] std::vector<Entry> list() const override;
  [[nodiscard]] std::unique_ptr<Source> open(std::size_t index) const override;

 private:
  void add(const std::string& name);
  void add_tree(const std::string& folder);
  void add_installation(const Path& record);

  Path site_;
  std::map<std::string, FileInfo> found_;
  std::vector<std::pair<std::string, FileInfo>> files_;
};

}  // namespace wheelrepair
