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
  if (!action.on_import_of || action.by_name) return;
  own_code_[*action.on_import_of].push_back(action);
  if (action.kind == opens && action.is_listed) listed_.insert(action.path);
  searches_elsewhere_ |=
      action.kind == registers && action.path.find_first_of("*<") == 0;  // Unknown, or outside.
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
  using enum python::Action::Kind;
  using enum Obstacle::Effect;
  std::optional<Obstacle> found = obstacle_without_own_code(load);
  if (!found || !load.first || load.in_program || found->kind == Obstacle::Kind::split_family)
    return found;
  // In a listing, only the order decides whether that comes in time.
  if (found->kind == Obstacle::Kind::load_flags && listed_.contains(load.dll)) return found;
  const std::string_view first = *load.first;
  // Python's start comes first, and then each package on the way to the file.
  for (std::size_t end = 0; end != std::string::npos; end = first.find('/', end + 1)) {
    const auto package = own_code_.find(first.substr(0, end));
    if (package == own_code_.end()) continue;
    for (const python::Action& action : package->second) {
      if (action.kind == imports && action.must_succeed() && iequals(action.path, first))
        return found;
      const bool helps =
          action.kind == python::Action::Kind::registers
              ? found->kind == Obstacle::Kind::other_folder &&
                    matches(action.path, folder_of(load.dll))
              : (action.kind == opens || action.kind == brings) && matches(action.path, load.dll);
      if (helps && action.is_sure && action.is_exact()) return std::nullopt;
      if (helps)
        found->effect = std::max(found->effect, action.path == "*" ? may_fail : passes_by_luck);
    }
  }
  return found;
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
    const bool beside_first = load.first && iequals(folder, folder_of(*load.first));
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
