#include "apply/stage.hpp"

#include <mutex>

#include "apply/sbom.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/pending_file.hpp"
#include "pe/audit.hpp"

namespace wheelrepair {
namespace {

using Opener = std::function<std::unique_ptr<Source>()>;

/// One file holds them all, however many there are, so no handles run out.
class Scratch {
 public:
  explicit Scratch(Path folder) : folder_(std::move(folder)) {}

  Opener store(Source& source, const pe::Patch& patch) {
    std::unique_lock lock(mutex_);
    if (!file_) file_ = std::make_shared<File>(temporary_name(folder_), File::Mode::scratch);
    const std::shared_ptr<const File> file = file_;
    const std::uint64_t start = std::exchange(size_, size_ + patch.size);
    lock.unlock();
    pe::write_patched(source, patch, [&](std::uint64_t offset, std::string_view bytes) {
      file->write_at(start + offset, bytes);
    });
    return [file, start, size = patch.size] {
      return std::make_unique<FileSource>(file, start, size);
    };
  }

 private:
  Path folder_;
  std::mutex mutex_;
  std::shared_ptr<const File> file_;
  std::uint64_t size_ = 0;
};

Opener open_original(const Inventory& inventory, const Write& write) {
  if (const auto* file = std::get_if<FileSnapshot>(&write.from))
    return [file] { return file->open(); };
  if (const auto* text = std::get_if<std::string>(&write.from)) {
    return [text] { return std::make_unique<MemorySource>(*text); };
  }
  return [&inventory, member = std::get<std::size_t>(write.from)] {
    return inventory.container->open(member);
  };
}

std::uint64_t size_of(const Inventory& inventory, const Write& write) {
  if (const auto* file = std::get_if<FileSnapshot>(&write.from)) return file->info.size;
  const auto* member = std::get_if<std::size_t>(&write.from);
  return member != nullptr ? inventory.members[*member].size : 0;
}

StagedFile stage_write(const Analysis& analysis, const Options& options, const Write& write,
                       Scratch& scratch) {
  Opener open = open_original(analysis.inventory, write);
  if (!write.snippet.empty()) {
    return stage_text(write.member, python::insert_snippet(read_text(*open()), write.snippet,
                                                           options.custom_patch));
  }
  if (write.node && !analysis.plan.decisions[*write.node].edits.empty()) {
    const pe::Binary& binary = *analysis.graph.nodes[*write.node].binary;
    const pe::Edits& edits = analysis.plan.decisions[*write.node].edits;
    const std::unique_ptr<Source> original = open();
    open = scratch.store(*original, pe::plan_patch(*original, binary, edits));
    pe::reread_patched(*open(), binary, edits);
    pe::audit_patch(*open(), binary, edits);
  } else if (std::holds_alternative<std::size_t>(write.from)) {
    // Chunks are read in parallel, which a deflated member does not allow.
    const std::unique_ptr<Source> original = open();
    open = scratch.store(*original, {.size = original->size()});
  }
  return {write.member, HashedContent::read(write.member, open)};
}

}  // namespace

StagedFile stage_text(const std::string& member, std::string text) {
  const auto bytes = std::make_shared<const std::string>(std::move(text));
  return {member,
          HashedContent::read(member, [bytes] { return std::make_unique<MemorySource>(bytes); })};
}

Staged stage(const Analysis& analysis, const Options& options, const Path& scratch_folder) {
  const std::vector<Write>& writes = analysis.plan.writes;
  std::vector<std::uint64_t> sizes;
  std::uint64_t total = 0;
  for (const Write& write : writes) total += sizes.emplace_back(size_of(analysis.inventory, write));

  Staged staged{.files = std::vector<StagedFile>(writes.size())};
  Scratch scratch(scratch_folder);
  Progress progress(options, "Preparing", total);
  for_each_largest_first(sizes, options.jobs, [&](std::size_t i) {
    staged.files[i] =
        about(writes[i].member, [&] { return stage_write(analysis, options, writes[i], scratch); });
    progress.advance(sizes[i]);
  });

  const auto patched = std::ranges::count_if(analysis.plan.decisions,
                                             [](const Decision& d) { return !d.edits.empty(); });
  if (patched > 0 && !pe::lief_version()) {
    staged.findings.push_back(
        {"not-checked", Severity::note, "",
         fmt::format("this build has no LIEF, so {} not checked by a second reader",
                     count_of(static_cast<std::size_t>(patched), "patched file") +
                         (patched == 1 ? " was" : " were"))});
  }
  stage_provenance(analysis, staged);
  return staged;
}

void require_sources_unchanged(const Analysis& analysis) {
  if (analysis.inventory.wheel != nullptr) analysis.inventory.wheel->file().require_unchanged();
  for (const Write& write : analysis.plan.writes) {
    if (const auto* file = std::get_if<FileSnapshot>(&write.from)) file->require_unchanged();
  }
}

}  // namespace wheelrepair
