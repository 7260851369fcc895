#include "apply/replace_needed.hpp"
#include "base/codes.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "cli/commands.hpp"

namespace wheelrepair {
namespace {

pe::Edits to_edits(const std::vector<std::pair<std::string, std::string>>& changes) {
  pe::Edits edits;
  std::set<std::string> new_names;
  for (const auto& [from, to] : changes) {
    if (iequals(from, to)) throw UsageError(fmt::format("{} would be changed to itself", from));
    if (to.empty() || to.size() > limits::kDllNameBytes ||
        to.find_first_of(R"(<>:"/\|?*)") != std::string::npos) {
      throw UsageError(fmt::format("\"{}\" is not a DLL's name", to));
    }
    if (!edits.renames.emplace(lower(pe::dll_file_name(from)), pe::dll_file_name(to)).second)
      throw UsageError(fmt::format("{} is changed twice", from));
    if (!new_names.insert(lower(to)).second)
      throw UsageError(fmt::format("two names are changed to {}", to));
  }
  return edits;
}

}  // namespace

bool run_replace_needed(const Invocation& invocation, const Path& target) {
  const pe::Edits edits = to_edits(invocation.arguments.changes);
  const std::string name = to_text(target);
  Diagnostics findings;
  if (about(name, [&] { return replace_needed(target, edits); })) {
    findings.push_back({codes::signature_dropped, name,
                        fmt::format("the edit voids the signature of {}, which is dropped", name),
                        "sign it again"});
  }
  invocation.report(findings, target);
  return true;
}

}  // namespace wheelrepair
