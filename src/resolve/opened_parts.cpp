#include "resolve/opened_parts.hpp"

#include <fmt/format.h>

namespace wheelrepair {
namespace {

class PartSearch {
 public:
  PartSearch(const Subject& subject, const Members& members, const Node& owner,
             const SearchFolder* beside)
      : subject_(subject),
        members_(members),
        owner_(owner),
        name_(unmangled(owner.name)),
        beside_(beside) {}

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
    const BinaryFile* const file = owner_.loan() != nullptr ? owner_.loan()->file : owner_.file();
    // A mention may start with unrelated characters.
    return file != nullptr && std::ranges::any_of(file->mentions, [&](const std::string& text) {
             return iends_with(text, dll);
           });
  }

  [[nodiscard]] std::optional<Release> release_of(const Toolkit& toolkit) const {
    const auto release =
        beside_ != nullptr ? release_in(beside_->releases, &toolkit) : std::nullopt;
    return release ? release : release_in(subject_.built_with, &toolkit);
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
      for (const Toolkit& toolkit : subject_.catalog->toolkits) {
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
    for (const SearchFolder& folder : subject_.locations.folders) {
      for (const auto& [key, name] : folder.files) {
        if (!matches_any(patterns, key)) continue;
        const auto release = wanted ? toolkit->release_of(name) : std::nullopt;
        if (!wanted || !release || release->major == wanted->major) return key;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::set<std::string> find_dlls(const PartRule& rule) const {
    const Strings patterns = patterns_of(rule);
    std::set<std::string> names;
    const auto collect = [&](const auto& files) {
      for (const auto& file : files) {
        const DllName name = file.first;
        if (matches_any(patterns, name.text())) names.insert(name.text());
      }
    };
    collect(members_.by_name());
    collect(subject_.loader.borrowed());
    if (owner_.loan() != nullptr && owner_.loan()->project->files)
      collect(owner_.loan()->project->files->dlls);
    if (rule.kind == PartRule::Kind::beside && beside_ != nullptr) collect(beside_->files);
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
    const Inventory& inventory = subject_.inventory;
    const std::string prefix = lower(in_folder(folder_of(owner_.label()), name)) + '/';
    const auto next =
        std::ranges::lower_bound(inventory.by_name, std::pair(prefix, std::size_t{0}));
    if (owner_.in_wheel() && next != inventory.by_name.end() && next->first.starts_with(prefix))
      return {name, true};
    const std::vector<Path> found =
        beside_ != nullptr ? glob(beside_->path, name) : std::vector<Path>();
    return {name, false, found.empty() ? std::nullopt : std::optional(found.front())};
  }

  const Subject& subject_;
  const Members& members_;
  const Node& owner_;
  std::string name_;
  const SearchFolder* beside_;
};

}  // namespace

OpenedParts opened_parts_of(const Subject& subject, const Members& members, const Node& owner,
                            const SearchFolder* beside) {
  return PartSearch(subject, members, owner, beside).run();
}

}  // namespace wheelrepair
