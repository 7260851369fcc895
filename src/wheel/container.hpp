// Where a package's files are: in a wheel, or installed in a folder.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file_source.hpp"
#include "wheel/zip_reader.hpp"

namespace wheelrepair {

/// In a package folder while a repair of it is under way.
constexpr std::string_view kStagingFolder = ".wheelrepair-staging";

/// `name` with forward slashes and no "." parts. Throws Error if it leads out of the package.
std::string clean_member_name(std::string_view name);

class Container {
 public:
  struct Entry {
    std::string name;
    std::uint64_t size = 0;
  };
  using Inspect = std::function<void(Source&)>;

  Container() = default;
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  virtual ~Container() = default;

  /// Files only. The indexes below refer to this list.
  [[nodiscard]] virtual std::vector<Entry> list() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Source> open(std::size_t index) const = 0;
  /// Calls `inspect`, and shows `sink` every byte once and in order, in as few passes as possible.
  /// Throws Error if the bytes fail the container's own checksum.
  virtual void read_through(std::size_t index, const Inspect& inspect, const Sink& sink) const;
};

class WheelContainer final : public Container {
 public:
  explicit WheelContainer(const Path& path);

  [[nodiscard]] std::vector<Entry> list() const override;
  [[nodiscard]] std::unique_ptr<Source> open(std::size_t index) const override;
  void read_through(std::size_t index, const Inspect& inspect, const Sink& sink) const override;

  [[nodiscard]] const FileSnapshot& file() const { return zip_.file(); }
  [[nodiscard]] const ZipEntry& entry(std::size_t index) const;
  [[nodiscard]] std::unique_ptr<Source> open_raw(std::size_t index) const;

 private:
  ZipReader zip_;
  std::vector<std::size_t> zip_index_;
};

/// A package folder with its installed .dist-info, and the DLLs that an earlier repair put beside
/// it. Names are relative to the folder's parent, as they are in a wheel.
class FolderContainer final : public Container {
 public:
  explicit FolderContainer(const Path& package);

  [[nodiscard]] std::vector<Entry> list() const override;
  [[nodiscard]] std::unique_ptr<Source> open(std::size_t index) const override;

 private:
  void add(const std::string& name);
  void add_tree(const std::string& folder);
  void add_installation(const std::string& package);

  Path site_;
  std::map<std::string, FileInfo> found_;
  std::vector<std::pair<std::string, FileInfo>> files_;
};

/// The absolute path of a package folder, ending in its name.
Path package_folder(const Path& path);

}  // namespace wheelrepair
