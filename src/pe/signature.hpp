#pragma once

#include <optional>
#include <string>

#include "base/hash.hpp"
#include "base/source.hpp"
#include "pe/image.hpp"

namespace wheelrepair::pe {

struct SignatureCheck {
  std::string signer;
  bool digest_matches = false;
};

/// Hashes the bytes that a signature covers, of a file that streams past.
class SignedBytes {
 public:
  explicit SignedBytes(const Image& image, const std::string& algorithm = "sha256");

  void feed(std::string_view bytes);
  std::string finish() { return hasher_.finish(); }

 private:
  std::array<Range, 3> skipped_;  ///< In order.
  Hasher hasher_;
  std::uint64_t offset_ = 0;
};

/// Compares the Authenticode digest with the file; whether the signer is trusted is not asked.
/// Nothing is returned if the signature cannot be read. `sha256` is from SignedBytes, or empty.
std::optional<SignatureCheck> check_signature(Source& source, const Image& image,
                                              const std::string& sha256 = "");

/// What a signature of the file would cover, as a SHA-256. Signing does not change it: the zeros
/// with which a signer pads the file count whether they are there or not.
std::string digest_apart_from_signature(Source& source, const Image& image);

}  // namespace wheelrepair::pe
