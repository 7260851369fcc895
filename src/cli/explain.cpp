#include "base/error.hpp"
#include "catalog/explanations.hpp"
#include "cli/commands.hpp"
#include "report/json_document.hpp"

namespace wheelrepair {
namespace {

void print_explanation(Page& page, const Explanation& one) {
  page.add(one.name, Style::bold).line(one.severity.empty() ? "" : " (" + one.severity + ")");
  page.paragraph("  ", one.meaning).paragraph("  ", "What to do: " + one.remedy);
  if (!one.findings.empty()) page.paragraph("  ", "Findings: " + join(one.findings, ", "));
}

std::vector<const Explanation*> explanations_for(const std::string& question) {
  std::vector<const Explanation*> found = explanations_in(question);
  Strings names;
  for (const Explanation& one : all_explanations()) {
    names.push_back(one.name);
    if (question.empty()) found.push_back(&one);
  }
  if (!found.empty()) return found;
  const auto meant = near_miss(question, names);
  throw Error(fmt::format("nothing is known of `{}`", question),
              meant ? fmt::format("did you mean `{}`?", *meant)
                    : "run `wheelrepair doctor` where it fails; `net helpmsg NUMBER` asks Windows");
}

}  // namespace

bool run_explain(const Invocation& invocation) {
  const std::string question = join(invocation.arguments.question, " ");
  const std::vector<const Explanation*> found = explanations_for(question);
  invocation.json.document().result()["explanations"] =
      array_of(found, [](const Explanation* one) -> Json {
        return {{"name", one->name},
                {"severity", text_or_null(one->severity)},
                {"meaning", one->meaning},
                {"remedy", one->remedy},
                {"findings", one->findings}};
      });
  Page page = invocation.page();
  for (const Explanation* one : found) {
    if (question.empty()) {
      page.line(one->name);
      continue;
    }
    if (one != found.front()) page.line();
    print_explanation(page, *one);
  }
  invocation.print(page);
  return true;
}

}  // namespace wheelrepair
