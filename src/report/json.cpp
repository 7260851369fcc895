#include "report/json_document.hpp"
#include "report/text.hpp"

namespace wheelrepair {
namespace {

Json node_json(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const BinaryFile* const file = node.file();
  return {{"id", id},
          {"name", node.name},
          {"origin", look_of(node).name},
          {"root", node.is_root},
          {"member", text_or_null(node.in_wheel() ? node.path() : "")},
          {"size", file != nullptr ? Json(file->size) : Json()},
          {"version", text_or_null(file != nullptr ? file->version() : "")},
          {"source", nullptr},
          {"found_through", nullptr},
          {"name_kept_because", nullptr},
          {"chain", graph.chain(id)},
          {"needs", array_of(node.needs, [&](const Edge& edge) -> Json {
             return {{"id", edge.to},
                     {"name", graph.nodes[edge.to].name},
                     {"kind", to_string(edge.kind)}};
           })}};
}

}  // namespace

JsonReport::JsonReport(std::string_view command) : document_(std::make_unique<Document>()) {
  document_->root = {{"command", command}, {"version", version()}, {"results", Json::array()}};
}

JsonReport::~JsonReport() = default;

void JsonReport::begin(const Path& target) {
  document_->root["results"].push_back({{"target", to_text(target)},
                                        {"ok", false},
                                        {"error", nullptr},
                                        {"findings", Json::array()}});
}

void JsonReport::set_ok(bool ok) {
  document_->result()["ok"] = ok;
}

void JsonReport::set_error(const Error& error) {
  document_->result()["error"] = {{"message", error.what()}, {"hint", text_or_null(error.hint())}};
}

Json findings_json(const Diagnostics& findings) {
  return array_of(findings, [](const Diagnostic& diagnostic) -> Json {
    const Finding finding = diagnostic.to_finding();
    return {{"code", finding.code},
            {"severity", to_string(finding.severity)},
            {"subject", text_or_null(finding.subject)},
            {"message", finding.message},
            {"hint", text_or_null(finding.hint)},
            {"chain", finding.chain},
            {"details", finding.details},
            {"package", text_or_null(diagnostic.package)}};
  });
}

void JsonReport::set_findings(const Diagnostics& findings) {
  document_->result()["findings"] = findings_json(findings);
}

void JsonReport::set_graph(const Graph& graph) {
  Json& result = document_->result();
  result["architecture"] = to_string(graph.project->arch);
  result["layout"] = graph.project->layout.own_folder ? "own-folder" : "libs";
  result["dlls"] = array_of(graph.select([](const Node&) { return true; }),
                            [&](NodeId id) { return node_json(graph, id); });
}

void JsonReport::set_plan(const Repair& repair) {
  set_graph(repair.shown_graph());
  if (!repair.search) return;
  const Search& search = *repair.search;
  const std::map<std::string, std::string>& kept = repair.notes.kept_because;
  for (NodeId id = 0; id < search.graph.reached_count; ++id) {
    const Node& node = search.graph.nodes[id];
    Json& json = document_->result()["dlls"][id];
    if (const BinaryFile* const output = repair.output_of(node)) json["member"] = output->path;
    if (kept.contains(node.label())) json["name_kept_because"] = kept.at(node.label());
    if (!node.is(Supplier::machine)) continue;
    json["source"] = to_text(node.file()->on_disk()->path);
    json["found_through"] = search.folder_of(node).label;
  }
}

void JsonReport::set_repair(const RepairResult& result) {
  Json& json = document_->result();
  json["output"] = text_or_null(to_text(result.output.value_or(Path())));
  json["changed"] = result.changed;
  json["added"] = array_of(result.added, [](const AddedDll& dll) -> Json {
    return {{"name", dll.name},
            {"member", dll.member},
            {"source", to_text(dll.source)},
            {"size", dll.size},
            {"version", text_or_null(dll.version)}};
  });
}

void JsonReport::set_why(const Search& search, const NodeIds& ids) {
  const Graph& graph = search.graph;
  document_->result()["matches"] = array_of(ids, [&](NodeId id) -> Json {
    const Choice& choice = search.choice_of(graph.nodes[id]);
    return {{"name", graph.nodes[id].name},
            {"origin", look_of(graph.nodes[id]).name},
            {"chains", array_of(graph.paths_from_roots(id),
                                [&](const auto& path) { return Json(graph.labels(path)); })},
            {"candidates", array_of(choice.candidates, [&](const Candidate& candidate) -> Json {
               return {{"path", to_text(candidate.path)},
                       {"found_through", candidate.folder->label},
                       {"chosen", &candidate == choice.chosen()},
                       {"reason", candidate.verdict.reason}};
             })}};
  });
}

void JsonReport::set_needed(const Strings& names) {
  document_->result()["needed"] = names;
}

std::string JsonReport::text() const {
  return document_->root.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace wheelrepair
