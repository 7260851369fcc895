#include "check/needs.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "check/findings.hpp"

namespace wheelrepair {
namespace {

class NeedFinder {
 public:
  explicit NeedFinder(const Graph& graph) : graph_(graph) {
    const auto is_certain = [](const Node& n) { return n.file() != nullptr && !n.is_presumed; };
    has_certain_ = std::ranges::any_of(graph_.reached(), is_certain);
    for (const NodeIds& list : graph_.alternatives) alternatives_.insert(list.begin(), list.end());
  }

  Needs run(const MachineSettings& machine) {
    for (const NodeId id : graph_.select([](const Node& n) { return n.binary() != nullptr; }))
      add_windows(id);
    std::ranges::stable_sort(needs_.windows_imports, [](const auto& a, const auto& b) {
      return a.cause.is_presumed != b.cause.is_presumed ? b.cause.is_presumed
                                                        : b.since.is_older_than(a.since);
    });
    needs_.gpus = summarise_gpus(graph_, machine.gpus);
    if (machine.cpu) add_instructions(machine.jobs);
    add_absent_dlls();
    add_paths();
    add_commits();
    add_signatures();
    return std::move(needs_);
  }

 private:
  /// A package with no module must open some of its DLLs.
  [[nodiscard]] Cause cause(NodeId id) const {
    const Node& node = graph_.nodes[id];
    return {node.label(), graph_.chain(id),
            node.is_presumed && (has_certain_ || alternatives_.contains(node.top))};
  }

  void add_windows(NodeId id) {
    const WindowsFacts& facts = graph_.catalog->windows;
    const Node& node = graph_.nodes[id];
    needs_.subsystems.push_back({node.binary()->image.subsystem, cause(id)});
    for (const Edge& edge : node.needs) {
      // A delay import is how programs use a newer function only where it exists.
      if (edge.kind != EdgeKind::import || !graph_.nodes[edge.to].is(Supplier::system)) continue;
      const std::string& dll = edge.link->dll;
      if (const WindowsRelease* const since = facts.first_with(dll))
        needs_.windows_imports.push_back({*since, dll, cause(id)});
      for (const std::string& symbol : edge.link->symbols) {
        if (const WindowsRelease* const since = facts.first_with(dll, symbol))
          needs_.windows_imports.push_back(
              {*since, fmt::format("{} from {}", symbol, dll), cause(id)});
      }
      const WindowsComponent* const part = facts.component_of(dll);
      const auto is_it = [&](const auto& need) { return need.component.name == part->name; };
      if (part != nullptr && std::ranges::none_of(needs_.components, is_it))
        needs_.components.push_back({*part, dll, cause(id)});
    }
  }

  /// A vendor's library that opens its parts chooses among them, and so does a package among builds
  /// that are named for processors.
  [[nodiscard]] bool is_chosen_at_run_time(const Node& node) const {
    return (node.family != nullptr &&
            (node.family->never_edit || !node.family->part_rules.empty())) ||
           matches_any(graph_.catalog->processor_variants, graph_.nodes[node.top].label());
  }

  void add_instructions(unsigned jobs) {
    const NodeIds ids = graph_.select([&](const Node& node) {
      return node.file() != nullptr && node.in_python && node.binary() != nullptr &&
             !node.binary()->is_any_cpu && !is_chosen_at_run_time(node);
    });
    std::vector<pe::CpuRange> ranges(ids.size());
    for_each_largest_first(graph_.sizes_of(ids), jobs, [&](std::size_t i) {
      const BinaryFile& file = *graph_.nodes[ids[i]].file();
      ranges[i] = about(file.label, [&] {
        return pe::judge_instructions(*file.open_content(), file.unedited());
      });
    });
    std::vector<Needs::Instructions>& all = needs_.instructions.emplace();
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Cause why = cause(ids[i]);
      // What the package may never load, it may load only where it can.
      if (why.is_presumed) ranges[i].needed = pe::CpuLevel::baseline;
      if (ranges[i].enough > pe::CpuLevel::baseline) all.push_back({ranges[i], why});
    }
    std::ranges::stable_sort(all, std::greater(), [](const Needs::Instructions& one) {
      return std::pair(one.range.needed, one.range.enough);
    });
  }

  void add_absent_dlls() {
    for (const Node& node : graph_.reached()) {
      const bool is_runtime = node.family != nullptr && node.family->follows_linker;
      if (!node.is(Supplier::user) && !(is_runtime && node.is(NotFound::required))) continue;
      (node.is(Supplier::user) ? needs_.excluded : needs_.runtime)
          .push_back({node.name, cause(node.parent.value_or(node.top))});
    }
    for (const auto& [name, dll] : graph_.loader.borrowed()) {
      const Dependency* const other = graph_.dependencies.find(dll.project);
      if (other == nullptr || other->is_companion || other->is_extended ||
          (other->project && other->project->wheel))
        continue;
      add_once(needs_.required, dll.project + other->versions.text());
    }
  }

  /// Windows counts UTF-16 units, and a final NUL. A folder must leave room for a name of 8.3.
  static Needs::InstalledPath measure(const std::string& member) {
    constexpr std::size_t kLongestFile = 259;
    constexpr std::size_t kLongestFolder = 247;
    const auto length = [](std::string_view text) {
      std::size_t units = 0;
      while (!text.empty()) units += take_code_point(text).value_or(0) > 0xffff ? 2U : 1U;
      return units;
    };
    const auto room = [&](std::size_t limit, std::string_view path) {
      return limit - std::min(limit, length(path) + 1);
    };
    const std::string_view path = installed_path(member);
    return {member, length(path),
            std::min(room(kLongestFile, path), room(kLongestFolder, folder_of(path)))};
  }

  void add_paths() {
    std::optional<Needs::InstalledPath> longest;
    const auto add = [&](const std::string& member) {
      Needs::InstalledPath path = measure(member);
      if (path.longest_site < kOrdinarySiteLength) needs_.paths.push_back(path);
      if (!longest || path.longest_site < longest->longest_site) longest = std::move(path);
    };
    for (const Member* member : graph_.project->members_in_order()) {
      if (!contains(member->path, "__pycache__")) add(member->path);
    }
    if (needs_.paths.empty() && longest) needs_.paths.push_back(*longest);
    std::ranges::stable_sort(needs_.paths, {}, &Needs::InstalledPath::longest_site);
  }

  /// Windows sets aside memory for every page that the process may write, whether it does or not.
  void add_commits() {
    const auto is_loaded = [](const Node& n) { return n.in_python && n.binary() != nullptr; };
    for (const NodeId id : graph_.select(is_loaded)) {
      std::uint64_t bytes = 0;
      for (const pe::Section& section : graph_.nodes[id].binary()->image.sections) {
        constexpr std::uint32_t kKind = pe::Section::kWritable | pe::Section::kShared;
        if ((section.Characteristics & kKind) == pe::Section::kWritable)
          bytes += section.VirtualSize;
      }
      if (bytes > 0 && !alternatives_.contains(graph_.nodes[id].top))
        needs_.commits.push_back({bytes, cause(id)});
    }
    std::ranges::stable_sort(needs_.commits, std::greater(), &Needs::Commit::bytes);
  }

  void add_signatures() {
    for (const BinaryFile* file : list_bundled(graph_)) {
      ++needs_.binaries;
      if (!file->binary->is_signed()) needs_.unsigned_binaries.push_back(file->path);
    }
    std::ranges::sort(needs_.unsigned_binaries);
  }

  const Graph& graph_;
  bool has_certain_ = false;
  std::set<NodeId> alternatives_;
  Needs needs_;
};

}  // namespace

const Needs::WindowsImport* Needs::oldest_windows() const {
  const bool has_one = !windows_imports.empty() && !windows_imports.front().cause.is_presumed;
  return has_one ? &windows_imports.front() : nullptr;
}

std::uint64_t Needs::committed_bytes() const {
  std::uint64_t bytes = 0;
  for (const Commit& commit : commits) bytes += commit.bytes;
  return bytes;
}

Needs find_needs(const Graph& graph, const MachineSettings& machine) {
  return NeedFinder(graph).run(machine);
}

}  // namespace wheelrepair
