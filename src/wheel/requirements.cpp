#include "wheel/requirements.hpp"
#include <set>

namespace wheelrepair {
Installers::Installers(const Tags& tags, const VersionRange& requires_python) {
  const bool is_pypy = !tags.pythons.empty() && tags.pythons.front().starts_with("pp");
  for (const Version python : tags.python_versions()) {
    for (const std::string& full : {python.text() + ".0", python.text() + ".99"}) {
      if (!requires_python.allows(full)) continue;
      add_once(pythons_, python);
      machines_.push_back({{"os_name", "nt"},
                           {"sys_platform", "win32"},
                           {"platform_system", "Windows"},
                           {"platform_release", "10"},
                           {"platform_machine", tags.arch() == Arch::arm64 ? "ARM64" : "AMD64"},
                           {"platform_python_implementation", is_pypy ? "PyPy" : "CPython"},
                           {"implementation_name", is_pypy ? "pypy" : "cpython"},
                           {"implementation_version", full},
                           {"python_version", python.text()},
                           {"python_full_version", full}});
    }
  }
}

bool Installers::always_need(const Requirement& requirement) const {
  return std::ranges::all_of(
      machines_, [&](const MarkerValues& values) { return requirement.marker.holds(values); });
}

bool Installers::may_need(const Requirement& requirement, const Strings& extras) const {
  for (MarkerValues values : machines_) {
    if (requirement.marker.holds(values)) return true;
    for (const std::string& extra : extras) {
      values["extra"] = extra;
      if (requirement.marker.holds(values)) return true;
    }
  }
  return machines_.empty();
}

std::vector<Requirement> requirements_in(std::string_view metadata) {
  std::vector<Requirement> requirements;
  std::set<std::string> seen;
  for_each_header(metadata, "Requires-Dist", [&](std::string_view value) {
    if (auto requirement = seen.emplace(value).second ? Requirement::parse(value) : std::nullopt)
      requirements.push_back(std::move(*requirement));
  });
  return requirements;
}

std::string required_name(std::string_view requirement) {
  return Requirement::parse(requirement).value_or(Requirement()).name;
}

}  // namespace wheelrepair
