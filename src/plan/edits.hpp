// The changes to a project's files that several steps make.
#pragma once

#include "plan/plan.hpp"

namespace wheelrepair {

/// Under another path, as a file that this command has put there.
std::shared_ptr<Member> placed_at(const Member& member, std::string path, Origin origin);
/// The member's, or else a first one.
Origin origin_of(const Member& member);

/// The files that came with an added DLL, such as its .pdb.
std::vector<const Member*> attachments_of(const Project& project, const BinaryFile& dll);
/// The original that the file is a copy of, or the file itself, and then all copies of that.
BinaryFiles with_copies(const Project& project, const BinaryFile& file);

/// Copies a DLL of `from` into a folder of `into`, with its attachments.
void copy_dll(const Project& from, const BinaryFile& dll, std::string_view folder, Project& into);
/// The C++ runtime that this command has bundled under two names: this file's other one. May be
/// null.
const BinaryFile* twin_of(const Project& project, const BinaryFile& dll);

/// A file of this machine as a member, with where it comes from. Its licence texts go to the notes.
std::shared_ptr<BinaryFile> take_from_machine(Planner& planner, const Graph& graph,
                                              const BinaryFile& file, const SearchFolder& folder,
                                              Origin::Kind kind);

using EditsByFile = std::map<const BinaryFile*, pe::Edits>;

struct Edited {
  std::map<const BinaryFile*, std::shared_ptr<BinaryFile>> files;
  std::map<const BinaryFile*, std::string> failures;  ///< With the patcher's reason.
};

/// The edits come on top of those that a file has already.
Edited edit_binaries(const Planner& planner, const EditsByFile& edits);
/// Puts an edited file in the place of `old`, and of each copy of that.
void put_edited(const Project& from, const BinaryFile& old, const BinaryFile& edited,
                Project& into);

/// Unset if the binary's bytes may be changed.
std::optional<Hindrance> why_not_editable(const Graph& graph, const PlanSettings& settings,
                                          const Node& node);
/// Whether its licence allows neither an edit nor another name.
bool is_vendor_file(const Catalog& catalog, const Node& node);

/// Writes a Python file, and sees to it that no stale bytecode hides the change.
void put_python(Project& project, const std::string& member, std::string source);
/// `source` is the text of the Python file, which may not be there yet.
void put_snippet(Project& project, const PlanSettings& settings, const std::string& member,
                 const std::string& source, const python::Loader& loader);
/// A wheel has no empty folders, and Python fails to register or list one that is not there.
void keep_emptied_folders(const Project& input, Project& project);
void drop_record_signatures(Project& project, Diagnostics& remarks);
/// Throws Error if there is no METADATA.
void edit_metadata(Project& project, const std::function<std::string(const std::string&)>& edit);

}  // namespace wheelrepair
