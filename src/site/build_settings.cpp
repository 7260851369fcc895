#include "site/build_settings.hpp"

#include "base/find_byte.hpp"

namespace wheelrepair {
namespace {

std::string if_version(std::string_view text) {
  const bool is_version =
      has(text, '.') && text.find_first_not_of("0123456789.") == std::string_view::npos;
  return is_version ? std::string(text) : "";
}

/// From `{"CUDNN_VERSION", "9.10.2"}`.
std::string setting_in_header(std::string_view text, const std::string& name) {
  const std::size_t at = text.find('"' + name + '"');
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + name.size() + 2);
  return if_version(trim(text.substr(0, text.find('}')), ", \""));
}

/// Visual C++ lays out each pair of that table as its value, some padding, and its name.
std::string setting_in_binary(Source& source, const pe::Image& image, const std::string& name) {
  constexpr std::size_t kBefore = 32;
  const auto data = std::ranges::find(image.sections, ".rdata", &pe::Section::Name);
  if (data == image.sections.end()) return "";
  const std::string key = name + '\0';
  std::string window;
  std::string value;
  source.stream(data->data().start, data->data().size, [&](std::string_view bytes) {
    window += bytes;
    for (std::size_t at = find_bytes(window, key); at != std::string::npos && value.empty();
         at = find_bytes(window, key, at + 1)) {
      const std::size_t start = at - std::min(at, kBefore);
      const Strings texts = split(window.substr(start, at - start), std::string_view("\0", 1));
      if (!texts.empty() && window[at - 1] == '\0') value = if_version(texts.back());
    }
    window.erase(0, window.size() - std::min(window.size(), kBefore + name.size()));
  });
  return value;
}

std::string read_setting(const Project& project, const Family& family) {
  for (const std::string& path : family.build_setting_in) {
    const Member* const member = project.find(path);
    if (member == nullptr) continue;
    std::string value;
    if (const BinaryFile* const file = member->as_binary(); file == nullptr) {
      value = setting_in_header(member->text(), family.build_setting);
    } else if (file->binary) {
      value = setting_in_binary(*file->open_content(), file->binary->image, family.build_setting);
    }
    if (!value.empty()) return value;
  }
  return "";
}

}  // namespace

bool checks_version_of(const Project& project, const Family& family) {
  const auto is_held = [&](const std::string& path) { return project.find(path) != nullptr; };
  return !family.build_setting.empty() &&
         (std::ranges::any_of(family.build_setting_in, is_held) ||
          (family.toolkit != nullptr && is_held(family.toolkit->stated_in_file)));
}

std::map<const Family*, std::string> read_build_settings(const Catalog& catalog,
                                                         const Project& project) {
  std::map<const Family*, std::string> versions;
  for (const Family& family : catalog.families) {
    if (!checks_version_of(project, family) || !project.links_any(family.dlls)) continue;
    if (std::string version = read_setting(project, family); !version.empty())
      versions.emplace(&family, std::move(version));
  }
  return versions;
}

std::string first_two_numbers(std::string_view version) {
  return Version::find_in(version).value_or(Version()).text();
}

bool is_older_release(std::string_view version, std::string_view than) {
  const auto ours = Version::find_in(version);
  const auto theirs = Version::find_in(than);
  return ours && theirs && *ours < *theirs;
}

}  // namespace wheelrepair
