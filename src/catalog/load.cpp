// From TOML to Catalog. Any file may hold any key; what is read first comes first.
#include <ranges>

#include "base/file_source.hpp"
#include "base/system.hpp"
#include "catalog/catalog.hpp"
#include "catalog/embedded.hpp"
#include "catalog/table.hpp"
#include "wheel/container.hpp"

namespace wheelrepair {
namespace {

void read_toolkit(Table& table, Catalog& catalog) {
  table.require({"id", "name"});
  Toolkit& toolkit = catalog.toolkits.emplace_back(Toolkit{
      table.text("id"), table.text("name"), "", table.text("stated_in_file"),
      table.text("stated_in_variable"), table.strings("version_files"),
      table.strings("version_names"), table.strings("root_names"), table.strings("archive_names"),
      table.text("version_variable"), table.text("versioned_prefix"), table.text("runtime")});
  if (std::ranges::count(catalog.toolkits, toolkit.id, &Toolkit::id) > 1)
    table.reject("id", "is taken");
  if (table.flag("compiles_fatbins")) catalog.fatbin_toolkit = &toolkit;
  table.each_key("releases", [&](Table& names, const std::string& key) {
    const Release major_only{&toolkit, names.version(key, key + ".0").major, std::nullopt};
    toolkit.releases.emplace_back(toolkit.release_from(key).value_or(major_only),
                                  names.strings(key));
  });
}

/// The toolkit for which a key such as `is_<id>_toolkit` is true.
Toolkit* flagged_toolkit(Table& table, std::string_view pattern, Catalog& catalog) {
  Toolkit* found = nullptr;
  for (Toolkit& toolkit : catalog.toolkits) {
    if (table.flag(replace_all(pattern, "<id>", toolkit.id))) found = &toolkit;
  }
  return found;
}

void require_known_placeholders(const Table& rule, std::string_view key, std::string_view pattern,
                                const Catalog& catalog) {
  std::string rest = replace_all(pattern, "{*}", "");
  for (const Toolkit& toolkit : catalog.toolkits)
    rest = replace_all(rest, '{' + toolkit.id + '}', "");
  if (contains(rest, "{")) rule.reject(key, "may have only {*} or a toolkit's id in braces");
}

void read_family(Table& table, Catalog& catalog) {
  table.require({"name", "dlls"});
  Strings installations = {"any", "folder"};
  for (const Toolkit& toolkit : catalog.toolkits) installations.push_back(toolkit.id + "-toolkit");
  const auto installation = table.choice<std::size_t>("installation", installations);
  const Toolkit* const built_for = flagged_toolkit(table, "same_<id>_major", catalog);
  Family& family = catalog.families.emplace_back(Family{
      .name = table.text("name"),
      .role = table.choice<Role>(
          "role", {"library", "system", "api-set", "interpreter", "driver", "provided"}),
      .dlls = table.strings("dlls"),
      .may_be_bundled = table.flag("may_be_bundled"),
      .project = canonical_name(table.text("project")),
      .only_if_required = table.flag("only_if_required"),
      .installation = static_cast<Installation>(std::min<std::size_t>(installation, 2)),
      .same_version = table.flag("same_version"),
      .toolkit = installation >= 2 ? &catalog.toolkits[installation - 2] : built_for,
      .follows_linker = table.flag("follows_linker"),
      .redistributable =
          table.choice<Redistributable>("redistributable", {"yes", "not-from-windows", "never"}),
      .never_edit = table.flag("never_edit"),
      .keep_name = table.text("keep_name"),
      .openmp = table.text("openmp"),
      .looks_beside_itself = table.flag("finds_companions"),
      .searched_for = table.strings("searched_for"),
      .chosen_by = table.strings("chosen_by"),
      .gives_way_to_copies = table.flag("yields"),
      .foreign_symbols = table.strings("foreign_symbols"),
      .fixed_ordinals = table.flag("fixed_ordinals"),
      .own_numbering = table.strings("own_numbering"),
      .often_mentioned = table.flag("often_mentioned"),
      .named_when_linked_in = table.strings("named_when_linked_in"),
      .used_if_imported = table.strings("used_if_imported"),
      .stable_symbols = table.strings("stable_symbols"),
      .breaks_older_since = Version::find_in(table.text("breaks_older_since")),
      .cpp_library = table.text("cpp_library"),
      .cpp_parts = table.strings("cpp_parts"),
      .stream_symbols = table.strings("stream_symbols"),
      .build_setting = table.text("build_setting"),
      .build_setting_in = table.strings("build_setting_in"),
      .license = table.text("license"),
      .license_files = table.strings("license_files"),
      .hint = table.text("hint")});
  if (family.role == Role::provided) table.require({"project"});
  table.each_table("companions", [&](Table& rule) {
    rule.require({"of"});
    const std::string of = rule.text("of");
    const std::string until = rule.text("until");
    if (!until.empty()) rule.version("until");
    for (const auto& [key, need] :
         {std::pair("needs", Need::required), std::pair("expects", Need::expected),
          std::pair("takes", Need::optional)}) {
      for (const std::string& alternatives : rule.strings(key)) {
        if (split(alternatives, "|").empty()) rule.reject(key, "names no DLL");
        require_known_placeholders(rule, key, alternatives, catalog);
        family.part_rules.push_back(
            {.of = of, .need = need, .patterns = split(alternatives, "|"), .until = until});
      }
    }
    for (const std::string& dll : rule.strings("opens"))
      family.part_rules.push_back({of, Need::expected, {dll}, PartRule::Kind::anywhere});
    for (const std::string& dll : rule.strings("opens_if_named"))
      family.part_rules.push_back({of, Need::expected, {dll}, PartRule::Kind::anywhere, "", true});
    for (const std::string& folder : rule.strings("reads")) {
      if (!member_name_if_inside(folder))
        rule.reject("reads", "must name folders below the DLL's own");
      family.part_rules.push_back(
          {of, Need::expected, {clean_member_name(folder)}, PartRule::Kind::data_folder});
    }
  });
}

void read_location(Table& table, Catalog& catalog) {
  table.require({"name", "folders"});
  Toolkit* const toolkit = flagged_toolkit(table, "is_<id>_toolkit", catalog);
  const LocationRule& rule = catalog.locations.emplace_back(LocationRule{
      table.text("name"), table.text("flag"), table.strings("roots"),
      table.strings("default_roots"), table.strings("last_roots"), table.strings("folders"),
      table.strings("only"), toolkit, table.flag("before_flags"), table.text("if_absent"),
      flagged_toolkit(table, "names_<id>_in_path", catalog)});
  const auto fits_an_option = [](char c) { return is_word_char(c) || c == '-'; };
  if (!rule.flag.empty() &&
      (!matches_any({"?*-root", "?*-prefix"}, rule.flag) || rule.flag[0] == '-' ||
       !std::ranges::all_of(rule.flag, fits_an_option))) {
    table.reject("flag", "must be a name that ends in -root or -prefix, such as \"acme-root\"");
  }
  if (toolkit != nullptr && toolkit->flag.empty()) toolkit->flag = rule.flag;
}

void read_machines(Table& file, Catalog& catalog) {
  file.each_table("interpreter", [&](Table& table) {
    catalog.interpreters.push_back({table.strings("abis"), table.strings("except"),
                                    table.strings("dlls"), table.strings("dlls_64_bit")});
  });
  for (const auto& [key, family] :
       {std::pair("core", &catalog.windows_core), std::pair("dlls", &catalog.windows_other),
        std::pair("x86_only", &catalog.windows_x86)}) {
    for (const std::string& dll : file.strings(key))
      catalog.windows_dlls.emplace(lower(dll), family);
  }
  append(catalog.guests_of_windows, file.strings("guests"));
  for (const std::string& dll : file.strings("unconfirmed"))
    catalog.unconfirmed_windows_dlls.push_back(lower(dll));
  catalog.windows.read(file);
}

pe::GpuCode read_gpu_code(Table& table) {
  pe::GpuCode code;
  pe::GpuTargets targets;
  for (const std::string& target : split(table.text("gpu_code"), " ")) {
    code.uses_zstd |= target == "zstd";
    if (target == "zstd") continue;
    const auto number =
        static_cast<unsigned>(parse_number(target.substr(target.find('_') + 1)).value_or(0));
    if (number == 0 || !matches_any({"sm_*", "compute_*"}, target))
      table.reject("gpu_code", "must list targets such as \"sm_35 compute_80\"");
    targets.insert(
        {target.starts_with("sm_") ? pe::GpuTarget::Kind::cubin : pe::GpuTarget::Kind::ptx,
         {number / 10, number % 10}});
  }
  if (!targets.empty()) code.registered[targets] = 1;
  return code;
}

KnownRelease read_release(Table& table, const KnownProject& project) {
  table.require({"versions"});
  const auto versions = VersionRange::parse(table.text("versions"));
  if (!versions) table.reject("versions", "must be a range such as \">=1.0,<2\"");
  KnownRelease release{
      .versions = *versions, .dlls = table.strings("dlls"), .folder = table.text("folder")};
  if (release.dlls.empty()) release.dlls = project.dlls;
  if (table.flag("unpublished")) release.dlls.clear();
  if (release.folder.empty()) release.folder = project.folder;
  release.gpu_code = read_gpu_code(table);
  release.imports = table.strings("imports");
  if (!table.text("toolkit").empty()) release.toolkit = table.version("toolkit");
  for (const std::string& text : table.strings("requires")) {
    const auto requirement = Requirement::parse(text);
    if (!requirement) table.reject("requires", "must hold requirements such as \"tbb==2021.*\"");
    release.required.push_back(*requirement);
  }
  return release;
}

void read_project(Table& table, Catalog& catalog) {
  table.require({"name", "dlls"});
  KnownProject project{
      .name = canonical_name(table.text("name")),
      .dlls = table.strings("dlls"),
      .folder = table.text("folder"),
      .required = table.strings("requires"),
      .imports = table.strings("imports"),
      .loaded_in = table.strings("loaded_in"),
      .loaded_sign = table.text("loaded_sign"),
      .release = table.text("release"),
      .shared_numbers = table.choice<std::size_t>("pin_like", {"", "X", "X.Y", "X.Y.Z"})};
  table.each_table("releases", [&](Table& release) {
    project.releases.push_back(read_release(release, project));
  });
  catalog.projects.push_back(std::move(project));
}

}  // namespace

std::shared_ptr<const Catalog> load_catalog(const std::vector<Path>& files) {
  std::deque<toml::table> documents;
  for (const Path& path : files)
    documents.push_back(parse_toml(read_text_file(path), to_text(path)));
  for (const std::string name : {"cuda", "families", "gpus", "locations", "projects",
                                 "nvidia_projects", "runs", "windows_dlls", "windows_versions"}) {
    documents.push_back(parse_toml(embedded_data(name), name + ".toml"));
  }
  auto loaded = std::make_shared<Catalog>();
  Catalog& catalog = *loaded;
  std::vector<Table> tables(documents.begin(), documents.end());
  // Ours first, so that an id that is taken is reported in the user's file.
  for (Table& file : std::views::reverse(tables))
    file.each_table("toolkit", [&](Table& table) { read_toolkit(table, catalog); });
  for (Table& file : tables) catalog.windows.read_releases(file);
  for (Table& file : tables) {
    append(catalog.never_edit_companies, file.strings("never_edit_companies"));
    append(catalog.nonredistributable_folders, file.strings("nonredistributable_folders"));
    append(catalog.own_dll_folders, file.strings("own_dll_folders"));
    append(catalog.package_dll_folders, file.strings("package_dll_folders"));
    file.each_table("ignored_links", [&](Table& link) {
      catalog.ignored_links.emplace_back(link.text("of"), link.text("dll"));
    });
    file.each_table("family", [&](Table& table) { read_family(table, catalog); });
    file.each_table("location", [&](Table& table) { read_location(table, catalog); });
    append(catalog.dead_weight, file.strings("dead_weight"));
    append(catalog.processor_variants, file.strings("processor_variants"));
    file.each_table("project", [&](Table& table) { read_project(table, catalog); });
    file.each_table("stated_versions", [&](Table& table) {
      table.require({"file", "variable"});
      catalog.stated_versions.push_back({table.text("file"), table.text("variable")});
    });
    read_machines(file, catalog);
    catalog.gpus.read(file);
    catalog.runs.read(file);
    file.require_all_read();
  }
  return loaded;
}

}  // namespace wheelrepair
