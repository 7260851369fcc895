// What a project's snippet has to do, from the obstacles that the loader would meet without one.
#pragma once

#include "graph/loads.hpp"

namespace wheelrepair {

class SnippetPlan {
 public:
  explicit SnippetPlan(const Graph& graph);

  /// Whether the project's snippets, if it has any, leave something undone.
  static bool is_needed(const Graph& graph);

  [[nodiscard]] const python::Loader& whole() const { return whole_; }
  /// Where only modules load DLLs, a package's snippet serves only the modules in it. Otherwise a
  /// wheel of many packages would list every DLL in each.
  [[nodiscard]] python::Loader share_of(const std::string& file) const;
  /// Of one importer, were there no snippet.
  [[nodiscard]] std::vector<Blocked> blocked_edges(NodeId importer) const;

 private:
  [[nodiscard]] std::set<NodeId> find_preloads() const;
  void add_other_projects();
  void add_own_dlls();

  const Graph& graph_;
  const Project& project_ = *graph_.project;
  std::multimap<NodeId, Blocked> blocked_;
  python::Loader whole_;
  std::map<MemberPath, NodeIds> modules_;  ///< By top-level package.
  bool has_other_roots_ = false;
};

/// Where the snippet is to find a DLL of another project. Unset if it need not.
std::optional<python::Borrowed> place_to_borrow(const Graph& graph, const Node& node);
/// Whether it allows a Python in which registering a folder may not work.
bool has_legacy_pythons(const Project& project);
/// The folder of the added DLLs, below site-packages.
std::string home_in_site(const Project& project);

}  // namespace wheelrepair
