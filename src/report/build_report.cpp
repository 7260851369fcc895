#include "report/build_report.hpp"

#include <fmt/format.h>

#include "report/gpu_report.hpp"
#include "report/json_document.hpp"

namespace wheelrepair {
namespace {

std::string for_cmd(const torch_cmake::Variable& variable) {
  const std::string assignment =
      fmt::format("{}={}{}", variable.name, variable.value,
                  variable.is_prepended ? ";%" + variable.name + '%' : "");
  const bool is_plain = assignment.find_first_of(" &|<>^()%") == std::string::npos;
  return is_plain ? "set " + assignment : "set \"" + assignment + '"';
}

std::string for_powershell(const torch_cmake::Variable& variable) {
  std::string value = variable.value;
  // It takes typographic quotes for plain ones.
  for (const std::string_view quote : {"'", "\u2018", "\u2019"})
    value = replace_all(value, quote, fmt::format("{0}{0}", quote));
  return fmt::format("$env:{} = '{}{}", variable.name, value,
                     variable.is_prepended ? ";' + $env:" + variable.name : "'");
}

}  // namespace

void print_build_tools(Page& page, const BuildTools& build) {
  for (const BuildTools::Tool& tool : build.tools) {
    page.add(trim(tool.name + ' ' + tool.version), Style::bold)
        .line(fmt::format(" in {} ({})", to_text(tool.folder), tool.found_through));
  }
  print_gpu_answers(page, {build.answers, build.answers});
}

void print_build_variables(Page& page, const BuildTools& build) {
  if (build.variables.empty()) return;
  page.line().line("Before the build, in cmd:", Style::bold);
  for (const torch_cmake::Variable& variable : build.variables) page.line(for_cmd(variable));
  page.line().line("Or in PowerShell:", Style::bold);
  for (const torch_cmake::Variable& variable : build.variables) page.line(for_powershell(variable));
  if (build.generations.empty()) return;
  page.line().line(
      fmt::format("For every card of the same generation, the list is {}", build.generations));
}

void set_build_tools(JsonReport& report, const BuildTools& build) {
  Json support = Json::object();
  for (const ServedCard& card : build.answers)
    support[card.capability.text()] = to_string(card.support);
  report.document().result()["build"] = {
      {"tools", array_of(build.tools,
                         [](const BuildTools::Tool& tool) -> Json {
                           return {{"name", tool.name},
                                   {"version", text_or_null(tool.version)},
                                   {"folder", to_text(tool.folder)},
                                   {"found_through", tool.found_through}};
                         })},
      {"support", support},
      {"arch_list", text_or_null(build.arch_list)},
      {"generations", text_or_null(build.generations)},
      {"variables", array_of(build.variables, [](const torch_cmake::Variable& variable) -> Json {
         return {{"name", variable.name},
                 {"value", variable.value},
                 {"prepend", variable.is_prepended}};
       })}};
}

}  // namespace wheelrepair
