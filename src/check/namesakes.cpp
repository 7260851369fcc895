#include <fmt/format.h>

#include "base/codes.hpp"
#include "base/hash.hpp"
#include "check/judge.hpp"
#include "pe/patched_source.hpp"

namespace wheelrepair {
namespace {

/// A DLL that a project loads into Python's process.
class LoadedDll {
 public:
  LoadedDll(Judgement& its_judgement, NodeId its_id) : judgement(&its_judgement), id(its_id) {}

  [[nodiscard]] const Project& project() const { return *judgement->graph.project; }
  [[nodiscard]] const BinaryFile& file() const { return *judgement->graph.nodes[id].file(); }

  /// A hash of the file as it is installed.
  const std::string& bytes() {
    const BinaryFile& dll = file();
    if (bytes_.empty()) bytes_ = dll.sha256;
    if (!bytes_.empty()) return bytes_;
    const std::unique_ptr<Source> content = dll.open_content();
    if (!dll.edit) return bytes_ = digest_of(*content);
    pe::PatchedSource patched(*content, dll.edit->patch);
    return bytes_ = digest_of(patched);
  }

  /// The same for copies that repairs took from one file, and have edited differently.
  const std::string& build() {
    if (!build_.empty()) return build_;
    const BinaryFile& dll = file();
    if (!dll.origin || !dll.origin->is_from_machine()) return build_ = to_hex(bytes());
    if (dll.origin->is_just_found) {
      const std::string& known = dll.origin->sha256;
      return build_ = known.empty() ? to_hex(digest_of(*dll.open_content())) : known;
    }
    const bool is_as_recorded =
        !dll.origin->sha256.empty() &&
        (dll.edit ? dll.is_untouched() : dll.origin->sha256_in_wheel == to_hex(bytes()));
    return build_ = is_as_recorded ? dll.origin->sha256 : to_hex(bytes());
  }

  Judgement* judgement;
  NodeId id;

 private:
  std::string bytes_;
  std::string build_;
};

Diagnostic shadowed(const LoadedDll& dll, const LoadedDll& rival) {
  return {codes::shadowed_dll, dll.file().path,
          fmt::format("{} differs from {} in {}; whichever is loaded first is used for both",
                      dll.file().path, rival.file().path, file_name(rival.project().path)),
          "build both against one version of it, and repair the original wheels in one command",
          dll.judgement->graph.chain(dll.id)};
}

void compare(std::vector<LoadedDll>& namesakes) {
  const auto is_of_another = [&](const LoadedDll& dll) {
    return dll.project().name != namesakes.front().project().name;
  };
  if (std::ranges::none_of(namesakes, is_of_another)) return;
  std::map<std::string, std::vector<LoadedDll*>> earlier;  // By build.
  for (LoadedDll& dll : namesakes) {
    const auto meets_it = [&](LoadedDll* other) {
      return other->project().name != dll.project().name &&
             other->project().tags.fits_with(dll.project().tags) && other->bytes() != dll.bytes();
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
