#include "wheel/member.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/paths.hpp"
#include "wheel/container.hpp"

namespace wheelrepair {

std::optional<std::string_view> site_path(std::string_view member) {
  const std::size_t slash = member.find('/');
  if (slash == std::string_view::npos) return member;
  const std::string_view top = member.substr(0, slash);
  if (iends_with(top, ".dist-info")) return std::nullopt;
  if (!iends_with(top, ".data") || !contains(top, "-")) return member;
  const std::string_view rest = member.substr(slash + 1);
  if (rest.starts_with("purelib/") || rest.starts_with("platlib/")) return rest.substr(8);
  constexpr std::string_view kBackInSite = "data/Lib/site-packages/";
  if (istarts_with(rest, kBackInSite)) return rest.substr(kBackInSite.size());
  return std::nullopt;
}

std::string_view site_folder(std::string_view member) {
  return folder_of(installed_path(member));
}

std::string_view package_of(std::string_view member) {
  const std::string_view folder = site_folder(member);
  return folder.substr(0, folder.find('/'));
}

std::optional<std::string> path_in_environment(std::string_view member) {
  if (const auto path = site_path(member)) return std::string(*path);
  const Strings parts = split(member, "/");
  if (parts.size() < 3 || parts[1] != "data") return std::nullopt;
  return join({parts.begin() + 2, parts.end()}, "/");
}

bool is_binary_name(std::string_view path) {
  // macOS's zip adds a "._name" twin, which is no binary.
  return (iends_with(path, ".dll") || iends_with(path, ".pyd") || iends_with(path, ".exe")) &&
         !name_of(path).starts_with("._");
}

std::string Origin::license_folder() const {
  std::string folder = lower(package.empty() ? stem_of(name) : package);
  std::ranges::replace_if(folder, [](char c) { return !is_word_char(c); }, '-');
  return "licenses/bundled/" + folder;
}

std::shared_ptr<Member> Member::of_text(std::string path, std::string text) {
  auto member = std::make_shared<Member>();
  if (iends_with(path, ".py"))
    member->python = std::make_shared<const python::SourceFacts>(python::inspect_source(text));
  Hasher hasher;
  hasher.update(text);
  member->sha256 = hasher.finish();
  member->path = std::move(path);
  member->size = text.size();
  member->content = std::make_shared<const std::string>(std::move(text));
  return member;
}

std::shared_ptr<Member> Member::of_file(std::string path, const FileSnapshot& file) {
  auto member = std::make_shared<Member>();
  member->path = std::move(path);
  member->size = file.info.size;
  member->content = file;
  return member;
}

std::unique_ptr<Source> Member::open_content() const {
  if (const auto* stored = std::get_if<Stored>(&content))
    return stored->container->open(stored->index);
  if (const FileSnapshot* file = on_disk()) return file->open();
  return std::make_unique<MemorySource>(std::get<std::shared_ptr<const std::string>>(content));
}

bool Member::is_untouched() const {
  const std::string& recorded = origin->sha256_in_wheel;
  return recorded.empty() || recorded == to_hex(digest_of(*open_content()));
}

std::string Member::text() const {
  return about(path, [&] { return read_text(*open_content()); });
}

const Stored* Member::as_stored() const {
  const bool is_edited = as_binary() != nullptr && as_binary()->edit;
  return is_edited ? nullptr : std::get_if<Stored>(&content);
}

BinaryFile BinaryFile::named(const std::string& path) {
  BinaryFile file;
  file.path = file.label = path;
  file.name = name_of(path);
  if (iends_with(path, ".pyd")) file.kind = Kind::module;
  if (iends_with(path, ".exe")) file.kind = Kind::program;
  return file;
}

BinaryFile BinaryFile::on_this_machine(const Path& file) {
  BinaryFile dll = named(file_name(file));
  try {
    const FileSnapshot snapshot = FileSnapshot::take(file);
    dll.content = snapshot;
    dll.size = snapshot.info.size;
    dll.read(*snapshot.open());
  } catch (const Error& error) {
    dll.defect = error.what();
  }
  return dll;
}

void BinaryFile::read(Source& bytes) {
  try {
    binary = std::make_shared<const pe::Binary>(pe::read_binary(bytes));
    if (binary->is_program() && !is_binary_name(name)) kind = Kind::program;
  } catch (const Error& error) {
    defect = error.what();
  }
}

}  // namespace wheelrepair
