#include "catalog/gpu_facts.hpp"

#include "catalog/table.hpp"

namespace wheelrepair {
namespace {

std::vector<Version> read_version_list(Table& table, const std::string& key) {
  std::vector<Version> versions;
  for (const std::string& item : table.strings(key)) versions.push_back(table.version(key, item));
  if (versions.empty()) table.reject(key, "needs at least one version");
  return versions;
}

void read_card_names(Table& file, std::string_view section, std::map<Version, Strings>& cards) {
  file.each_key(section, [&](Table& table, const std::string& key) {
    Strings& names = cards[table.version(key, key)];
    for (const std::string& name : split(table.text(key), ","))
      add_once(names, std::string(trim(name)));
  });
}

}  // namespace

void GpuFacts::read(Table& file) {
  append(tools, file.strings("gpu_tools"));
  append(build_libraries, file.strings("build_libraries"));
  append(card_name_fillers, file.strings("card_name_fillers"));
  file.each_key("architectures", [&](Table& table, const std::string& name) {
    architectures.emplace(lower(name), read_version_list(table, name));
  });
  file.each_key("groups", [&](Table& table, const std::string& name) {
    groups.emplace(lower(name), read_version_list(table, name));
  });
  read_card_names(file, "cards", cards);
  read_card_names(file, "other_cards", other_cards);
  file.each_key("compilers", [&](Table& table, const std::string& key) {
    compilers.emplace(table.version(key, key), read_version_list(table, key));
  });
  file.each_key("first_drivers", [&](Table& table, const std::string& key) {
    first_drivers.emplace(table.version(key, key), table.text(key));
  });
  file.each_key("zstd_drivers", [&](Table& table, const std::string& key) {
    zstd_drivers.emplace(table.version(key, key), table.text(key));
  });
  file.each_table("last_driver", [&](Table& table) {
    last_drivers.push_back({table.version("up_to"), table.text("name"), table.version("toolkit"),
                            table.version("ptx")});
  });
  file.each_table("last_release", [&](Table& table) {
    table.require({"family", "release"});
    last_releases.push_back({table.text("family"), table.version("up_to"), table.text("release")});
  });
}

}  // namespace wheelrepair
