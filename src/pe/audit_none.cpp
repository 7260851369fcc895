#include "pe/audit.hpp"

namespace wheelrepair::pe {

std::optional<std::string> lief_version() {
  return std::nullopt;
}

void audit_patch(Source& /*patched*/, const Binary& /*original*/, const Edits& /*edits*/) {}

std::optional<SignatureCheck> check_signature(Source& /*source*/, const Image& /*image*/) {
  return std::nullopt;
}

}  // namespace wheelrepair::pe
