#include "locate/cuda_version.hpp"

#include "base/error.hpp"
#include "base/file_source.hpp"
#include "base/paths.hpp"

namespace wheelrepair {
namespace {

std::optional<Toolkit> stated_in_file(const Path& root) {
  for (const std::string& pattern : catalog().cuda_version_files) {
    for (const Path& file : glob(root, pattern)) {
      try {
        if (const auto toolkit = Toolkit::find_in(read_text_file(file))) return toolkit;
      } catch (const Error&) {
        continue;  // There is other evidence.
      }
    }
  }
  return std::nullopt;
}

/// Only the major version, or nothing, if the folders hold several toolkits' DLLs.
std::optional<Toolkit> shown_by_dlls(const std::vector<Path>& folders) {
  std::optional<Toolkit> result;
  bool minors_differ = false;
  for (const Path& folder : folders) {
    for (const FolderEntry& entry : list_folder(folder)) {
      const auto toolkit =
          iends_with(entry.name, ".dll") ? catalog().toolkit_of(entry.name) : std::nullopt;
      if (!toolkit) continue;
      if (result && result->major != toolkit->major) return std::nullopt;
      minors_differ |= result && !result->agrees_with(*toolkit);
      if (!result || toolkit->minor) result = toolkit;
    }
  }
  if (result && minors_differ) result->minor.reset();
  return result;
}

}  // namespace

std::optional<Toolkit> installed_cuda(const Path& root, const std::vector<Path>& folders,
                                      bool is_toolkit) {
  if (const auto stated = is_toolkit ? stated_in_file(root) : std::nullopt) return stated;
  for (const std::string& pattern : catalog().cuda_version_names) {
    for (const Path& file : glob(root, pattern)) {
      if (const auto toolkit = Toolkit::find_in(file_name(file))) return toolkit;
    }
  }
  const std::string name = file_name(root);
  if (is_toolkit && matches_any({"v?.?", "v??.?", "v??.??", "cuda-*.*"}, name)) {
    if (const auto named = Toolkit::find_in(name)) return named;
  }
  return shown_by_dlls(folders);
}

std::optional<Toolkit> cuda_in_path(const Path& folder) {
  const Strings parts = split(lower(to_text(absolute_path(folder))), "/\\");
  constexpr std::size_t kDepth = 3;
  for (std::size_t i = parts.size(); i > 1 && parts.size() - i < kDepth; --i) {
    std::string_view digits = parts[i - 1];
    if (matches("cudnn*_cuda*", digits)) {
      digits.remove_prefix(digits.rfind("_cuda") + 5);
    } else if (parts[i - 2] != "bin") {
      continue;
    }
    if (const auto major = parse_number(digits.substr(0, digits.find_first_of(".-")))) {
      return Toolkit{static_cast<unsigned>(*major), std::nullopt};
    }
  }
  return std::nullopt;
}

std::optional<Toolkit> version_in_variable(std::string_view name) {
  constexpr std::string_view kPrefix = "CUDA_PATH_V";
  if (!istarts_with(name, kPrefix) || name.size() < kPrefix.size() + 2) return std::nullopt;
  std::string digits = replace_all(name.substr(kPrefix.size()), "_", ".");
  if (!contains(digits, ".")) digits.insert(digits.size() - 1, ".");
  return Toolkit::find_in(digits);
}

}  // namespace wheelrepair
