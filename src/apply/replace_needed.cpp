#include "apply/replace_needed.hpp"

#include "base/error.hpp"
#include "base/file_source.hpp"
#include "base/pending_file.hpp"
#include "pe/audit.hpp"

namespace wheelrepair {

bool replace_needed(const Path& file, pe::Edits edits) {
  const FileSnapshot original = FileSnapshot::take(file);
  std::unique_ptr<Source> source = original.open();
  const pe::Binary binary = pe::read_binary(*source);
  for (const auto& rename : edits.renames) {
    const auto is_named = [&](const pe::Link& link) { return iequals(link.dll, rename.first); };
    if (std::ranges::none_of(binary.links, is_named)) fail("does not import {}", rename.first);
  }
  // The flags might hide the DLL of the new name.
  edits.clear_load_flags = binary.DependentLoadFlags != 0;
  remove_abandoned_files(absolute_path(file).parent_path());
  PendingFile pending(file);
  pe::write_patched(
      *source, pe::plan_patch(*source, binary, edits),
      [&](std::uint64_t at, std::string_view bytes) { pending.file().write_at(at, bytes); });
  source.reset();  // Windows does not replace an open file.
  const FileSnapshot patched = FileSnapshot::take(pending.file().path());
  pe::reread_patched(*patched.open(), binary, edits);
  pe::audit_patch(*patched.open(), binary, edits);
  copy_permissions(file, pending.file().path());
  original.require_unchanged();
  pending.commit();
  return binary.is_signed();
}

}  // namespace wheelrepair
