// Bounds on untrusted input, far above any real wheel. docs/usage.md lists them for users.
#pragma once

#include <cstdint>

namespace wheelrepair::limits {

constexpr std::uint64_t kMembers = 1'000'000;
constexpr std::uint64_t kUnpackedBytes = 128ULL << 30;
constexpr std::uint64_t kMemberNameBytes = 4096;
/// RECORD, METADATA and Python files are read whole.
constexpr std::uint64_t kTextFileBytes = 128ULL << 20;

constexpr std::uint64_t kSections = 1024;
constexpr std::uint64_t kImportedDlls = 4096;
constexpr std::uint64_t kSymbols = 1'000'000;
constexpr std::uint64_t kDllNameBytes = 255;
constexpr std::uint64_t kSymbolNameBytes = 65'535;
/// All names that one binary imports and exports, together.
constexpr std::uint64_t kAllSymbolBytes = 64ULL << 20;

}  // namespace wheelrepair::limits
