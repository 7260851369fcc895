#include "graph/alternatives.hpp"

namespace wheelrepair {
namespace {

bool are_for_different_machines(const Graph& graph, const BinaryFiles& files) {
  std::map<std::string, std::pair<std::string, const BinaryFile*>> releases;
  for (const BinaryFile* file : files) {
    const pe::GpuCode& first = files.front()->binary->gpu;
    if (first.present() && file->binary->gpu.present() &&
        file->binary->gpu.targets() != first.targets())
      return true;
    for (const pe::Link& link : file->binary->links) {
      const Family* const family = graph.family_of(link.dll);
      if (family != nullptr && (family->role != Role::library || family->follows_linker)) continue;
      const auto& [name, importer] =
          releases.try_emplace(without_version(link.dll), lower(link.dll), file).first->second;
      if (importer != file && name != lower(link.dll)) return true;
    }
  }
  return false;
}

/// "lib/x_" for lib/x_cuda12.dll. Empty if the name is one word.
std::string common_start(const BinaryFile& file) {
  const std::size_t end = file.name.find_last_of("_-");
  return end == std::string::npos || end == 0
             ? ""
             : lower(in_folder(folder_of(file.path), file.name.substr(0, end + 1)));
}

std::set<MemberPath> surely_loaded(const python::OwnCode& code) {
  std::set<MemberPath> paths;
  for (const python::Action& action : code.actions) {
    if (action.must_succeed() && action.kind != python::Action::Kind::names &&
        action.kind != python::Action::Kind::imports_project)
      paths.insert(action.path);
  }
  return paths;
}

}  // namespace

std::string without_version(std::string_view dll) {
  std::string name = lower(unmangled(dll));
  std::erase_if(name, [](char c) { return is_digit(c) || c == '.' || c == '_'; });
  return name;
}

std::vector<BinaryFiles> find_alternatives(const Graph& graph) {
  const Project& project = *graph.project;
  if (project.layout.own_folder) return {};
  const std::set<MemberPath> sure = surely_loaded(project.code);
  std::set<DllName> linked;
  std::map<std::string, BinaryFiles> namesakes;
  const auto key = [](const BinaryFile& file) {
    return in_folder(folder_of(file.path), without_version(file.name));
  };
  for (const BinaryFile* file : project.binaries) {
    if (file->kind != BinaryFile::Kind::program && file->runs_on(project.arch) &&
        graph.family_of(file->name) == nullptr && !file->origin)
      namesakes[key(*file)].push_back(file);
  }
  // _torio_ffmpeg4.pyd links libtorio_ffmpeg4.pyd, and both are alternatives.
  std::erase_if(namesakes, [&](const auto& entry) {
    return entry.second.size() < 2 || !are_for_different_machines(graph, entry.second);
  });
  for (const BinaryFile* file : project.binaries) {
    if (!file->binary || (namesakes.contains(key(*file)) && file->kind == BinaryFile::Kind::module))
      continue;
    for (const pe::Link& link : file->binary->links) linked.insert(link.dll);
  }
  const auto is_needed = [&](const BinaryFile* file) {
    return linked.contains(file->name) || sure.contains(installed_path(file->path));
  };
  std::map<std::string, BinaryFiles> lists;
  for (const auto& [name, files] : namesakes) {
    if (std::ranges::any_of(files, is_needed)) continue;
    const bool is_joined =
        files[0]->kind == BinaryFile::Kind::library && !common_start(*files[0]).empty();
    lists[is_joined ? common_start(*files[0]) : name] = is_joined ? BinaryFiles() : files;
  }
  for (const BinaryFile* file : project.binaries) {
    if (file->kind == BinaryFile::Kind::library && file->runs_on(project.arch) && !file->origin &&
        !is_needed(file) && lists.contains(common_start(*file)))
      lists.at(common_start(*file)).push_back(file);
  }
  std::vector<BinaryFiles> result;
  result.reserve(lists.size());
  for (auto& [name, files] : lists) result.push_back(std::move(files));
  return result;
}

}  // namespace wheelrepair
