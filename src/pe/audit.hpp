// The work that is left to LIEF: audit_lief.cpp, or audit_none.cpp in a build without it.
#pragma once

#include <optional>
#include <string>

#include "pe/binary.hpp"
#include "pe/patch.hpp"

namespace wheelrepair::pe {

/// LIEF's version. Without one, the functions below check nothing.
std::optional<std::string> lief_version();

/// Throws Error unless LIEF reads `patched` as `original` with `edits` made.
void audit_patch(Source& patched, const Binary& original, const Edits& edits);

struct SignatureCheck {
  std::string signer;
  bool digest_matches = false;
};

/// Compares the Authenticode digest with the file; whether the signer is trusted is not asked.
/// Nothing is returned if the signature cannot be read.
std::optional<SignatureCheck> check_signature(Source& source, const Image& image);

}  // namespace wheelrepair::pe
