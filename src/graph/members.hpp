// The project's own binaries, as a walk looks them up, and those at which it starts.
#pragma once

#include "graph/graph.hpp"

namespace wheelrepair {

class Members {
 public:
  /// It needs none of the graph's nodes.
  explicit Members(const Graph& graph);

  /// The one that the loader would take, or be led to. May be null.
  [[nodiscard]] const BinaryFile* find(std::string_view name,
                                       std::string_view importer_folder) const;
  /// The same, but null where someone else's copy comes first.
  [[nodiscard]] const BinaryFile* find(std::string_view name, std::string_view importer_folder,
                                       std::optional<Supplier> supplier,
                                       bool is_included = false) const;
  /// Of each name, the one that an importer elsewhere gets.
  [[nodiscard]] const std::map<DllName, const BinaryFile*>& by_name() const { return by_name_; }
  [[nodiscard]] BinaryFiles parts_of(const Family* family) const;
  /// The binaries that `file` names in its data.
  [[nodiscard]] BinaryFiles mentioned_by(const BinaryFile& file, std::string_view folder) const;

  /// Whether any Python runs that could load a DLL, as opposed to a wheel that only holds some.
  [[nodiscard]] bool has_loading_code() const { return has_modules_ || opens_dlls_; }
  /// What opens it by its path, if the package cannot be imported without it. Else null.
  [[nodiscard]] const python::Action* opener_of(const BinaryFile& file) const;
  /// Python, the package's own loader or the user says that it is loaded.
  [[nodiscard]] bool is_root(const BinaryFile& file) const;
  /// Python code opens it, or it lies in a package that has no module, and so must open it.
  [[nodiscard]] bool is_presumed_root(const BinaryFile& file) const;
  /// An earlier repair added it, and `--analyze-existing` means it if nothing else leads to it.
  [[nodiscard]] bool is_analysed_leftover(const BinaryFile& file) const;
  /// It is a library that Python could open at all.
  [[nodiscard]] bool may_be_opened(const BinaryFile& file) const;

 private:
  void find_opened();
  [[nodiscard]] bool is_analysed_on_request(const BinaryFile& file) const;

  const Graph& graph_;
  const Project& project_;
  std::map<MemberPath, const BinaryFile*> by_path_;
  std::map<DllName, const BinaryFile*> by_name_;
  std::multimap<const Family*, const BinaryFile*> parts_;
  std::set<std::string_view> packages_without_modules_;
  std::set<std::string_view> packages_with_programs_;
  std::set<const BinaryFile*> opened_;
  std::map<const BinaryFile*, const python::Action*> vital_;
  bool has_modules_ = false;
  bool opens_dlls_ = false;  ///< Some Python file has code that does.
};

}  // namespace wheelrepair
