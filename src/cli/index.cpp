#include "apply/publish.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "report/package_index.hpp"

namespace wheelrepair {
namespace {

void publish_text(std::string text, const Path& path) {
  MemorySource content(std::move(text));
  publish(content, path);
}

PackageIndex open_index(const Path& folder) {
  const Path contents = folder / to_path(kIndexContents);
  if (file_info(contents))
    return about(to_text(contents), [&] { return PackageIndex(read_text_file(contents)); });
  if (const auto pages =
          glob(folder, Strings{"index.html", "simple/index.html", "simple/*/index.html"});
      !pages.empty())
    throw Error(to_text(pages.front()) + " was not written by wheelrepair, and would be replaced",
                "give `-w` a folder of its own");
  return {};
}

void require_distinct_names(const ListedWheels& wheels) {
  for (const ListedWheel& wheel : wheels) {
    if (std::ranges::find(wheels, wheel.file, &ListedWheel::file)->sha256 != wheel.sha256)
      fail("two different wheels are named {}", wheel.file);
  }
}

/// Users may have locked the file's hash.
void require_no_other_content(const PackageIndex& index, const ListedWheels& wheels) {
  for (const ListedWheel& wheel : wheels) {
    const ListedWheel* const listed = index.find(wheel.file);
    if (listed == nullptr || listed->sha256 == wheel.sha256) continue;
    throw Error("the index has another " + wheel.file + " already",
                "give this build a new `--local-version`, or pass `--force` to replace it");
  }
}

/// Puts the wheel and its metadata file where its link leads, and returns that link.
std::string place_wheel(const ReleasedWheel& wheel, const Arguments& arguments) {
  const std::string name = file_name(wheel.path);
  Path linked = wheel.path;
  auto link = arguments.base_url.empty()
                  ? path_below(absolute_path(arguments.site), absolute_path(wheel.path))
                  : name;
  if (!link) {
    link = fmt::format("simple/{}/{}", canonical_name(wheel.name.distribution), name);
    linked = arguments.site / to_path(*link);
    publish(*FileSnapshot::take(wheel.path).open(), linked);
  }
  publish_text(wheel.metadata, linked += ".metadata");
  return arguments.base_url + percent_encoded(*link);
}

}  // namespace

bool run_index(const Invocation& invocation, const std::vector<Path>& wheels) {
  const Arguments& arguments = invocation.arguments;
  PackageIndex index = open_index(arguments.site);
  const std::vector<ReleasedWheel> released = describe_release(invocation, wheels);
  ListedWheels listed = list_for_release(released);
  Diagnostics findings;
  for (const ReleasedWheel& wheel : released) {
    if (!wheel.name.is_well_formed || wheel.name.tidy_name != file_name(wheel.path))
      fail("no installer would take {} from an index", file_name(wheel.path));
    append(findings, wheel.findings);
  }
  invocation.json.set_findings(findings);
  require_distinct_names(listed);
  if (!arguments.options.force) {
    require_working(released);
    require_no_other_content(index, listed);
  }
  for (std::size_t i = 0; i < released.size(); ++i)
    listed[i].url = place_wheel(released[i], arguments);
  index.add_release(listed);
  for (auto& [path, text] : index.files())
    publish_text(std::move(text), arguments.site / to_path(path));

  const auto unlabelled = std::ranges::find_if(
      listed, [](const ListedWheel& wheel) { return !has(wheel.name().version, '+'); });
  if (unlabelled != listed.end()) {
    findings.push_back(
        {codes::no_local_version, unlabelled->file,
         "pip cannot tell " + unlabelled->file + " from another build of that version",
         "if PyPI has one, repair with `--local-version LABEL`"});
    invocation.report({findings.back()}, wheels.front());
    invocation.json.set_findings(findings);
  }
  Page page = invocation.page();
  page.add("Indexed ", Style::green)
      .line(fmt::format("{} in {}", count_of(listed.size(), "wheel"), to_text(arguments.site)));
  if (!arguments.base_url.empty())
    page.line("Upload each wheel, and the .metadata file beside it, to " + arguments.base_url);
  if (arguments.verbosity >= 0) invocation.print(page);
  return true;
}

}  // namespace wheelrepair
