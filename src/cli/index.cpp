#include "base/codes.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/index_folder.hpp"

namespace wheelrepair {

bool run_index(const Invocation& invocation, const std::vector<Path>& wheels) {
  const Arguments& arguments = invocation.arguments;
  const PackageIndex index = open_index(arguments.site);
  std::vector<ReleasedWheel> released =
      describe_for_release(wheels, index.offers(), invocation.settings);
  for (ReleasedWheel& wheel : released) {
    const std::string name = file_name(wheel.file.path);
    if (!wheel.name.is_well_formed || wheel.name.tidy_name != name)
      fail("no installer would take {} from an index", name);
    // What is listed stays, whatever this run's options would say of it.
    const ListedWheel* const listed = index.find(name);
    if (listed != nullptr && listed->sha256 == wheel.sha256) wheel.findings.clear();
  }
  Diagnostics findings = report_release(invocation, released);
  if (!arguments.options.force) require_working(released);
  const std::size_t linked =
      add_to_index(released, {arguments.site, arguments.base_url, arguments.options.force});

  const auto unlabelled = std::ranges::find_if(
      released, [](const ReleasedWheel& wheel) { return !has(wheel.name.version, '+'); });
  if (unlabelled != released.end()) {
    const std::string name = file_name(unlabelled->file.path);
    findings.push_back({codes::no_local_version, name,
                        "pip cannot tell " + name + " from another build of that version",
                        "if PyPI has one, repair with `--local-version LABEL`"});
    invocation.report({findings.back()}, unlabelled->file.path);
    invocation.json.set_findings(findings);
  }
  Page page = invocation.page();
  page.add("Indexed ", Style::green)
      .add(fmt::format("{} in {}", count_of(linked, "wheel"), to_text(arguments.site)))
      .line(linked < released.size()
                ? fmt::format("; {} listed already, and left as before", released.size() - linked)
                : "");
  if (!arguments.base_url.empty() && linked > 0)
    page.line("Upload each new wheel, and the .metadata file beside it, to " + arguments.base_url);
  if (arguments.verbosity >= 0) invocation.print(page);
  return true;
}

}  // namespace wheelrepair
