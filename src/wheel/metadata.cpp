#include "wheel/metadata.hpp"

#include "base/error.hpp"

namespace wheelrepair {
namespace {

std::optional<Arch> arch_of(std::string_view platform) {
  if (platform == "win_amd64") return Arch::x64;
  if (platform == "win32") return Arch::x86;
  if (platform == "win_arm64") return Arch::arm64;
  return std::nullopt;
}

Version python_version(std::string_view tag) {
  const std::size_t digit = tag.find_first_of("0123456789");
  if (digit == std::string_view::npos) return {};
  return {static_cast<unsigned>(tag[digit] - '0'),
          static_cast<unsigned>(parse_number(tag.substr(digit + 1)).value_or(0))};
}

}  // namespace

void Tags::add(std::string_view tag) {
  const Strings parts = split(lower(trim(tag)), "-");
  if (parts.size() != 3) return;
  for (const std::string& python : split(parts[0], ".")) add_once(pythons, python);
  for (const std::string& abi : split(parts[1], ".")) add_once(abis, abi);
  for (const std::string& platform : split(parts[2], ".")) add_once(platforms, platform);
}

std::optional<Arch> Tags::arch() const {
  return platforms.size() == 1 ? arch_of(platforms.front()) : std::nullopt;
}

Version Tags::oldest_python() const {
  if (pythons.empty()) return {};
  return python_version(std::ranges::min(pythons, {}, python_version));
}

WheelName WheelName::parse(std::string_view file_name) {
  const Strings fields = split(stem_of(file_name), "-");
  if (!iends_with(file_name, ".whl") || fields.size() < 5 || fields.size() > 6) {
    throw Error("not a wheel's file name",
                "a wheel is named like torch-2.7.1-cp311-cp311-win_amd64.whl");
  }
  WheelName name{fields.front(), {}};
  name.tags.add(join({fields.end() - 3, fields.end()}, "-"));
  return name;
}

std::string canonical_name(std::string_view name) {
  return join(split(lower(name), "-_."), "-");
}

Strings header_values(std::string_view text, std::string_view field) {
  const std::string unified = replace_all(replace_all(without_bom(text), "\r\n", "\n"), "\r", "\n");
  Strings values;
  // The description follows the first empty line.
  for (const std::string& line : split(unified.substr(0, unified.find("\n\n")), "\n")) {
    const std::size_t colon = line.find(':');
    if (colon != std::string::npos && iequals(line.substr(0, colon), field)) {
      values.emplace_back(trim(std::string_view(line).substr(colon + 1)));
    }
  }
  return values;
}

Strings required_projects(std::string_view metadata) {
  Strings names;
  for (const std::string& value : header_values(metadata, "Requires-Dist")) {
    names.push_back(canonical_name(value.substr(0, value.find_first_of(" \t<>=!~;[(@"))));
  }
  return names;
}

std::optional<Version> torch_cuda_version(std::string_view version_py) {
  std::optional<Version> version;
  for (const std::string& line : split(without_bom(version_py), "\r\n")) {
    const std::string_view code = std::string_view(line).substr(0, line.find('#'));
    const std::size_t equals = code.find('=');
    if (equals != std::string_view::npos &&
        trim(code.substr(0, code.find_first_of(":="))) == "cuda") {
      version = Version::find_in(code.substr(equals));
    }
  }
  return version;
}

}  // namespace wheelrepair
