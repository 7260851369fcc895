// `--json`. Fields are only ever added; docs/json.md describes them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/plan.hpp"

namespace wheelrepair {

/// One document for a whole run, with a result for each target.
class JsonReport {
 public:
  explicit JsonReport(std::string_view command);
  JsonReport(const JsonReport&) = delete;
  JsonReport& operator=(const JsonReport&) = delete;
  ~JsonReport();

  /// The calls below add to the result that this starts.
  void begin(const Path& target);
  void set_ok(bool ok);
  void set_error(const Error& error);
  void set_findings(const Diagnostics& findings);
  void set_graph(const Graph& graph);
  /// The graph, with what becomes of each node.
  void set_plan(const Repair& repair);
  void set_repair(const RepairResult& result);
  void set_why(const Search& search, const NodeIds& ids);
  void set_needed(const Strings& names);

  /// Pure ASCII, so it reads the same in any code page.
  [[nodiscard]] std::string text() const;

  struct Document;
  [[nodiscard]] Document& document() const { return *document_; }

 private:
  std::unique_ptr<Document> document_;
};

}  // namespace wheelrepair
