#include "site/scan.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "pe/mentions.hpp"
#include "pe/signature.hpp"
#include "site/build_settings.hpp"

namespace wheelrepair {
namespace {

/// Null unless the member is signed, and so large that inflating it again would cost much.
std::unique_ptr<pe::SignedBytes> start_signed_bytes(const Member& member) {
  constexpr std::uint64_t kWorthIt = 1 << 20;
  if (member.size < kWorthIt || !is_binary_name(member.path)) return nullptr;
  try {
    const pe::Image image = pe::read_image(*member.open_content());
    if (image.directory(pe::Directory::certificates).size == 0) return nullptr;
    return std::make_unique<pe::SignedBytes>(image);
  } catch (const Error&) {
    return nullptr;  // The pass itself finds the same defect.
  }
}

/// What is learnt from going once through all of a member's bytes.
class Pass {
 public:
  Pass(const Member& member, const ScanDepth& depth)
      : depth_(depth), signed_bytes_(depth.signatures ? start_signed_bytes(member) : nullptr) {}

  void feed(std::string_view bytes) {
    if (std::exchange(is_start_, false) && depth_.mentions && bytes.starts_with("MZ"))
      scanner_.emplace(depth_.local_folders);
    if (depth_.verify) hasher_.update(bytes);
    if (scanner_) scanner_->feed(bytes);
    if (signed_bytes_) signed_bytes_->feed(bytes);
  }

  void finish(Member& member, BinaryFile* file) {
    if (depth_.verify) member.sha256 = hasher_.finish();
    if (file == nullptr) return;
    if (signed_bytes_) file->signed_sha256 = signed_bytes_->finish();
    if (!scanner_ || !file->binary) return;
    file->mentions = scanner_->finish(*file->binary);
    file->local_paths = scanner_->paths();
  }

 private:
  const ScanDepth& depth_;
  std::unique_ptr<pe::SignedBytes> signed_bytes_;
  Hasher hasher_;
  std::optional<pe::MentionScanner> scanner_;
  bool is_start_ = true;
};

/// A BinaryFile, if the member's name or its content says that it is one.
MemberPtr scan_member(const Member& listed, const Project& project, const ScanDepth& depth,
                      Progress& progress) {
  const std::string_view path = site_path(listed.path).value_or("");
  const bool is_python = depth.all_python ? iends_with(path, ".py")
                                          : iequals(path.substr(path.find('/') + 1), "__init__.py");
  const bool may_be_binary = !istarts_with(listed.path, project.dist_info + '/');
  const Stored* const stored = listed.as_stored();
  Member member = listed;
  std::optional<BinaryFile> file;
  const auto inspect = [&](Source& source) {
    if (is_python) {
      auto facts = python::inspect_source(read_text(source));
      if (facts != python::SourceFacts())
        member.python = std::make_shared<const python::SourceFacts>(std::move(facts));
    }
    if (may_be_binary && (is_binary_name(member.path) || pe::looks_like_pe(source)))
      file.emplace(BinaryFile::named(member.path)).read(source);
  };
  const bool reads_all = depth.verify || (depth.mentions && is_binary_name(member.path));
  if (!reads_all &&
      ((stored != nullptr && !depth.goes_by_names) || is_python || is_binary_name(member.path)))
    inspect(*member.open_content());
  if (stored != nullptr && (reads_all || (file && depth.mentions))) {
    Pass pass(member, depth);
    stored->container->read_through(stored->index, inspect, [&](std::string_view bytes) {
      pass.feed(bytes);
      progress.advance(bytes.size());
    });
    pass.finish(member, file ? &*file : nullptr);
  } else {
    progress.advance(member.size);
  }
  if (!file) return std::make_shared<const Member>(std::move(member));
  static_cast<Member&>(*file) = std::move(member);
  return std::make_shared<const BinaryFile>(std::move(*file));
}

void scan_members(Project& project, const ScanDepth& depth, const Workers& workers) {
  std::vector<MemberPtr*> slots = project.members.slots();
  std::vector<std::uint64_t> sizes;
  // Neighbours in the archive are read one after the other.
  std::ranges::stable_sort(slots, {}, [](const MemberPtr* slot) { return (*slot)->entry; });
  sizes.reserve(slots.size());
  for (const MemberPtr* slot : slots) sizes.push_back((*slot)->size);
  Progress progress(workers, depth.verify ? "Verifying" : "Reading",
                    std::reduce(sizes.begin(), sizes.end()));
  for_each_largest_first(sizes, workers.jobs, [&](std::size_t i) {
    const Member& listed = **slots[i];
    *slots[i] = about(listed.path, [&] { return scan_member(listed, project, depth, progress); });
  });
  for (const auto& [key, member] : project.members) {
    if (const BinaryFile* const file = member->as_binary()) project.binaries.push_back(file);
  }
  std::ranges::stable_sort(project.binaries, {},
                           [](const BinaryFile* file) { return lower(file->name); });
}

/// Where no tag says so, the architecture and the interpreter are those of the binaries.
void infer_platform(Project& project) {
  std::optional<Arch> arch = project.tags.arch();
  for (const auto kind : {BinaryFile::Kind::module, BinaryFile::Kind::library}) {
    for (const BinaryFile* file : project.binaries) {
      const auto& binary = file->binary;
      if (!binary || file->kind != kind || binary->is_any_cpu) continue;
      if (!arch) arch = binary->arch;
      for (const pe::Link& link : binary->links) {
        if (!project.tags.pythons.empty() || !matches("python3?*.dll", link.dll) ||
            !is_digit(link.dll[7]))
          continue;
        const std::string abi = "cp" + replace_all(lower(stem_of(link.dll)).substr(6), "_", "");
        project.tags.add(fmt::format("{}-{}-any", trim(abi, "td"), abi));
        project.tags.is_inferred = true;
      }
    }
  }
  project.arch = arch.value_or(Arch::x64);
}

}  // namespace

Project scan(Project project, const Catalog& catalog, const ScanDepth& depth,
             const Workers& workers) {
  const CodeExtent extent = depth.code.value_or(usual_extent(project));
  ScanDepth own = depth;
  own.all_python |= !depth.code && extent != CodeExtent::top_packages;
  scan_members(project, own, workers);
  infer_platform(project);
  if (depth.verify) project.record = audit_record(project);
  read_manifest(project);
  project.compiled_with = read_build_settings(catalog, project);
  if (!project.binaries.empty() || project.has_python_for_dlls())
    project.code = read_own_code(project, extent);
  return project;
}

}  // namespace wheelrepair
