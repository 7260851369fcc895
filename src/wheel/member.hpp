// One file of a project: where it installs, what it holds, and where it came from.
#pragma once

#include <span>
#include <variant>

#include "base/file_source.hpp"
#include "pe/patch.hpp"
#include "python/snippet.hpp"

namespace wheelrepair {

class Container;
struct BinaryFile;
struct HashedContent;

/// Where a member is installed, relative to site-packages; unset for scripts, headers and data.
std::optional<std::string_view> site_path(std::string_view member);
/// The above, or else the member's own path.
inline std::string_view installed_path(std::string_view member) {
  return site_path(member).value_or(member);
}
/// The folder of that.
std::string_view site_folder(std::string_view member);
/// The top folder of that.
std::string_view package_of(std::string_view member);
/// Below site-packages or, like "Library/bin/x.dll", below the environment. A snippet looks in
/// both.
std::optional<std::string> path_in_environment(std::string_view member);

/// What a repair did to put a file there. The manifest stores it.
struct Origin {
  enum class Kind : std::uint8_t {
    own,       ///< The project's DLL, under another name or in another folder.
    added,     ///< A DLL of the build machine.
    renewed,   ///< One of those, in the place of the project's older copy.
    attached,  ///< It came with the DLL `name`, as its .pdb does.
  };

  Kind kind = Kind::own;
  std::string name;     ///< Before mangling.
  std::string copy_of;  ///< The member that this is a further copy of. Else empty.
  std::string version;
  std::string release;  ///< Of the toolkit that it was installed with, such as "CUDA 11.7".
  std::string package;
  std::string purl;
  std::string license;
  std::string sha256;  ///< In hex, of the file as the build machine had it.
  std::string sha256_in_wheel;
  bool is_observed = false;
  bool is_in_place = false;  ///< A folder's repair added it, so a later one keeps it current.

  // These are not stored.
  bool is_new = false;         ///< This command has put it there.
  bool is_just_found = false;  ///< This command has taken its content from this machine.
  Strings data_folders;        ///< Below its own, with the files that are attached to it.

  [[nodiscard]] bool is_from_machine() const {
    return kind == Kind::added || kind == Kind::renewed;
  }
  /// Below .dist-info.
  [[nodiscard]] std::string license_folder() const;
};

/// In the wheel or folder that was read.
struct Stored {
  std::shared_ptr<const Container> container;
  std::size_t index = 0;
};

using Content = std::variant<Stored, FileSnapshot, std::shared_ptr<const std::string>>;

/// Projects share their members, so a step changes a `clone`.
struct Member {
  Member() = default;
  Member(const Member&) = default;
  Member(Member&&) = default;
  Member& operator=(const Member&) = default;
  Member& operator=(Member&&) = default;
  virtual ~Member() = default;

  std::string path;  ///< As in a wheel.
  std::uint64_t size = 0;
  std::uint64_t packed_size = 0;  ///< Of its data in a wheel, once it is packed.
  Content content;
  /// The input's member whose place in the order, date and attributes this one has.
  std::optional<std::size_t> entry;
  std::string sha256;                                 ///< Empty until it is verified or prepared.
  std::shared_ptr<const Origin> origin;               ///< Null if no repair put it there.
  std::shared_ptr<const python::SourceFacts> python;  ///< Null unless there is anything of note.
  std::shared_ptr<const HashedContent> prepared;      ///< Its new bytes, once they are hashed.

  static std::shared_ptr<Member> of_text(std::string path, std::string text);
  static std::shared_ptr<Member> of_file(std::string path, const FileSnapshot& file);

  [[nodiscard]] virtual std::shared_ptr<Member> clone() const {
    return std::make_shared<Member>(*this);
  }
  /// Null unless it is one.
  [[nodiscard]] virtual const BinaryFile* as_binary() const { return nullptr; }

  /// Without any edit.
  [[nodiscard]] std::unique_ptr<Source> open_content() const;
  [[nodiscard]] std::string text() const;
  /// Null unless the content is a file of this machine.
  [[nodiscard]] const FileSnapshot* on_disk() const { return std::get_if<FileSnapshot>(&content); }
  /// Null if it is edited, or was not read from a wheel or folder.
  [[nodiscard]] const Stored* as_stored() const;

  [[nodiscard]] bool is_added() const { return origin && origin->kind == Origin::Kind::added; }
  [[nodiscard]] bool is_newly_added() const { return is_added() && origin->is_just_found; }
  /// Whether its content is still what a repair wrote. That may take reading it.
  [[nodiscard]] bool is_untouched() const;
  [[nodiscard]] bool is_copy() const { return origin && !origin->copy_of.empty(); }
};

using MemberPtr = std::shared_ptr<const Member>;

/// A DLL, extension module or program, under any name: in a project, or on this machine.
struct BinaryFile final : Member {
  enum class Kind : std::uint8_t { module, library, program };

  struct Edit {
    std::shared_ptr<const pe::Binary> original;
    pe::Edits edits;
    pe::Patch patch;  ///< From the content to the edited file.
  };

  std::string name;
  /// What the user knows it by: its path in the input, or its name on this machine.
  std::string label;
  Kind kind = Kind::library;
  std::shared_ptr<const pe::Binary> binary;  ///< As it is once edited. Null if it cannot be read.
  std::shared_ptr<const Edit> edit;
  std::string defect;         ///< Why it cannot be read.
  Strings mentions;           ///< Of other DLLs, in its data.
  Strings local_paths;        ///< In its data, and in this machine's search folders.
  std::string signed_sha256;  ///< Of the bytes that its signature covers, if they were hashed.

  static BinaryFile named(const std::string& path);
  /// With a `defect` if it cannot be opened.
  static BinaryFile on_this_machine(const Path& file);
  /// Sets `binary` or `defect`: a damaged file matters only if something loads it.
  void read(Source& bytes);

  [[nodiscard]] std::shared_ptr<Member> clone() const override { return clone_binary(); }
  [[nodiscard]] std::shared_ptr<BinaryFile> clone_binary() const {
    return std::make_shared<BinaryFile>(*this);
  }
  [[nodiscard]] const BinaryFile* as_binary() const override { return this; }

  [[nodiscard]] const pe::Binary& unedited() const { return edit ? *edit->original : *binary; }
  [[nodiscard]] std::string version() const { return binary ? binary->info.version : ""; }
  [[nodiscard]] bool runs_on(Arch arch) const { return binary && binary->runs_on(arch); }
  /// None if it cannot be read.
  [[nodiscard]] std::span<const pe::Link> links() const {
    return binary ? std::span(binary->links) : std::span<const pe::Link>();
  }
};

using BinaryFiles = std::vector<const BinaryFile*>;

bool is_binary_name(std::string_view path);

}  // namespace wheelrepair
