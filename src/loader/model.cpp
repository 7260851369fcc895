#include "loader/model.hpp"

namespace wheelrepair {
namespace {

bool flags_hide_import(std::uint16_t flags, bool beside) {
  constexpr unsigned kSearchDllLoadDir = 0x100;
  constexpr unsigned kSearchUserOrDefaultDirs = 0x400 | 0x1000;
  return flags != 0 && (flags & kSearchUserOrDefaultDirs) == 0 &&
         (!beside || (flags & kSearchDllLoadDir) == 0);
}

bool flags_hide_program_folder(std::uint16_t flags) {
  constexpr unsigned kSearchLoadApplicationOrDefaultDirs = 0x100 | 0x200 | 0x1000;
  return flags != 0 && (flags & kSearchLoadApplicationOrDefaultDirs) == 0;
}

/// Each project has its own name for the environment's top: "torch-2.3.0.data/data". What is not
/// known of a path may be site-packages itself.
bool is_place(std::string_view pattern, std::string_view path) {
  const auto from_top = [](std::string_view one) {
    const std::size_t top = one.find(".data/data/");
    return top < one.find('/') ? one.substr(top) : one;
  };
  return matches(from_top(pattern), from_top(path)) ||
         (pattern.starts_with("*/") && matches(pattern, in_folder("/Lib/site-packages", path)));
}

/// Whether the package's code has removed an obstacle by the time that a load meets it.
class Approach {
 public:
  Approach(const Load& load, const Obstacle& obstacle) : load_(load), kind_(obstacle.kind) {}

  [[nodiscard]] bool may_help(const python::Action& action) const {
    using enum python::Action::Kind;
    if (action.by_name)
      return action.kind == opens && iequals(action.path, name_of(load_.dll)) &&
             !load_.is_by_python;
    if (action.kind == opens || action.kind == brings) return is_place(action.path, load_.dll);
    const bool is_searched =
        action.kind == registers
            ? kind_ == Obstacle::Kind::other_folder
            : action.kind == puts_on_path &&
                  (kind_ == Obstacle::Kind::opened_later || kind_ == Obstacle::Kind::plain_search);
    return is_searched && is_place(action.path, folder_of(load_.dll));
  }

  void take(const python::Action& action) {
    if (is_over_) return;
    if (is_the_load(action)) {
      came_early_ |= done_.empty();
      is_over_ =
          done_.empty() ? action.must_succeed() && load_.kind == EdgeKind::import : action.is_sure;
    } else if (action.kind == python::Action::Kind::unregisters) {
      if (is_place(action.path, folder_of(load_.dll))) done_.erase(python::Action::Kind::registers);
    } else if (may_help(action)) {
      if (helper_ == nullptr) helper_ = &action;
      if (action.is_sure && !action.by_name) done_.insert(action.kind);
    }
  }

  [[nodiscard]] bool is_reached() const { return !done_.empty() && !came_early_; }
  [[nodiscard]] bool is_by_path_alone() const {
    return done_ == std::set{python::Action::Kind::puts_on_path};
  }
  /// The first that may help. Null if there is none.
  [[nodiscard]] const python::Action* helper() const { return helper_; }

 private:
  [[nodiscard]] bool is_the_load(const python::Action& action) const {
    using enum python::Action::Kind;
    if (load_.is_by_python) return action.by_name && iequals(action.path, name_of(load_.dll));
    if (action.kind == imports) return matches(action.path, load_.first.value_or(""));
    return action.kind == opens && load_.kind == EdgeKind::import &&
           (action.is_plain || kind_ != Obstacle::Kind::plain_search) &&
           (iequals(action.path, load_.importer) || iequals(action.path, load_.first.value_or("")));
  }

  const Load& load_;
  Obstacle::Kind kind_;
  std::set<python::Action::Kind> done_;  ///< The ways in which it is sure to be removed now.
  const python::Action* helper_ = nullptr;
  bool came_early_ = false;
  bool is_over_ = false;
};

}  // namespace

void LoaderModel::add(const python::Loader& loader) {
  for (const std::string& folder : loader.folders) registered_.insert(folder);
  for (const std::string& path : loader.preload) preloaded_.insert(name_of(path));
  for (const std::string& package : loader.providers) add_once(imported_first_, package);
  for (const python::Borrowed& dll : loader.borrowed) borrowed_.emplace(name_of(dll.path), dll);
}

void LoaderModel::add(const python::Action& action) {
  using enum python::Action::Kind;
  if (action.kind == registers) registered_by_own_code_.insert(action.path);
  if (action.is_plain && !action.by_name && !layout_.own_folder) plain_opens_.push_back(action);
  if (action.is_before_snippet && action.kind == imports)
    before_snippet_.emplace(action.path, action);
  if (action.may_run_early) at_any_time_.push_back(action);
  if (action.kind == registers && (action.on_import_of || action.may_run_early))
    searches_elsewhere_ |= action.path.find_first_of("*<") == 0;  // Unknown, or outside.
  if (!action.on_import_of || action.kind == names) return;
  own_code_[*action.on_import_of].push_back(action);
  if (action.kind == opens && action.is_listed) listed_.insert(action.path);
}

Strings LoaderModel::preferred_folders(std::string_view importer_folder) const {
  return layout_.own_folder ? Strings{layout_.folder, std::string(importer_folder)}
                            : Strings{std::string(importer_folder)};
}

bool LoaderModel::is_loaded_before(std::string_view dll, std::string_view importer) const {
  return preloads(dll) ||
         (listed_.contains(dll) &&
          (iends_with(importer, ".pyd") || upper(name_of(dll)) < upper(name_of(importer))));
}

bool LoaderModel::is_surely_opened(std::string_view dll) const {
  const auto package = own_code_.find(dll.substr(0, dll.find('/')));
  return package != own_code_.end() &&
         std::ranges::any_of(package->second, [&](const python::Action& action) {
           return action.kind == python::Action::Kind::opens && action.is_sure &&
                  iequals(action.path, dll);
         });
}

const python::Action* LoaderModel::chooser_before(std::string_view dll,
                                                  const Strings& choosers) const {
  using enum python::Action::Kind;
  if (choosers.empty() || preloads(dll)) return nullptr;
  for (const auto& [package, actions] : own_code_) {
    const auto first = std::ranges::find_if(actions, [&](const python::Action& action) {
      return action.kind == imports_project
                 ? has(choosers, action.path)
                 : (action.kind == opens || action.kind == brings) && iequals(action.path, dll);
    });
    if (first != actions.end() && first->kind == imports_project) return &*first;
  }
  return nullptr;
}

std::optional<Obstacle> LoaderModel::obstacle(const Load& load) const {
  using enum Obstacle::Kind;
  using enum Obstacle::Effect;
  std::optional<Obstacle> found = obstacle_without_own_code(load);
  if (!load.first || load.in_program) return found;
  const auto early = before_snippet_.find(*load.first);
  if (!found && early != before_snippet_.end() && load.kind == EdgeKind::import) {
    found = LoaderModel(layout_).obstacle_without_own_code(load);
    if (found) found = after_own_code(load, *found);
    if (!found || found->effect == passes_by_luck) return std::nullopt;
    return Obstacle{late_snippet, early->second.must_succeed() ? found->effect : may_fail,
                    &early->second};
  }
  if (!found || found->kind == split_family) return found;
  // In a listing, only the order decides whether that comes in time.
  if (found->kind == load_flags && listed_.contains(load.dll)) return found;
  if (found->kind == plain_search) {
    const auto opening = std::ranges::find_if(
        plain_opens_, [&](const python::Action& one) { return matches(one.path, load.importer); });
    if (opening == plain_opens_.end()) return found;
    found = {plain_search, opening->must_succeed() ? fails : may_fail, &*opening};
  }
  return after_own_code(load, *found);
}

std::optional<Obstacle> LoaderModel::after_own_code(const Load& load, Obstacle found) const {
  Approach approach(load, found);
  const std::string_view first = load.first.value_or("");
  // Python's start comes first, and then each package on the way to the file.
  std::set<MemberPath> on_the_way;
  for (std::size_t end = 0; end != std::string::npos; end = first.find('/', end + 1)) {
    const auto package = own_code_.find(*on_the_way.insert(first.substr(0, end)).first);
    if (package == own_code_.end()) continue;
    for (const python::Action& action : package->second) approach.take(action);
  }
  if (approach.is_reached()) {
    // Other code may set PATH anew.
    return approach.is_by_path_alone()
               ? std::optional(Obstacle{found.kind, Obstacle::Effect::passes_by_luck})
               : std::nullopt;
  }
  const auto elsewhere = std::ranges::find_if(at_any_time_, [&](const python::Action& action) {
    return approach.may_help(action) &&
           !(action.on_import_of && on_the_way.contains(*action.on_import_of));
  });
  const python::Action* const helper = approach.helper() != nullptr      ? approach.helper()
                                       : elsewhere != at_any_time_.end() ? &*elsewhere
                                                                         : nullptr;
  if (helper == nullptr) return found;
  return Obstacle{found.kind, std::max(found.effect, Obstacle::Effect::may_fail),
                  found.cause != nullptr ? found.cause : helper};
}

std::optional<Obstacle> LoaderModel::obstacle_without_own_code(const Load& load) const {
  using enum Obstacle::Kind;
  using enum Obstacle::Effect;
  const auto unless = [](bool is_reached, Obstacle obstacle) {
    return is_reached ? std::nullopt : std::optional(obstacle);
  };
  const std::string_view folder = folder_of(load.dll);
  const bool beside = iequals(folder, folder_of(load.importer));
  const bool is_import = load.kind == EdgeKind::import;
  if (load.in_program) {
    if (!beside) return Obstacle{other_folder};
    return unless(!is_import || !flags_hide_program_folder(load.load_flags), {load_flags});
  }
  if (is_import && flags_hide_import(load.load_flags, beside) && !preloads(load.dll)) {
    // torch, which lists its folder, tries again with that on PATH.
    const auto effect = listed_.contains(load.dll) ? may_fail : fails;
    return Obstacle{load_flags,
                    is_loaded_before(load.dll, load.importer) ? passes_by_luck : effect};
  }
  if (is_import) {
    const bool beside_first =
        !load.is_by_python && load.first && iequals(folder, folder_of(*load.first));
    if (preloads(load.dll)) return std::nullopt;
    if (beside || registers(folder))
      return unless(!load.is_opened_by_path, {plain_search, passes_by_luck});
    return Obstacle{other_folder, beside_first ? passes_by_luck : fails};
  }
  if (load.looks_only_beside) return unless(beside, {split_family});
  return unless(load.is_also_imported || preloads(load.dll),
                {opened_later,
                 beside || layout_.is_own_folder(folder) || registers(folder) ? may_fail : fails});
}

}  // namespace wheelrepair
