// An Authenticode signature is a PKCS #7 SignedData whose content holds the file's digest:
//
//   SpcIndirectDataContent ::= SEQUENCE {
//     data SpcAttributeTypeAndOptionalValue,
//     digest DigestInfo }
#include "pe/signature.hpp"

#include <openssl/pkcs7.h>
#include <openssl/x509.h>

#include <memory>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace wheelrepair::pe {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string_view bytes_of(const ASN1_STRING* string) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(string)),
          static_cast<std::size_t>(ASN1_STRING_length(string))};
}

/// Null if `der` is malformed.
template <typename T>
Owned<T> decode_der(std::string_view der, T* (*d2i)(T**, const unsigned char**, long),
                    void (*release)(T*)) {
  const auto* start = reinterpret_cast<const unsigned char*>(der.data());
  return {d2i(nullptr, &start, static_cast<long>(der.size())), release};
}

/// With its tag and length; empty for anything but a SEQUENCE.
std::string_view sequence_bytes(const ASN1_TYPE* value) {
  if (value == nullptr || value->type != V_ASN1_SEQUENCE) return "";
  return bytes_of(value->value.sequence);
}

Owned<X509_SIG> signed_digest(const PKCS7& content) {
  constexpr std::string_view kSpcIndirectData = "1.3.6.1.4.1.311.2.1.4";
  std::array<char, 32> type{};
  OBJ_obj2txt(type.data(), static_cast<int>(type.size()), content.type, 1);
  if (type.data() != kSpcIndirectData) return {nullptr, X509_SIG_free};
  const auto fields = decode_der<ASN1_SEQUENCE_ANY>(
      sequence_bytes(content.d.other), d2i_ASN1_SEQUENCE_ANY,
      [](ASN1_SEQUENCE_ANY* values) { sk_ASN1_TYPE_pop_free(values, ASN1_TYPE_free); });
  return decode_der(sequence_bytes(sk_ASN1_TYPE_value(fields.get(), 1)), d2i_X509_SIG,
                    X509_SIG_free);
}

/// "C=US, O=Intel Corporation, CN=Intel Corporation"; the issuer if the certificate is left out.
std::string signer_name(const PKCS7_SIGNED& data) {
  const PKCS7_SIGNER_INFO* const signer = sk_PKCS7_SIGNER_INFO_value(data.signer_info, 0);
  const Owned<BIO> text(BIO_new(BIO_s_mem()), BIO_free_all);
  if (signer == nullptr || !text) return {};
  const PKCS7_ISSUER_AND_SERIAL& id = *signer->issuer_and_serial;
  const X509* const certificate = X509_find_by_issuer_and_serial(data.cert, id.issuer, id.serial);
  X509_NAME_print_ex(text.get(),
                     certificate != nullptr ? X509_get_subject_name(certificate) : id.issuer, 0,
                     XN_FLAG_SEP_CPLUS_SPC | ASN1_STRFLGS_UTF8_CONVERT);
  std::string name(BIO_ctrl_pending(text.get()), '\0');
  BIO_read(text.get(), name.data(), static_cast<int>(name.size()));
  return name;
}

std::string authenticode_digest(Source& source, const Image& image, const std::string& algorithm) {
  SignedBytes hasher(image, algorithm);
  source.stream([&](std::string_view bytes) { hasher.feed(bytes); });
  return hasher.finish();
}

}  // namespace

SignedBytes::SignedBytes(const Image& image, const std::string& algorithm)
    : skipped_{Range{image.checksum_offset(), 4},
               Range{image.directory_entry_offset(Directory::certificates), 8},
               image.directory(Directory::certificates)},
      hasher_(algorithm) {}

void SignedBytes::feed(std::string_view bytes) {
  const std::uint64_t start = std::exchange(offset_, offset_ + bytes.size());
  std::uint64_t at = start;
  for (const Range skipped : skipped_) {
    const std::uint64_t until = std::clamp(skipped.start, at, offset_);
    hasher_.update(bytes.substr(at - start, until - at));
    at = std::clamp(skipped.end(), until, offset_);
  }
  hasher_.update(bytes.substr(at - start));
}

std::string digest_apart_from_signature(Source& source, const Image& image) {
  constexpr std::uint64_t kAlignment = 8;
  SignedBytes hasher(image);
  source.stream([&](std::string_view bytes) { hasher.feed(bytes); });
  const std::uint64_t size = source.size() - image.directory(Directory::certificates).size;
  hasher.feed(std::string((kAlignment - (size % kAlignment)) % kAlignment, '\0'));
  return hasher.finish();
}

std::optional<SignatureCheck> check_signature(Source& source, const Image& image,
                                              const std::string& sha256) {
  constexpr std::uint64_t kCertificateHeader = 8;
  constexpr std::uint64_t kLargestSignature = 16 << 20;
  const Range table = image.directory(Directory::certificates);
  if (table.start < image.section_table_end || table.size <= kCertificateHeader ||
      table.size > kLargestSignature || table.end() > source.size()) {
    return std::nullopt;
  }
  const Owned<PKCS7> signature =
      decode_der(source.read(table.start + kCertificateHeader, table.size - kCertificateHeader),
                 d2i_PKCS7, PKCS7_free);
  if (!signature || !PKCS7_type_is_signed(signature) || signature->d.sign == nullptr)
    return std::nullopt;
  const Owned<X509_SIG> digest_info = signed_digest(*signature->d.sign->contents);
  if (!digest_info) return std::nullopt;

  const X509_ALGOR* algorithm = nullptr;
  const ASN1_OCTET_STRING* digest = nullptr;
  X509_SIG_get0(digest_info.get(), &algorithm, &digest);
  const int id = OBJ_obj2nid(algorithm->algorithm);
  if (!has(std::array{NID_md5, NID_sha1, NID_sha256, NID_sha384, NID_sha512}, id))
    return std::nullopt;
  const std::string actual = id == NID_sha256 && !sha256.empty()
                                 ? sha256
                                 : authenticode_digest(source, image, OBJ_nid2sn(id));
  return SignatureCheck{signer_name(*signature->d.sign), actual == bytes_of(digest)};
}

}  // namespace wheelrepair::pe
