// Projects and a build machine from a few lines of text, with no file behind them.
#pragma once

#include "built_in.hpp"
#include "check/judge.hpp"
#include "graph/walk.hpp"
#include "plan/plan.hpp"
#include "site/layout.hpp"
#include "site/scan.hpp"

namespace wheelrepair {

/// Each line is a binary and what it links, as in "pkg/m.pyd a.dll ~b.dll ?c.dll", where "~" marks
/// a delay import and "?" a mention. The top folder is its project, and "libs" is this machine. A
/// line such as "ext requires pkg" adds a requirement.
class Sketch {
 public:
  explicit Sketch(const Strings& lines, const Manifest& premises = {}) {
    std::map<std::string, Project> projects;
    for (const std::string& line : lines) {
      const Strings words = split(line, " ");
      const std::string top = words[0].substr(0, words[0].find('/'));
      if (top == "libs") {
        add_to_machine(binary_of(words));
        continue;
      }
      Project& project = projects.try_emplace(top, project_named(top)).first->second;
      if (words[0] == top) {
        project.put_text(top + "-1.0.dist-info/METADATA", project.read_in_dist_info("METADATA") +
                                                              "Requires-Dist: " + words[2] + '\n');
      } else {
        project.put(std::make_shared<BinaryFile>(binary_of(words)));
      }
    }
    for (auto& [name, project] : projects) {
      read_dist_info(project);
      project.manifest = premises;
      project.layout = choose_layout(catalog(), project, "", ".libs");
      site.add(share(std::move(project)));
    }
  }

  [[nodiscard]] ProjectPtr project(const std::string& name = "pkg") const {
    return site.named(name).at(0);
  }
  [[nodiscard]] Graph graph(const std::string& name = "pkg") const {
    return link(site, project(name));
  }
  Search search(const std::string& name = "pkg") { return planner.search(project(name)); }

  /// Gives the Site the step's result.
  template <typename Step>
  void apply(const Step& step, const std::string& name = "pkg") {
    site.replace(project(name), step(planner, project(name)));
  }

  /// The steps that place and name the DLLs.
  void repair(const std::string& name = "pkg") {
    site.replace(project(name), bundle(planner, search(name)));
    for (const auto step : {mangle, copy_home, add_loaders, serve_programs}) apply(step, name);
  }

  /// The binaries' paths, with "#" for a hash.
  [[nodiscard]] static Strings binaries_of(const Project& project) {
    Strings paths;
    for (const BinaryFile* file : project.binaries) {
      const std::string plain = unmangled(file->name);
      paths.push_back(in_folder(folder_of(file->path), plain == file->name
                                                           ? plain
                                                           : replace_all(plain, ".dll", "-#.dll")));
    }
    std::ranges::sort(paths);
    return paths;
  }
  [[nodiscard]] Strings binaries(const std::string& name = "pkg") const {
    return binaries_of(*project(name));
  }

  /// The errors and warnings, as "code subject".
  [[nodiscard]] Strings problems(const std::string& name = "pkg") const {
    Strings lines;
    for (const Diagnostic& finding : judge(site, project(name), {}).findings) {
      if (finding.severity() != Severity::note)
        lines.push_back(std::string(finding.code.name) + ' ' + finding.subject);
    }
    return lines;
  }

  Site site{{std::shared_ptr<void>(), &catalog()}};
  PlanSettings settings;
  BuildMachine machine{[this](Arch, const Releases&) { return Locations{{libs_}}; }};
  Planner planner{site, settings, machine, 1, [](const BinaryFile& file, const pe::Edits&) {
                    return pe::Patch{.size = file.size};
                  }};

 private:
  static Project project_named(const std::string& name) {
    Project project{.wheel_name = name + "-1.0-cp311-cp311-win_amd64.whl",
                    .dist_info = name + "-1.0.dist-info"};
    project.path = project.wheel_name;
    project.put_text(name + "/__init__.py", "");
    project.put_text(project.dist_info + "/METADATA",
                     "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n");
    return project;
  }

  static BinaryFile binary_of(const Strings& words) {
    BinaryFile file = BinaryFile::named(words[0]);
    pe::Binary binary;
    binary.arch = Arch::x64;
    binary.image.Characteristics = 0x2000;
    if (file.kind == BinaryFile::Kind::module) binary.exports.modules = {split(file.name, ".")[0]};
    for (const std::string& word : std::span(words).subspan(1)) {
      const std::string dll(trim(word, "~?"));
      if (word[0] == '?') {
        file.mentions.push_back(dll);
      } else {
        binary.links.push_back({word[0] == '~' ? EdgeKind::delay : EdgeKind::import, dll, dll});
      }
    }
    file.binary = std::make_shared<const pe::Binary>(std::move(binary));
    const std::string bytes = file.name + join({words.begin() + 1, words.end()}, " ");
    file.content = std::make_shared<const std::string>(bytes);
    file.size = bytes.size();
    return file;
  }

  void add_to_machine(BinaryFile file) {
    file.path = file.label = file.name;
    libs_.files[lower(file.name)] = file.name;
    const Path path = Path("libs") / file.name;
    machine.disk.put(path, std::move(file));
  }

  SearchFolder libs_{"libs", "libs", "libs", SearchFolder::Kind::add_path};
};

inline const Node& node_named(const Graph& graph, std::string_view name) {
  return graph.nodes.at(
      static_cast<NodeId>(std::ranges::find(graph.nodes, name, &Node::name) - graph.nodes.begin()));
}

}  // namespace wheelrepair
