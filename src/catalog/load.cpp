// From TOML to Catalog. A key that nothing reads is an error, so a typo in data/ fails every test.
#include <toml++/toml.h>

#include <stdexcept>

#include "catalog/catalog.hpp"
#include "catalog/embedded.hpp"

namespace wheelrepair {
namespace {

[[noreturn]] void invalid(std::string_view what) {
  throw std::logic_error("the built-in catalog is invalid at " + std::string(what));
}

Version to_version(std::string_view text) {
  const auto version = Version::find_in(text);
  if (!version) invalid(text);
  return *version;
}

Strings to_strings(const toml::node& node) {
  Strings values;
  if (!node.is_array()) invalid("a list");
  for (const toml::node& item : *node.as_array()) values.push_back(item.value_or(std::string()));
  return values;
}

class Table {
 public:
  template <typename Reader>
  static void read(const toml::node& node, const Reader& reader) {
    if (!node.is_table()) invalid("a table");
    Table table(*node.as_table());
    reader(table);
    for (const auto& [key, value] : table.table_) {
      if (!table.used_.contains(key.str())) invalid(key.str());
    }
  }

  std::string text(std::string_view key) { return take(key).value_or(std::string()); }
  bool flag(std::string_view key) { return take(key).value_or(false); }

  Strings strings(std::string_view key) {
    const auto node = take(key);
    return node ? to_strings(*node.node()) : Strings();
  }

  /// `names` are the enumerators in order; the first is the default.
  template <typename Enum>
  Enum choice(std::string_view key, const Strings& names) {
    const std::string value = text(key);
    const auto found = value.empty() ? names.begin() : std::ranges::find(names, value);
    if (found == names.end()) invalid(value);
    return static_cast<Enum>(found - names.begin());
  }

  template <typename Reader>
  void each_table(std::string_view key, const Reader& reader) {
    if (const toml::array* tables = take(key).as_array()) {
      for (const toml::node& node : *tables) read(node, reader);
    }
  }

  template <typename Reader>
  void each_pair(std::string_view key, const Reader& reader) {
    if (const toml::table* pairs = take(key).as_table()) {
      for (const auto& [name, value] : *pairs) reader(std::string(name.str()), value);
    }
  }

 private:
  explicit Table(const toml::table& table) : table_(table) {}

  toml::node_view<const toml::node> take(std::string_view key) {
    used_.insert(key);
    return table_[key];
  }

  const toml::table& table_;
  std::set<std::string_view> used_;
};

void read_companions(Table& table, Family& family) {
  const std::string of = table.text("of");
  for (const auto& [key, need] :
       {std::pair("needs", Need::required), std::pair("expects", Need::expected),
        std::pair("takes", Need::optional)}) {
    for (const std::string& alternatives : table.strings(key)) {
      family.companions.push_back({of, need, split(alternatives, "|")});
    }
  }
}

Family read_family(Table& table) {
  Family family{
      .name = table.text("name"),
      .role = table.choice<Role>(
          "role", {"library", "system", "api-set", "interpreter", "driver", "provided"}),
      .dlls = table.strings("dlls"),
      .may_be_bundled = table.flag("may_be_bundled"),
      .project = table.text("project"),
      .only_if_required = table.flag("only_if_required"),
      .installation = table.choice<Installation>("installation", {"any", "folder", "cuda-toolkit"}),
      .same_version = table.flag("same_version"),
      .same_cuda_major = table.flag("same_cuda_major"),
      .follows_linker = table.flag("follows_linker"),
      .redistributable =
          table.choice<Redistributable>("redistributable", {"yes", "not-from-windows", "never"}),
      .never_edit = table.flag("never_edit"),
      .keep_name = table.text("keep_name"),
      .openmp = table.text("openmp"),
      .finds_companions = table.flag("finds_companions"),
      .license = table.text("license"),
      .license_files = table.strings("license_files"),
      .hint = table.text("hint")};
  table.each_table("companions", [&](Table& rule) { read_companions(rule, family); });
  return family;
}

void read_families(Table& file, Catalog& catalog) {
  catalog.never_edit_companies = file.strings("never_edit_companies");
  catalog.nonredistributable_folders = file.strings("nonredistributable_folders");
  catalog.own_dll_folders = file.strings("own_dll_folders");
  file.each_table("ignored_links", [&](Table& link) {
    catalog.ignored_links.emplace_back(link.text("of"), link.text("dll"));
  });
  file.each_table("family", [&](Table& table) { catalog.families.push_back(read_family(table)); });
  file.each_table("interpreter", [&](Table& table) {
    catalog.interpreters.push_back({table.strings("abis"), table.strings("except"),
                                    table.strings("dlls"), table.strings("dlls_64_bit")});
  });
}

void read_windows_dlls(Table& file, Catalog& catalog) {
  catalog.windows = {.name = "Windows", .role = Role::system};
  for (std::string& dll : file.strings("dlls")) catalog.windows_dlls.insert(std::move(dll));
}

void read_locations(Table& file, Catalog& catalog) {
  catalog.cuda_version_names = file.strings("cuda_version_names");
  catalog.cuda_version_files = file.strings("cuda_version_files");
  file.each_table("location", [&](Table& table) {
    catalog.locations.push_back({table.text("name"), table.text("flag"), table.strings("roots"),
                                 table.strings("default_roots"), table.strings("folders"),
                                 table.strings("only"), table.flag("is_cuda_toolkit"),
                                 table.flag("names_cuda_in_path")});
  });
}

void read_cuda(Table& file, Catalog& catalog) {
  catalog.cuda_versioned_prefix = file.text("versioned_prefix");
  file.each_pair("toolkits", [&](const std::string& version, const toml::node& names) {
    const Toolkit major_only{to_version(version + ".0").major, std::nullopt};
    catalog.toolkit_names.emplace_back(Toolkit::find_in(version).value_or(major_only),
                                       to_strings(names));
  });
  file.each_pair("architectures", [&](const std::string& name, const toml::node& capabilities) {
    for (const std::string& capability : to_strings(capabilities)) {
      catalog.gpu_architectures[name].push_back(to_version(capability));
    }
  });
  file.each_pair("cards", [&](const std::string& capability, const toml::node& cards) {
    catalog.gpu_cards[to_version(capability)] = cards.value_or(std::string());
  });
  file.each_table("last_driver", [&](Table& table) {
    catalog.last_drivers.push_back({to_version(table.text("up_to")), table.text("name"),
                                    to_version(table.text("cuda")), to_version(table.text("ptx"))});
  });
}

void read_windows_versions(Table& file, Catalog& catalog) {
  file.each_pair("releases", [&](const std::string& release, const toml::node& version) {
    catalog.windows_releases[release] = to_version(version.value_or(std::string()));
  });
  file.each_table("since", [&](Table& table) {
    catalog.windows_additions.push_back(
        {table.text("release"), table.strings("dlls"), table.strings("symbols")});
  });
}

Catalog load_catalog() {
  Catalog catalog;
  const auto load = [&](std::string_view name, void (*reader)(Table&, Catalog&)) {
    Table::read(toml::parse(embedded_data(name)), [&](Table& file) { reader(file, catalog); });
  };
  load("families", read_families);
  load("windows_dlls", read_windows_dlls);
  load("locations", read_locations);
  load("cuda", read_cuda);
  load("windows_versions", read_windows_versions);
  return catalog;
}

}  // namespace

const Catalog& catalog() {
  static const Catalog loaded = load_catalog();
  return loaded;
}

}  // namespace wheelrepair
