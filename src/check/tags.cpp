// A wheel's tags promise that it works wherever an installer takes it.
#include <fmt/format.h>

#include "base/codes.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

constexpr Version kFirstFreeThreaded{3, 13};
constexpr Version kFirstWithAbi3t{3, 15};

/// One build of CPython.
struct Interpreter {
  Version version;
  bool is_free_threaded = false;

  [[nodiscard]] std::string digits() const {
    return fmt::format("{}{}", version.major, version.minor);
  }
  [[nodiscard]] std::string abi() const {
    return "cp" + digits() + (is_free_threaded ? "t" : version < Version{3, 8} ? "m" : "");
  }
  [[nodiscard]] std::string text() const {
    return (is_free_threaded ? "free-threaded Python " : "Python ") + version.text();
  }

  [[nodiscard]] bool takes(const std::string& python, const std::string& tag_abi) const {
    const Version first = Tags{.pythons = {python}}.oldest_python();
    const bool is_own = python == "cp" + digits();
    const bool is_later = first.major == version.major && first <= version;
    if (tag_abi == "none")
      return is_own || (python.starts_with("py") && parse_number(python.substr(2)) && is_later);
    if (!tag_abi.starts_with("abi3"))
      return is_own && replace_all(trim(tag_abi, "u"), "d", "") == abi();
    return python.starts_with("cp") && is_later && first >= Version{3, 2} &&
           tag_abi == (is_free_threaded ? "abi3t" : "abi3") &&
           (!is_free_threaded || version >= kFirstWithAbi3t);
  }

  [[nodiscard]] bool has_dll(const std::string& dll, bool is_debug) const {
    if (matches_any({"python3.dll", "python3_d.dll"}, dll))
      return version.major == 3 && !is_free_threaded;
    if (matches("python3t*.dll", dll)) return is_free_threaded || version >= kFirstWithAbi3t;
    return iequals(dll, fmt::format("python{}{}{}.dll", digits(), is_free_threaded ? "t" : "",
                                    is_debug ? "_d" : ""));
  }
};

std::vector<Interpreter> takers_of(const Tags& tags, const std::vector<Version>& versions) {
  std::vector<Interpreter> all;
  for (const Version version : versions) {
    for (const bool is_free_threaded : {false, true}) {
      const Interpreter one{version, is_free_threaded};
      const auto takes_it = [&](const std::string& python) {
        return std::ranges::any_of(tags.abis,
                                   [&](const auto& abi) { return one.takes(python, abi); });
      };
      if ((!is_free_threaded || version >= kFirstFreeThreaded) &&
          std::ranges::any_of(tags.pythons, takes_it))
        all.push_back(one);
    }
  }
  return all;
}

/// Empty if some installer takes the wheel on Windows.
std::string why_nobody_takes(const Project& project) {
  const Tags& tags = project.tags;
  const auto is_windows = [](const std::string& platform) {
    return Tags{.platforms = {platform}}.arch() || platform == "any" ||
           platform.starts_with("mingw");
  };
  if (std::ranges::none_of(tags.platforms, is_windows)) {
    const bool is_meant_for_it =
        tags.platforms.front().starts_with("win") || !project.binaries.empty();
    return is_meant_for_it ? "Windows' platforms are win_amd64, win32 and win_arm64" : "";
  }
  const auto is_other_python = [](const std::string& python) {
    return matches_any({"pp?*", "graalpy*", "ip?*", "jy?*"}, python);
  };
  if (std::ranges::any_of(tags.pythons, is_other_python)) return "";
  std::vector<Version> versions = Tags().python_versions();
  versions.push_back({2, 6});
  if (takers_of(tags, versions).empty())
    return "its Python and ABI tags are no pair such as cp311-cp311, cp39-abi3 or py3-none";
  const bool needs_platform = tags.platforms == Strings{"any"} && !has(tags.abis, "none");
  return needs_platform ? "an ABI needs a platform, such as win_amd64" : "";
}

/// A module that the wheel has for another Python, under a name that only that one tries, is never
/// loaded.
bool is_ever_needed(const Graph& graph, const Node& dll) {
  return std::ranges::any_of(dll.needed_by, [&](NodeId importer) {
    const Node& top = graph.nodes[graph.nodes[importer].top];
    return !top.is_a(BinaryFile::Kind::module) || top.binary()->exports.modules.empty() ||
           is_importable(*top.file(), graph.project->tags);
  });
}

void check_interpreters(const Graph& graph, Diagnostics& findings) {
  const Project& project = *graph.project;
  const Tags& tags = project.tags;
  const std::vector<Interpreter> takers = takers_of(tags, project.installers.pythons());
  const bool is_debug =
      std::ranges::any_of(tags.abis, [](const auto& abi) { return matches("cp*d*", abi); });
  const bool is_stable =
      std::ranges::all_of(tags.abis, [](const auto& abi) { return abi.starts_with("abi3"); });
  std::vector<Interpreter> unserved = takers;
  NodeIds fitting;
  for (const NodeId id : takers.empty() ? NodeIds() : graph.supplied_by(Supplier::interpreter)) {
    const Node& dll = graph.nodes[id];
    // MSYS2's Python has other tags.
    const bool is_msys =
        istarts_with(dll.name, "libpython") && tags.arch() && tags.abis[0] != "none";
    if (!dll.in_python || (!is_msys && !matches_any({"python2*.dll", "python3*.dll"}, dll.name)))
      continue;
    const auto has_it = [&](const Interpreter& one) { return one.has_dll(dll.name, is_debug); };
    const bool is_versioned = !matches_any({"python3.dll", "python3_d.dll", "python3t*"}, dll.name);
    if (is_stable && is_versioned ? std::ranges::all_of(takers, has_it)
                                  : std::ranges::any_of(takers, has_it)) {
      std::erase_if(unserved, has_it);
      fitting.push_back(id);
      continue;
    }
    findings.push_back(about_file(
        graph, id,
        unless_presumed(graph, id, codes::wrong_python.error_if(is_ever_needed(graph, dll))),
        fmt::format("{} is imported, but the wheel is for {}", dll.name,
                    tags.abis[0] == "none" ? join(tags.pythons, ".") : join(tags.abis, ".")),
        is_stable && is_versioned
            ? "build it with Py_LIMITED_API, so that it imports python3.dll, or give the wheel "
              "that Python's tag"
            : "rebuild it from a clean tree with the Python that it is for" + or_drop(graph, id)));
  }
  if (fitting.empty() || unserved.empty() || !project.is_wheel()) return;
  const Node& dll = graph.nodes[fitting[0]];
  const Interpreter served = *std::ranges::find_if(
      takers, [&](const auto& one) { return one.has_dll(dll.name, is_debug); });
  findings.push_back(about_file(
      graph, fitting[0], codes::broad_tags,
      fmt::format("installers give the wheel to {}{}, which has no {}", unserved[0].text(),
                  unserved.size() > 1 ? " and others" : "", dll.name),
      iequals(dll.name, "python3.dll")
          ? "give it the ABI tag abi3, as in cp39-abi3"
          : fmt::format("give it the tags cp{}-{}", served.digits(), served.abi())));
}

/// With one platform, every binary is held against it elsewhere.
void check_platforms(const Graph& graph, Diagnostics& findings) {
  const Project& project = *graph.project;
  const bool is_any = has(project.tags.platforms, "any");
  if (project.tags.platforms.size() == 1 && !is_any) return;
  BinaryFiles files = project.binaries;
  std::erase_if(files, [&](const BinaryFile* file) {
    return !file->binary || file->binary->is_any_cpu || file->kind == BinaryFile::Kind::program ||
           (!is_any && file->kind != BinaryFile::Kind::module);
  });
  if (std::ranges::none_of(files, [&](const BinaryFile* file) { return graph.reaches(*file); }))
    return;
  for (const std::string& platform :
       is_any ? Strings{"win_amd64", "win32"} : project.tags.platforms) {
    const auto arch = Tags{.platforms = {platform}}.arch();
    if (!arch || std::ranges::any_of(files, [&](const auto* file) { return file->runs_on(*arch); }))
      continue;
    findings.push_back(
        {is_any ? codes::broad_tags : codes::wrong_architecture, platform,
         fmt::format("the file name promises {}, where none of its binaries loads",
                     is_any ? "any platform, and so " + platform : platform),
         is_any ? "give the wheel the tag of its own platform" : "leave that tag out"});
  }
}

}  // namespace

Diagnostics check_tags(const Graph& graph) {
  Diagnostics findings;
  const Project& project = *graph.project;
  if (project.tags.is_inferred || project.tags.abis.empty() || project.tags.platforms.empty())
    return findings;
  if (const std::string why = project.is_wheel() ? why_nobody_takes(project) : ""; !why.empty()) {
    findings.push_back(
        {codes::bad_file_name, project.wheel_name,
         fmt::format("no installer takes {} on Windows: {}", project.wheel_name, why),
         "build it again with the right tags; `wheel tags` can change them too"});
    return findings;
  }
  check_interpreters(graph, findings);
  if (project.is_wheel()) check_platforms(graph, findings);
  return findings;
}

}  // namespace wheelrepair
