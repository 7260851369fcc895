// Which cards a binary's GPU code runs on.
//
// The driver picks code for each container, not for the file, and there are two kinds of file:
//
//   - One that was built from a list of architectures has them in nearly every container. The rest
//     say nothing: torch links a prebuilt MAGMA, which serves a K80 whatever the list was, and has
//     a few kernels for the newest cards alone. So a card is served if most containers serve it.
//   - NVIDIA's libraries choose among kernels for each card. cuBLASLt supports 7.5 with 6% of its
//     containers. So a card is served if any container serves it.
#pragma once

#include "gpu/cards.hpp"
#include "wheel/member.hpp"

namespace wheelrepair {

/// From worst to best.
enum class GpuSupport : std::uint8_t { none, unknown, ptx, cubin };

std::string_view to_string(GpuSupport support);

enum class GpuRule : std::uint8_t { most_containers, any_container };

struct GpuVerdict {
  GpuSupport support = GpuSupport::none;
  std::size_t serving = 0;     ///< The containers that serve the card,
  std::size_t containers = 0;  ///< out of those that the rule looks at.
};

/// False for a file without GPU code, and for a tool such as a profiler.
bool needs_a_served_card(const Catalog& catalog, const BinaryFile& file);
GpuRule gpu_rule(const Catalog& catalog, const BinaryFile& file);

GpuVerdict judge_gpu_code(const Catalog& catalog, const pe::GpuCode& code, GpuRule rule,
                          Version card, const Releases& built_with);

/// For choosing among copies of a library: true only if it is known not to run on the card.
bool fails_card(const Catalog& catalog, const BinaryFile& file, Version card,
                const Releases& built_with);
/// The files of one release of a library that lie beside `file`, which is on this machine. The DLL
/// that is imported, such as cudnn64_8.dll, may leave all GPU code to them.
std::vector<Path> parts_beside(const Family& family, const BinaryFile& file);

/// By the catalog. True of a release that has no GPU code.
bool serves(const Catalog& catalog, const KnownRelease& release, Version card,
            const Releases& built_with);

/// For a library that has no code for the card: "cuDNN 9.10, the last release known to serve this
/// card".
std::string release_to_use(const Catalog& catalog, const BinaryFile& file, Version card);
/// May be null.
const LastRelease* last_release(const Catalog& catalog, const Family* family, Version card);

/// "sm_35", "compute_86".
Strings target_names(const pe::GpuCode& code);

const LastDriver* last_driver(const Catalog& catalog, Version capability);
bool fits(const pe::GpuTarget& target, Version card);

}  // namespace wheelrepair
