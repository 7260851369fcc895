#include "check/gpu.hpp"

#include "base/error.hpp"

namespace wheelrepair {
namespace {

const LastDriver* last_driver(Version capability) {
  for (const LastDriver& driver : catalog().last_drivers) {
    if (capability <= driver.up_to) return &driver;
  }
  return nullptr;
}

bool fits(const pe::GpuTarget& target, Version card) {
  if (target.suffix == 'a') return card == target.capability;
  // A cubin serves its own major version; plain PTX can be compiled for any later card.
  const bool tied_to_major = !target.is_ptx || target.suffix == 'f';
  return card >= target.capability && (!tied_to_major || card.major == target.capability.major);
}

GpuSupport ptx_support(const pe::GpuTarget& ptx, Version card, std::optional<Toolkit> toolkit) {
  const LastDriver* const driver = last_driver(card);
  if (driver == nullptr) return GpuSupport::ptx;
  if (ptx.ptx_version > driver->ptx ||
      (toolkit && Version{toolkit->major, toolkit->minor.value_or(0)} > driver->cuda)) {
    return GpuSupport::none;
  }
  const bool age_is_known = ptx.ptx_version.major != 0 || (toolkit && toolkit->minor);
  return age_is_known ? GpuSupport::ptx : GpuSupport::unknown;
}

std::optional<Version> parse_capability(std::string text) {
  for (const std::string_view prefix : {"sm_", "sm", "compute_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  if (text.ends_with('a') || text.ends_with('f')) text.pop_back();
  if (!contains(text, ".") && text.size() > 1) text.insert(text.size() - 1, ".");
  const auto version = Version::find_in(text);
  return version && version->text() == text && version->major > 0 && version->minor < 10
             ? version
             : std::nullopt;
}

std::string describe_card(Version capability) {
  const std::string cards = cards_of(capability);
  return fmt::format("compute capability {}{}", capability.text(),
                     cards.empty() ? "" : " (" + cards + ")");
}

Finding no_code_for(const Graph& graph, const Bundled& file, Version card, bool certain) {
  const pe::GpuCode& code = file.binary->gpu;
  const bool is_vendors = catalog().family_of(file.name) != nullptr &&
                          catalog().family_of(file.name)->role == Role::library;
  Finding finding = finding_about(
      graph, file, certain ? "gpu-unsupported" : "gpu-unknown",
      certain ? Severity::error : Severity::warning,
      certain
          ? fmt::format("{} has no GPU code for {}", file.label, describe_card(card))
          : fmt::format("it is unknown whether {} has GPU code for {}: not all of it can be read",
                        file.label, describe_card(card)),
      is_vendors
          ? "use an older release of that library, one that still supports this card"
          : fmt::format("rebuild with {} in TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES",
                        card.text()));
  if (!code.targets.empty()) finding.details.push_back("it has " + join(target_names(code), ", "));
  const LastDriver* const driver = last_driver(card);
  if (driver != nullptr && std::ranges::any_of(code.targets, [&](const pe::GpuTarget& t) {
        return t.is_ptx && fits(t, card);
      })) {
    finding.details.push_back(
        fmt::format("this card's last driver, {}, compiles no PTX from after CUDA {}", driver->name,
                    driver->cuda.text()));
  }
  return finding;
}

}  // namespace

std::string_view to_string(GpuSupport support) {
  constexpr std::array<std::string_view, 4> kNames = {"none", "unknown", "ptx", "cubin"};
  return kNames.at(static_cast<std::size_t>(support));
}

GpuSupport gpu_support(const pe::GpuCode& code, Version capability,
                       std::optional<Toolkit> toolkit) {
  GpuSupport best = code.incomplete ? GpuSupport::unknown : GpuSupport::none;
  for (const pe::GpuTarget& target : code.targets) {
    if (!fits(target, capability)) continue;
    best = std::max(best,
                    target.is_ptx ? ptx_support(target, capability, toolkit) : GpuSupport::cubin);
  }
  return best;
}

std::vector<Version> parse_gpus(const Strings& values) {
  std::vector<Version> capabilities;
  for (const std::string& value : values) {
    const Strings items = split(replace_all(lower(value), "+ptx", ""), ";, \t\"'");
    if (items.empty()) throw UsageError("`--gpu` needs a compute capability, such as 3.5");
    for (const std::string& item : items) {
      if (const auto named = catalog().gpu_architectures.find(item);
          named != catalog().gpu_architectures.end()) {
        for (const Version capability : named->second) add_once(capabilities, capability);
      } else if (const auto capability = parse_capability(item)) {
        add_once(capabilities, *capability);
      } else {
        throw UsageError(fmt::format("`--gpu {}` is not a compute capability", item),
                         "write it as 3.5, sm_35, Kepler or \"3.5;5.0+PTX\"");
      }
    }
  }
  return capabilities;
}

Strings target_names(const pe::GpuCode& code) {
  Strings names;
  for (const pe::GpuTarget& target : code.targets) add_once(names, target.text());
  return names;
}

std::string cards_of(Version capability) {
  const auto found = catalog().gpu_cards.find(capability);
  return found == catalog().gpu_cards.end() ? "" : found->second;
}

GpuTable make_gpu_table(const Analysis& analysis) {
  GpuTable table;
  std::set<Version> capabilities;
  for (const Bundled& file : list_bundled(analysis)) {
    if (file.binary->gpu.present()) table.rows.push_back({file, {}});
    for (const pe::GpuTarget& target : file.binary->gpu.targets)
      capabilities.insert(target.capability);
  }
  if (table.rows.empty()) return table;
  for (const auto& card : catalog().gpu_cards) capabilities.insert(card.first);
  for (const Version capability : capabilities) {
    table.capabilities.push_back(capability);
    GpuSupport& worst = table.overall.emplace_back(GpuSupport::cubin);
    for (GpuTable::Row& row : table.rows) {
      row.support.push_back(gpu_support(row.file.binary->gpu, capability, analysis.graph.toolkit));
      worst = std::min(worst, row.support.back());
    }
  }
  return table;
}

void check_gpus(const Analysis& analysis, const Strings& gpus, Findings& findings) {
  if (gpus.empty()) return;
  const GpuTable table = make_gpu_table(analysis);
  if (table.rows.empty()) {
    findings.push_back({"gpu-no-code", Severity::warning, "",
                        "`--gpu` is given, but no binary has GPU code",
                        "if this is meant to be a CUDA build, check that the build found CUDA"});
  }
  for (const Version card : parse_gpus(gpus)) {
    for (const GpuTable::Row& row : table.rows) {
      const GpuSupport support = gpu_support(row.file.binary->gpu, card, analysis.graph.toolkit);
      if (support > GpuSupport::unknown) continue;
      findings.push_back(no_code_for(analysis.graph, row.file, card, support == GpuSupport::none));
    }
  }
}

}  // namespace wheelrepair
