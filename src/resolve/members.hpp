// The wheel's own binaries, as the resolver looks them up, and those at which it starts.
#pragma once

#include "resolve/subject.hpp"

namespace wheelrepair {

class Members {
 public:
  explicit Members(const Subject& subject);

  /// The one that the loader would take, or be led to. May be null.
  [[nodiscard]] const BinaryFile* find(std::string_view name,
                                       std::string_view importer_folder) const;
  /// The same, but null where the DLL's supplier comes before any copy in a folder.
  [[nodiscard]] const BinaryFile* find(std::string_view name, std::string_view importer_folder,
                                       std::optional<Supplier> supplier) const;
  /// Of each name, the one that an importer elsewhere gets.
  [[nodiscard]] const std::map<DllName, const BinaryFile*>& by_name() const { return by_name_; }
  [[nodiscard]] std::vector<const BinaryFile*> parts_of(const Family* family) const;
  /// The binaries that `file` names in its data.
  [[nodiscard]] std::vector<const BinaryFile*> mentioned_by(const BinaryFile& file,
                                                            std::string_view folder) const;

  /// Whether any Python runs that could load a DLL, as opposed to a wheel that only holds some.
  [[nodiscard]] bool has_loading_code() const { return has_modules_ || opens_dlls_; }
  /// Python, the package's own loader or the user says that it is loaded.
  [[nodiscard]] bool is_root(const BinaryFile& file) const;
  /// Python code opens it, or it lies in a package that has no module, and so must open it.
  [[nodiscard]] bool is_presumed_root(const BinaryFile& file) const;
  /// It is a library that Python could open at all.
  [[nodiscard]] bool may_be_opened(const BinaryFile& file) const;

 private:
  void find_copies_for_programs();
  [[nodiscard]] bool is_analysed_on_request(const BinaryFile& file) const;

  const Subject& subject_;
  std::map<MemberPath, const BinaryFile*> by_path_;
  std::map<DllName, const BinaryFile*> by_name_;
  std::multimap<const Family*, const BinaryFile*> parts_;
  std::set<std::string_view> packages_without_modules_;
  std::set<std::string_view> packages_with_programs_;
  std::set<const BinaryFile*> opened_;
  /// An earlier repair put them beside a program, so `--analyze-existing` does not mean them.
  std::set<const BinaryFile*> copies_for_programs_;
  bool has_modules_ = false;
  bool opens_dlls_ = false;  ///< Some Python file has code that does.
};

}  // namespace wheelrepair
