#include "prebuild/torch_cmake.hpp"

namespace wheelrepair::torch_cmake {
namespace {

using Places = std::vector<Found>;

/// The folders that these variables list, each with `below` added.
Places listed_in(const Environment& environment, const Strings& names, const Path& below = {}) {
  Places places;
  for (const std::string& name : names) {
    for (const std::string& item : split_list(variable(environment, name))) {
      const Path folder = clean_path(item);
      if (!folder.empty()) places.push_back({below.empty() ? folder : folder / below, name});
    }
  }
  return places;
}

/// As CMake's find commands do, it tries every suffix in one place before the next place.
std::optional<Found> find_file(const Places& places, Strings suffixes, std::string_view name) {
  suffixes.emplace_back();
  for (const Found& place : places) {
    for (const std::string& suffix : suffixes) {
      const std::vector<Path> files = glob(place.folder, in_folder(suffix, name));
      if (!files.empty()) return Found{absolute_path(files.front().parent_path()), place.through};
    }
  }
  return std::nullopt;
}

std::optional<Found> above(std::optional<Found> bin) {
  if (bin) bin->folder = bin->folder.parent_path();
  return bin;
}

/// The prefixes that come before any hint, each with `kind` below it and then alone.
Places below_prefixes(const Environment& environment, const Path& toolkit, const char* kind) {
  Places prefixes = listed_in(environment, {"CUDNN_ROOT", "CUDNN_ROOT_DIR"});
  prefixes.push_back({toolkit, "the toolkit"});
  append(prefixes, listed_in(environment, {"CMAKE_PREFIX_PATH"}));
  Places places;
  for (const Found& prefix : prefixes)
    append(places, Places{{prefix.folder / kind, prefix.through}, prefix});
  return places;
}

/// `root/kind/rest`, or the nearest folder above it, whichever holds the file.
std::optional<Path> nearest_with(const Path& root, const char* kind, Path rest,
                                 std::string_view name) {
  for (;; rest = rest.parent_path()) {
    if (const auto found = find_file({{root / kind / rest, ""}}, {"x64"}, name))
      return found->folder;
    if (rest.empty()) return std::nullopt;
  }
}

bool leads_to(const std::optional<Found>& found, const std::optional<Path>& folder) {
  return found && folder && is_same_file(found->folder, *folder);
}

}  // namespace

bool has_compiler(const Path& root) {
  return !glob(root, "bin/nvcc.exe").empty();
}

std::optional<Found> find_toolkit(const Environment& environment) {
  Places places = listed_in(environment, {"CUDA_TOOLKIT_ROOT", "CUDA_PATH", "CUDA_BIN_PATH"});
  if (auto bin = find_file(places, {"bin", "bin64"}, "nvcc.exe")) return above(std::move(bin));
  places = listed_in(environment, {"CMAKE_PREFIX_PATH"}, "bin");
  append(places, listed_in(environment, {"PATH"}));
  return above(find_file(places, {}, "nvcc.exe"));
}

std::optional<Found> find_compiler(const Environment& environment) {
  const Places named = listed_in(environment, {"CMAKE_CUDA_COMPILER", "CUDACXX"});
  if (!named.empty() && named.front().folder.has_parent_path()) return above(above(named.front()));
  Places places = listed_in(environment, {"PATH"});
  append(places, listed_in(environment, {"CUDA_PATH"}, "bin"));
  return above(find_file(places, {}, "nvcc.exe"));
}

std::optional<Found> find_cudnn_headers(const Environment& environment, const Path& toolkit) {
  Places places = below_prefixes(environment, toolkit, "include");
  append(places, listed_in(environment, {"CMAKE_INCLUDE_PATH", "CUDNN_INCLUDE_DIR", "INCLUDE"}));
  return find_file(places, {"cuda/include", "cuda", "include"}, "cudnn.h");
}

std::optional<Found> find_cudnn_library(const Environment& environment, const Path& toolkit) {
  Places places = below_prefixes(environment, toolkit, "lib");
  // PyTorch passes CUDNN_LIB_DIR on in place of CUDNN_LIBRARY.
  const bool has_alias = !variable(environment, "CUDNN_LIB_DIR").empty();
  append(places, listed_in(environment, {"CMAKE_LIBRARY_PATH", "LIB",
                                         has_alias ? "CUDNN_LIB_DIR" : "CUDNN_LIBRARY"}));
  return find_file(places, {"lib", "lib64", "cuda/lib", "cuda/lib64", "lib/x64"}, "cudnn.lib");
}

CudnnFolders cudnn_around(const Path& folder) {
  constexpr int kDeepest = 3;
  Path root = folder;
  Path rest;
  for (int depth = 0; depth < kDeepest; ++depth, root = root.parent_path()) {
    if (matches_any({"bin", "include", "lib", "lib64"}, file_name(root))) {
      root = root.parent_path();
      return {root, nearest_with(root, "bin", rest, "cudnn64_*.dll"),
              nearest_with(root, "include", rest, "cudnn.h"),
              nearest_with(root, "lib", rest, "cudnn.lib")};
    }
    rest = rest.empty() ? root.filename() : root.filename() / rest;
  }
  return {folder, nearest_with(folder, ".", {}, "cudnn64_*.dll"),
          nearest_with(folder, ".", {}, "cudnn.h"), nearest_with(folder, ".", {}, "cudnn.lib")};
}

std::vector<Variable> variables_for(Environment environment, const Path& toolkit,
                                    const CudnnFolders* cudnn) {
  std::vector<Variable> variables;
  const auto set = [&](const std::string& name, const std::string& value) {
    std::erase_if(environment, [&](const auto& entry) { return iequals(entry.first, name); });
    std::erase_if(variables, [&](const Variable& earlier) { return earlier.name == name; });
    environment[name] = value;
    variables.push_back({name, value});
  };
  const auto set_if_used = [&](const std::string& name, const Path& value) {
    if (!variable(environment, name).empty()) set(name, to_text(value));
  };
  set("CUDA_PATH", to_text(toolkit));
  if (!leads_to(find_toolkit(environment), toolkit)) set_if_used("CUDA_TOOLKIT_ROOT", toolkit);
  for (const std::string name : {"CMAKE_CUDA_COMPILER", "CUDACXX"}) {
    if (!leads_to(find_compiler(environment), toolkit))
      set_if_used(name, toolkit / "bin" / "nvcc.exe");
  }
  if (!leads_to(find_compiler(environment), toolkit))
    variables.push_back({"PATH", to_text(toolkit / "bin"), true});
  if (cudnn == nullptr || !cudnn->headers || !cudnn->library) return variables;

  const auto is_found = [&] {
    return leads_to(find_cudnn_headers(environment, toolkit), cudnn->headers) &&
           leads_to(find_cudnn_library(environment, toolkit), cudnn->library);
  };
  set("CUDNN_ROOT", to_text(cudnn->root));
  // The build may find them now, but only through variables that another prompt lacks.
  const Environment alone = {{"CUDNN_ROOT", to_text(cudnn->root)}};
  if (leads_to(find_cudnn_headers(alone, toolkit), cudnn->headers) && is_found()) return variables;
  set("CUDNN_INCLUDE_DIR", to_text(*cudnn->headers));
  set("CUDNN_LIBRARY", to_text(*cudnn->library));
  set_if_used("CUDNN_LIB_DIR", *cudnn->library);
  // Those lose to a cuDNN in the toolkit. A root does not, and it may be a list.
  if (!is_found()) set("CUDNN_ROOT", to_text(*cudnn->headers) + ';' + to_text(*cudnn->library));
  return variables;
}

}  // namespace wheelrepair::torch_cmake
