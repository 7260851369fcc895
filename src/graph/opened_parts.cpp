#include "graph/opened_parts.hpp"

#include <fmt/format.h>

namespace wheelrepair {
namespace {

class PartSearch {
 public:
  PartSearch(const Graph& graph, const Members& members, const Node& owner, Finder& finder)
      : graph_(graph), members_(members), owner_(owner), finder_(finder) {}

  OpenedParts run() {
    OpenedParts found;
    for (const PartRule& rule : owner_.family->part_rules) {
      if (!matches(rule.of, name_) || (rule.only_if_named && !is_named(rule.patterns.front())))
        continue;
      if (rule.kind == PartRule::Kind::data_folder) {
        if (owner_.file() != nullptr) found.folders.push_back(find_folder(rule.patterns.front()));
        continue;
      }
      const std::string version = owner_.binary() != nullptr ? owner_.binary()->info.version : "";
      const bool is_past =
          !rule.until.empty() && !version.empty() && !natural_less(version, rule.until);
      for (const std::string& dll : find_dlls(rule))
        found.dlls.emplace_back(dll, is_past ? Need::only_named : rule.need);
    }
    return found;
  }

 private:
  [[nodiscard]] bool is_named(const std::string& dll) const {
    const BinaryFile* const file = owner_.content;
    // A mention may start with unrelated characters.
    return file != nullptr && std::ranges::any_of(file->mentions, [&](const std::string& text) {
             return iends_with(text, dll);
           });
  }

  [[nodiscard]] std::optional<Release> release_of(const Toolkit& toolkit) const {
    std::optional<Release> release = release_in(home_.releases, &toolkit);
    if (!release && owner_.family->toolkit == &toolkit && owner_.content != nullptr &&
        owner_.content->origin)
      release = toolkit.release_from(owner_.content->origin->release);
    return release ? release : release_in(graph_.built_with, &toolkit);
  }

  /// With `{*}` and each toolkit's `{id}` filled in.
  [[nodiscard]] Strings patterns_of(const PartRule& rule) const {
    const std::size_t star = rule.of.find('*');
    const std::string starred = star == std::string::npos
                                    ? ""
                                    : lower(name_.substr(star, name_.size() + 1 - rule.of.size()));
    Strings patterns = rule.patterns;
    for (std::string& pattern : patterns) {
      pattern = replace_all(pattern, "{*}", starred);
      for (const Toolkit& toolkit : graph_.catalog->toolkits) {
        const auto release = release_of(toolkit);
        const bool is_known = release && release->minor;
        pattern = replace_all(
            pattern, '{' + toolkit.id + '}',
            is_known ? std::to_string(release->major) + std::to_string(*release->minor) : "*");
      }
    }
    return patterns;
  }

  /// The first on this machine that is of the owner's release.
  [[nodiscard]] std::optional<std::string> find_anywhere(const Strings& patterns) const {
    const Toolkit* const toolkit = owner_.family->toolkit;
    const auto wanted = toolkit != nullptr ? release_of(*toolkit) : std::nullopt;
    for (const std::string& name : finder_.names_matching(patterns, false)) {
      const auto release = wanted ? toolkit->release_of(name) : std::nullopt;
      if (!wanted || !release || release->major == wanted->major) return name;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::set<std::string> find_dlls(const PartRule& rule) const {
    const Strings patterns = patterns_of(rule);
    std::set<std::string> names;
    const auto consider = [&](const std::string& name) {
      if (matches_any(patterns, name)) names.insert(name);
    };
    const auto collect = [&](const auto& by_name) {
      for (const auto& entry : by_name) consider(entry.first.text());
    };
    collect(members_.by_name());
    collect(graph_.loader.borrowed());
    collect(graph_.project->stand_ins);
    if (owner_.dependency != nullptr) collect(owner_.dependency->dlls);
    if (rule.kind == PartRule::Kind::beside) std::ranges::for_each(home_.files, consider);
    if (rule.kind == PartRule::Kind::anywhere && names.empty()) {
      if (const auto name = find_anywhere(patterns)) names = {*name};
    }
    // Beside x.dll, a wildcard also finds xd.dll, its debug build.
    for (const std::string& name : std::set(names))
      names.erase(fmt::format("{}d.dll", stem_of(name)));
    if (names.empty() && rule.need != Need::optional) names = {patterns.front()};
    return names;
  }

  [[nodiscard]] DataFolder find_folder(const std::string& name) const {
    if (owner_.in_wheel() &&
        !graph_.project->starting_with(in_folder(folder_of(owner_.path()), name) + '/').empty())
      return {name, true};
    const std::vector<Path> found =
        home_.folder.empty() ? std::vector<Path>() : glob(home_.folder, name);
    return {name, false, found.empty() ? std::nullopt : std::optional(found.front())};
  }

  const Graph& graph_;
  const Members& members_;
  const Node& owner_;
  Finder& finder_;
  const std::string name_ = unmangled(owner_.name);
  const Finder::Home home_ = finder_.home_of(owner_, members_.parts_of(owner_.family));
};

}  // namespace

OpenedParts opened_parts_of(const Graph& graph, const Members& members, const Node& owner,
                            Finder& finder) {
  return PartSearch(graph, members, owner, finder).run();
}

}  // namespace wheelrepair
