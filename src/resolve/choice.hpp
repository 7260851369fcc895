// Which copy of a DLL on this machine is taken. `appraise` looks at one copy, and `choose` at their
// verdicts. Neither changes anything, or reads a file except through Disk.
#pragma once

#include <set>

#include "graph/demands.hpp"
#include "locate/locations.hpp"
#include "resolve/disk.hpp"

namespace wheelrepair {

/// All that bears on the choice for one name.
struct Wanted {
  std::string name;
  const Family* family = nullptr;
  Arch arch = Arch::x64;
  bool is_included = false;
  std::optional<Release> release;  ///< Of the family's toolkit, that the wheel was built with.
  Demands demands;
  std::vector<const BinaryFile*> parts_in_wheel;  ///< Of its family.
  std::optional<Path> pinned;                     ///< The installation that its family comes from.
  std::set<Path> banned;                          ///< Those that hold only part of its family.
  Strings forbidden_folders;
  /// The first card of `--gpu` that a file is known not to run on. May be empty.
  std::function<std::optional<Version>(const BinaryFile&)> unserved_card;
  std::string compiled_version;       ///< The wheel refuses an older release. May be empty.
  bool considers_neighbours = false;  ///< A C++ runtime that breaks other packages falls short.
  bool is_guest_of_windows =
      false;                        ///< The catalog knows that a copy in its folder is not its own.
  bool may_be_windows_own = false;  ///< The catalog suspects that it is.
};

struct Verdict {
  enum class Kind : std::uint8_t {
    usable,
    not_needed,          ///< An earlier copy has no shortfall.
    unfit,               ///< Damaged, or of the wrong architecture, release or version.
    forbidden,           ///< By its licence.
    windows_own,         ///< It is in the Windows folder, and taken to be the system's.
    stray,               ///< It is there, but nothing says whose it is or that it may be taken.
    other_installation,  ///< Usable, but the rest of its family comes from elsewhere.
  };

  Kind kind = Kind::usable;
  std::string reason;                       ///< For people.
  std::size_t shortfall = 0;                ///< How many demands a usable copy fails.
  const BinaryFile* unlike_part = nullptr;  ///< A part in the wheel from another release.
};

struct Candidate {
  Path path;
  const SearchFolder* folder = nullptr;
  Verdict verdict;
};

struct Choice {
  std::vector<Candidate> candidates;
  std::optional<std::size_t> winner;

  /// Null if none is usable.
  [[nodiscard]] const Candidate* chosen() const { return winner ? &candidates[*winner] : nullptr; }
  [[nodiscard]] bool has(Verdict::Kind kind) const {
    return std::ranges::any_of(candidates,
                               [&](const Candidate& c) { return c.verdict.kind == kind; });
  }
};

Verdict appraise(const Wanted& wanted, const SearchFolder& folder, Disk& disk);
/// The usable copy with the least shortfall; of equals, the first.
Choice choose(const Wanted& wanted, const Locations& locations, Disk& disk);
/// The first folder with the same build of a DLL that is in the wheel; may be null.
const SearchFolder* find_origin(const BinaryFile& part, const Wanted& wanted,
                                const Locations& locations, Disk& disk);

/// What the family's other DLLs must come from, if one is taken from `folder`.
std::optional<Path> installation_of(const Wanted& wanted, const SearchFolder& folder);

}  // namespace wheelrepair
