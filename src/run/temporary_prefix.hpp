#pragma once

#include "base/progress.hpp"
#include "site/project.hpp"

namespace wheelrepair {

/// A temporary folder, laid out as a Python environment. It is removed with all that it holds.
class TemporaryPrefix {
 public:
  /// Also removes those that killed runs left.
  TemporaryPrefix();
  TemporaryPrefix(const TemporaryPrefix&) = delete;
  TemporaryPrefix& operator=(const TemporaryPrefix&) = delete;
  ~TemporaryPrefix();

  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] Path site() const { return root_ / "Lib" / "site-packages"; }
  [[nodiscard]] Path path_of(std::string_view member) const;

  /// Puts each member where pip would. It makes no launchers for entry points.
  void install(const Project& wheel, const Workers& workers) const;
  /// `name` is relative to the root. Returns the file's path.
  Path write(std::string_view name, Source& bytes) const;
  Path write(std::string_view name, std::string_view text) const;

 private:
  Path root_;
  std::unique_ptr<File> lock_;  ///< Beside the folder, and older than it.
};

}  // namespace wheelrepair
