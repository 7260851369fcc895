// A wheel and a build machine from a few lines of text, with no file behind them.
#pragma once

#include "built_in.hpp"
#include "plan/plan.hpp"

namespace wheelrepair {

/// Each line is a binary and what it links, as in "pkg/m.pyd a.dll ~b.dll", where "~" marks a delay
/// import. One in the folder "libs" is on this machine, and any other in the wheel.
class Sketch {
 public:
  explicit Sketch(const Strings& lines, ClosureSettings closure = {}) {
    Inventory& inventory = analysis.inventory;
    inventory.distribution = "pkg";
    inventory.tags.add("cp311-cp311-win_amd64");
    inventory.container = std::make_shared<EmptyFiles>();
    add_member("pkg/__init__.py");
    analysis.locations.folders.push_back({"libs", "libs", "libs", SearchFolder::Kind::add_path});
    for (const std::string& line : lines) add_binary(split(line, " "));
    std::ranges::sort(inventory.by_name);

    analysis.catalog = {std::shared_ptr<void>(), &catalog()};
    analysis.closure = std::move(closure);
    analysis.searched = true;
    analysis.layout = choose_layout(catalog(), inventory, "", ".libs");
    analysis.model_loader();
    analysis.graph = resolve(analysis, analysis.disk, 1);
    analysis.plan = leave_as_is(analysis);
  }

  [[nodiscard]] NodeId id(std::string_view name) const {
    const auto& nodes = analysis.graph.nodes;
    return static_cast<NodeId>(std::ranges::find(nodes, name, &Node::name) - nodes.begin());
  }
  [[nodiscard]] const Node& node(std::string_view name) const {
    return analysis.graph.nodes.at(id(name));
  }

  /// Nothing is renamed, since that takes a file's bytes.
  const Plan& repair() { return analysis.plan = decide(analysis, {.mangle = false}, {}); }

  Analysis analysis;

 private:
  struct EmptyFiles final : Container {
    [[nodiscard]] std::vector<Entry> list() const override { return {}; }
    [[nodiscard]] std::unique_ptr<Source> open(std::size_t /*index*/) const override {
      return std::make_unique<MemorySource>("");
    }
  };

  std::size_t add_member(const std::string& name) {
    Inventory& inventory = analysis.inventory;
    inventory.members.push_back({name});
    return inventory.by_name.emplace_back(lower(name), inventory.by_name.size()).second;
  }

  void add_binary(const Strings& words) {
    BinaryFile file = BinaryFile::named(words[0]);
    pe::Binary binary;
    binary.arch = Arch::x64;
    binary.image.Characteristics = 0x2000;
    if (file.kind == BinaryFile::Kind::module) binary.exports.modules = {split(file.name, ".")[0]};
    for (const std::string& word : std::span(words).subspan(1)) {
      const std::string dll(trim(word, "~"));
      binary.links.push_back({word[0] == '~' ? EdgeKind::delay : EdgeKind::import, dll, dll});
    }
    file.binary = std::make_shared<const pe::Binary>(std::move(binary));
    if (words[0].starts_with("libs/")) {
      file.label = file.name;
      file.source = FileSnapshot{words[0]};
      analysis.locations.folders[0].files[lower(file.name)] = file.name;
      analysis.disk.put(Path("libs") / file.name, file);
      return;
    }
    const std::size_t member = add_member(words[0]);
    file.source = member;
    analysis.inventory.site_binaries.push_back(&(analysis.inventory.binaries[member] = file));
    std::ranges::stable_sort(analysis.inventory.site_binaries, {}, &BinaryFile::name);
  }
};

}  // namespace wheelrepair
