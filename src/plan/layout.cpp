#include "plan/layout.hpp"

#include "base/error.hpp"
#include "catalog/catalog.hpp"

namespace wheelrepair {
namespace {

std::optional<std::string> own_folder(const Inventory& inventory, const Options& options) {
  if (!options.lib_dir.empty()) {
    const std::string wanted = clean_member_name(replace_all(options.lib_dir, "\"", ""));
    for (const Member& member : inventory.members) {
      const std::string_view path = site_path(member.name).value_or("");
      if (istarts_with(path, wanted + "/")) return std::string(path.substr(0, wanted.size()));
    }
    // A folder that would be empty is in no wheel, but its parent must be.
    for (const Member& member : inventory.members) {
      const std::string_view folder = site_folder(member.name);
      if (!folder.empty() && iequals(folder, folder_of(wanted)))
        return in_folder(folder, name_of(wanted));
    }
    throw Error(fmt::format("has no folder {}, which `--lib-dir` names", wanted),
                "give its path from the top of the wheel, such as `--lib-dir torch/lib`");
  }
  for (const auto& [name, member] : inventory.binaries_by_name) {
    const std::string_view folder = site_folder(inventory.members[member].name);
    if (name.ends_with(".dll") && matches_any(catalog().own_dll_folders, folder)) {
      return std::string(folder);
    }
  }
  return std::nullopt;
}

}  // namespace

Layout choose_layout(const Inventory& inventory, const Options& options) {
  if (const auto folder = own_folder(inventory, options)) {
    return {true, *folder, options.mangle.value_or(false)};
  }
  return {false, inventory.distribution + options.lib_sdir, options.mangle.value_or(true)};
}

}  // namespace wheelrepair
