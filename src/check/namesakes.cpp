#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/hash.hpp"
#include "check/judge.hpp"

namespace wheelrepair {
namespace {

/// A DLL that a project loads into Python's process.
class LoadedDll {
 public:
  LoadedDll(Judgement& its_judgement, NodeId its_id) : judgement(&its_judgement), id(its_id) {}

  [[nodiscard]] const Project& project() const { return *judgement->graph.project; }
  [[nodiscard]] const BinaryFile& file() const { return *judgement->graph.nodes[id].file(); }

  /// The same for copies that repairs have edited differently.
  const std::string& build() {
    if (!build_.empty()) return build_;
    const BinaryFile& dll = file();
    const bool is_hashed = !dll.sha256.empty() && !dll.edit;
    const std::string content = to_hex(is_hashed ? dll.sha256 : digest_of(*dll.open_content()));
    const bool is_as_recorded =
        dll.origin && !dll.origin->sha256.empty() && dll.origin->sha256_in_wheel == content;
    return build_ = is_as_recorded ? dll.origin->sha256 : content;
  }

  Judgement* judgement;
  NodeId id;

 private:
  std::string build_;
};

Diagnostic shadowed(const LoadedDll& dll, const LoadedDll& rival) {
  return {codes::shadowed_dll, dll.file().path,
          fmt::format("{} differs from {} in {}; whichever is loaded first serves both",
                      dll.file().path, rival.file().path, file_name(rival.project().path)),
          "build both against one version of it, and repair the original wheels in one command",
          dll.judgement->graph.chain(dll.id)};
}

void compare(std::vector<LoadedDll>& namesakes) {
  const auto is_of_another = [&](const LoadedDll& dll) {
    return dll.project().name != namesakes.front().project().name;
  };
  if (std::ranges::none_of(namesakes, is_of_another)) return;
  std::map<std::string, std::vector<const LoadedDll*>> earlier;  // By build.
  for (LoadedDll& dll : namesakes) {
    const auto meets_it = [&](const LoadedDll* other) {
      return other->project().name != dll.project().name &&
             other->project().tags.fits_with(dll.project().tags);
    };
    for (const auto& [build, others] : earlier) {
      const auto rival =
          build == dll.build() ? others.end() : std::ranges::find_if(others, meets_it);
      if (rival == others.end()) continue;
      dll.judgement->findings.push_back(shadowed(dll, **rival));
      break;
    }
    earlier[dll.build()].push_back(&dll);
  }
}

}  // namespace

void judge_namesakes(const std::vector<Judgement*>& judgements) {
  std::map<DllName, std::vector<LoadedDll>> by_name;
  for (Judgement* judgement : judgements) {
    const Graph& graph = judgement->graph;
    for (const NodeId id : graph.select(&Node::in_python)) {
      if (graph.nodes[id].is_a(BinaryFile::Kind::library))
        by_name[graph.nodes[id].name].emplace_back(*judgement, id);
    }
  }
  for (auto& [name, namesakes] : by_name) compare(namesakes);
}

}  // namespace wheelrepair
