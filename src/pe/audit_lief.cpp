#include <LIEF/version.h>

#include <LIEF/PE.hpp>
#include <LIEF/PE/signature/SignatureParser.hpp>
#include <LIEF/logging.hpp>
#include <mutex>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "pe/audit.hpp"

namespace wheelrepair::pe {
namespace {

/// LIEF holds a whole file in memory, and its logger is global: one caller at a time.
std::unique_lock<std::mutex> lock_lief() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  LIEF::logging::disable();
  return lock;
}

std::vector<std::uint8_t> read_bytes(Source& source, Range range) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(std::min(range.size, source.size()));
  source.stream(range.start, range.size, [&](std::string_view part) {
    bytes.insert(bytes.end(), part.begin(), part.end());
  });
  return bytes;
}

std::string describe(EdgeKind kind, std::string_view dll, std::string_view detail) {
  return fmt::format("{} {} ({})", to_string(kind), dll, detail);
}

Strings expected_links(const Binary& original, const Edits& edits) {
  Strings links;
  for (const Link& link : original.links) {
    if (link.kind == EdgeKind::forwarder) continue;
    links.push_back(
        describe(link.kind, edits.renamed(link.dll), count_of(link.symbols.size(), "symbol")));
  }
  for (const Forwarder& forwarder : original.exports.forwarders) {
    links.push_back(
        describe(EdgeKind::forwarder, edits.renamed(forwarder.dll()), forwarder.symbol));
  }
  return links;
}

Strings links_read_by_lief(const LIEF::PE::Binary& binary) {
  Strings links;
  for (const auto& dll : binary.imports()) {
    links.push_back(
        describe(EdgeKind::import, dll.name(), count_of(dll.entries().size(), "symbol")));
  }
  for (const auto& dll : binary.delay_imports()) {
    links.push_back(
        describe(EdgeKind::delay, dll.name(), count_of(dll.entries().size(), "symbol")));
  }
  if (const LIEF::PE::Export* exports = binary.get_export()) {
    for (const auto& entry : exports->entries()) {
      if (!entry.is_forwarded()) continue;
      // LIEF splits the text at its first dot, the loader at its last.
      const std::string text = entry.forward_information().key();
      const Forwarder forwarder{std::string(stem_of(text)), text.substr(text.rfind('.') + 1)};
      links.push_back(describe(EdgeKind::forwarder, forwarder.dll(), forwarder.symbol));
    }
  }
  return links;
}

void require_equal(Strings expected, Strings found) {
  std::ranges::sort(expected);
  std::ranges::sort(found);
  const auto [want, got] = std::ranges::mismatch(expected, found);
  if (want == expected.end() && got == found.end()) return;
  throw Error(fmt::format("LIEF disagrees with the patch: expected {}, but it reads {}",
                          want == expected.end() ? "nothing more" : *want,
                          got == found.end() ? "nothing more" : *got),
              "pass `--no-mangle-all` to keep the DLL names, and please report this file");
}

std::string authenticode_digest(Source& source, const Image& image, const std::string& algorithm) {
  Hasher hasher(algorithm);
  std::uint64_t at = 0;
  for (const Range skipped : {Range{image.checksum_offset(), 4},
                              Range{image.directory_entry_offset(Directory::certificates), 8},
                              image.directory(Directory::certificates), Range{source.size(), 0}}) {
    source.stream(at, skipped.start - at, [&](std::string_view bytes) { hasher.update(bytes); });
    at = skipped.end();
  }
  return hasher.finish();
}

}  // namespace

std::optional<std::string> lief_version() {
  return fmt::format("{}.{}.{}", LIEF_VERSION_MAJOR, LIEF_VERSION_MINOR, LIEF_VERSION_PATCH);
}

void audit_patch(Source& patched, const Binary& original, const Edits& edits) {
  const auto lock = lock_lief();
  LIEF::PE::ParserConfig config;
  config.parse_signature = config.parse_rsrc = config.parse_reloc = false;
  const auto binary = LIEF::PE::Parser::parse(read_bytes(patched, {0, patched.size()}), config);
  if (!binary) fail("LIEF cannot read the patched file");
  require_equal(expected_links(original, edits), links_read_by_lief(*binary));
  const auto* const load_config = binary->load_configuration();
  if (edits.clear_load_flags && load_config != nullptr &&
      load_config->dependent_load_flags() != 0) {
    fail("LIEF disagrees with the patch: DependentLoadFlags is still set");
  }
}

std::optional<SignatureCheck> check_signature(Source& source, const Image& image) {
  constexpr std::uint64_t kCertificateHeader = 8;
  constexpr std::uint64_t kLargestSignature = 16 << 20;
  const Range table = image.directory(Directory::certificates);
  if (table.start < image.section_table_end || table.size <= kCertificateHeader ||
      table.size > kLargestSignature || table.end() > source.size()) {
    return std::nullopt;
  }
  auto lock = lock_lief();
  const auto signature = LIEF::PE::SignatureParser::parse(
      read_bytes(source, {table.start + kCertificateHeader, table.size - kCertificateHeader}));
  lock.unlock();
  if (!signature) return std::nullopt;

  SignatureCheck check;
  for (const auto& signer : signature->signers()) {
    check.signer = signer.cert() != nullptr ? signer.cert()->subject() : signer.issuer();
  }
  const std::vector<std::uint8_t> digest = signature->content_info().digest();
  const std::string algorithm =
      replace_all(LIEF::PE::to_string(signature->content_info().digest_algorithm()), "_", "");
  if (!algorithm.starts_with("SHA") && algorithm != "MD5") return std::nullopt;
  check.digest_matches =
      authenticode_digest(source, image, algorithm) == std::string(digest.begin(), digest.end());
  return check;
}

}  // namespace wheelrepair::pe
