#include "gpu/support.hpp"

#include <fmt/format.h>
#include "base/paths.hpp"

namespace wheelrepair {
namespace {

GpuSupport target_support(const Catalog& catalog, const pe::GpuTarget& target, Version card,
                          const Releases& built_with) {
  if (!fits(target, card)) return GpuSupport::none;
  if (target.kind == pe::GpuTarget::Kind::cubin) return GpuSupport::cubin;
  if (target.kind == pe::GpuTarget::Kind::lto) return GpuSupport::unknown;
  const auto toolkit = release_in(built_with, catalog.fatbin_toolkit);
  const LastDriver* const driver = last_driver(catalog, card);
  if (driver == nullptr) return GpuSupport::ptx;
  if (target.ptx_version > driver->ptx ||
      (toolkit && Version{toolkit->major, toolkit->minor.value_or(0)} > driver->toolkit)) {
    return GpuSupport::none;
  }
  const bool age_is_known = target.ptx_version.major != 0 || (toolkit && toolkit->minor);
  return age_is_known ? GpuSupport::ptx : GpuSupport::unknown;
}

/// How many containers give one card each level of support.
class Tally {
 public:
  Tally(const Catalog& catalog, const pe::GpuContainers& containers, Version card,
        const Releases& built_with) {
    for (const auto& [targets, count] : containers) {
      GpuSupport best = GpuSupport::none;
      for (const pe::GpuTarget& target : targets)
        best = std::max(best, target_support(catalog, target, card, built_with));
      for (std::size_t level = 0; level <= static_cast<std::size_t>(best); ++level)
        at_least_.at(level) += count;
    }
  }

  [[nodiscard]] std::size_t all() const { return at_least(GpuSupport::none); }
  [[nodiscard]] std::size_t serving() const { return at_least(GpuSupport::ptx); }

  /// The best support that more than `count` containers give.
  [[nodiscard]] GpuSupport of_more_than(std::size_t count) const {
    for (const GpuSupport level : {GpuSupport::cubin, GpuSupport::ptx, GpuSupport::unknown}) {
      if (at_least(level) > count) return level;
    }
    return GpuSupport::none;
  }

 private:
  [[nodiscard]] std::size_t at_least(GpuSupport level) const {
    return at_least_.at(static_cast<std::size_t>(level));
  }

  std::array<std::size_t, 4> at_least_{};
};

/// Code for one capability, beside much other data, may be no more than the stub that the compiler
/// leaves in a library that keeps its kernels in a form of its own.
bool may_be_a_stub(const pe::GpuCode& code) {
  std::set<Version> capabilities;
  for (const pe::GpuTarget& target : code.targets()) capabilities.insert(target.capability);
  return capabilities.size() == 1 && code.has_room_for_kernels();
}

std::string_view release_suffix(std::string_view dll) {
  const std::size_t underscore = dll.rfind('_');
  return underscore == std::string_view::npos ? dll : dll.substr(underscore);
}

}  // namespace

const LastDriver* last_driver(const Catalog& catalog, Version capability) {
  for (const LastDriver& driver : catalog.gpus.last_drivers) {
    if (capability <= driver.up_to) return &driver;
  }
  return nullptr;
}

bool fits(const pe::GpuTarget& target, Version card) {
  if (target.suffix == 'a') return card == target.capability;
  // A cubin serves its own major version; plain PTX can be compiled for any later card.
  const bool tied_to_major = target.kind == pe::GpuTarget::Kind::cubin || target.suffix == 'f';
  return card >= target.capability && (!tied_to_major || card.major == target.capability.major);
}

std::string_view to_string(GpuSupport support) {
  constexpr std::array<std::string_view, 4> kNames = {"none", "unknown", "ptx", "cubin"};
  return kNames.at(static_cast<std::size_t>(support));
}

bool needs_a_served_card(const Catalog& catalog, const BinaryFile& file) {
  return file.binary && file.binary->gpu.present() && !matches_any(catalog.gpus.tools, file.name);
}

GpuRule gpu_rule(const Catalog& catalog, const BinaryFile& file) {
  const Family* const family = catalog.family_of(file.name);
  const bool is_listed =
      family != nullptr && family->toolkit != nullptr && family->toolkit == catalog.fatbin_toolkit;
  return is_listed || file.binary->is_by_nvidia() ? GpuRule::any_container
                                                  : GpuRule::most_containers;
}

GpuVerdict judge_gpu_code(const Catalog& catalog, const pe::GpuCode& code, GpuRule rule,
                          Version card, const Releases& built_with) {
  const Tally registered(catalog, code.registered, card, built_with);
  const Tally loose(catalog, code.loose, card, built_with);
  GpuVerdict verdict;
  // What is not registered may be needed for no more than one feature.
  bool is_in_doubt = code.incomplete || registered.all() == 0;
  if (rule == GpuRule::any_container || registered.all() == 0) {
    verdict = {std::max(registered.of_more_than(0), loose.of_more_than(0)),
               registered.serving() + loose.serving(), registered.all() + loose.all()};
    is_in_doubt |= may_be_a_stub(code);
  } else {
    verdict = {registered.of_more_than(registered.all() / 2), registered.serving(),
               registered.all()};
    is_in_doubt |= 2 * registered.serving() == registered.all() ||
                   (loose.all() > registered.all() && loose.serving() > 0);
  }
  if (is_in_doubt) verdict.support = std::max(verdict.support, GpuSupport::unknown);
  return verdict;
}

bool fails_card(const Catalog& catalog, const BinaryFile& file, Version card,
                const Releases& built_with) {
  // Where the toolkit itself fails the card, no other copy helps.
  return needs_a_served_card(catalog, file) && !last_toolkit_if_passed(catalog, card, built_with) &&
         judge_gpu_code(catalog, file.binary->gpu, gpu_rule(catalog, file), card, built_with)
                 .support == GpuSupport::none;
}

std::vector<Path> parts_beside(const Family& family, const BinaryFile& file) {
  std::vector<Path> parts = glob(file.on_disk()->path.parent_path(), family.dlls);
  std::erase_if(parts, [&](const Path& part) {
    return !iequals(release_suffix(file_name(part)), release_suffix(file.name));
  });
  return parts;
}

bool serves(const Catalog& catalog, const KnownRelease& release, Version card,
            const Releases& built_with) {
  return !release.gpu_code.present() ||
         judge_gpu_code(catalog, release.gpu_code, GpuRule::any_container, card, built_with)
                 .support >= GpuSupport::ptx;
}

const LastRelease* last_release(const Catalog& catalog, const Family* family, Version card) {
  for (const LastRelease& last : catalog.gpus.last_releases) {
    if (family != nullptr && last.family == family->name && card <= last.up_to) return &last;
  }
  return nullptr;
}

std::string release_to_use(const Catalog& catalog, const BinaryFile& file, Version card) {
  if (std::ranges::all_of(file.binary->gpu.targets(),
                          [&](const pe::GpuTarget& target) { return target.capability < card; })) {
    return "a newer release of that library, one that supports this card";
  }
  const LastRelease* const last = last_release(catalog, catalog.family_of(file.name), card);
  if (last == nullptr) return "an older release of that library, one that still supports this card";
  return fmt::format("{} {}, the last release known to support this card", last->family,
                     last->release);
}

Strings target_names(const pe::GpuCode& code) {
  Strings names;
  for (const pe::GpuTarget& target : code.targets()) add_once(names, target.text());
  return names;
}

}  // namespace wheelrepair
