#include "run/signing.hpp"

#include "apply/prepare.hpp"
#include "base/codes.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "pe/signature.hpp"
#include "plan/edits.hpp"

namespace wheelrepair {
namespace {

/// Windows' command line has 32,767 characters.
constexpr std::size_t kLongestCommand = 30'000;
constexpr std::size_t kMostFilesAtOnce = 100;

Path find_signing_tool(const std::string& name, const Environment& environment) {
  const std::vector<Path> found = programs_named(clean_path(name), environment);
  if (found.empty()) {
    throw Error(fmt::format("`--sign` starts with {}, and there is no such program", name),
                "put its folder on PATH, or give its path, in quotes if that has spaces");
  }
  return absolute_path(found.front());
}

/// A signature that cannot be read may still be a good one.
bool lacks_good_signature(const BinaryFile& file) {
  if (file.edit || !file.binary->is_signed()) return true;
  const auto check = pe::check_signature(*file.open_content(), file.binary->image);
  return check && !check->digest_matches;
}

std::vector<std::uint64_t> sizes_of_files(const BinaryFiles& files) {
  std::vector<std::uint64_t> sizes(files.size());
  std::ranges::transform(files, sizes.begin(), &BinaryFile::size);
  return sizes;
}

}  // namespace

Signer::Signer(Strings command, const Environment& environment, Disk& disk, unsigned jobs)
    : command_(std::move(command)),
      environment_(environment),
      disk_(disk),
      jobs_(jobs),
      program_(find_signing_tool(command_.front(), environment)) {}

BinaryFiles Signer::choose(const Graph& graph, const PlanSettings& settings,
                           Diagnostics& warnings) const {
  BinaryFiles files = graph.project->binaries;
  std::erase_if(files, [](const BinaryFile* file) { return !file->binary; });
  for_each_largest_first(sizes_of_files(files), jobs_, [&](std::size_t i) {
    if (!about(files[i]->label, [&] { return lacks_good_signature(*files[i]); }))
      files[i] = nullptr;
  });
  std::erase(files, nullptr);
  std::erase_if(files, [&](const BinaryFile* file) {
    const auto hindrance =
        file->edit ? std::nullopt : why_not_editable(graph, settings, graph.node_of(*file));
    if (hindrance && !has_subject(warnings, file->label)) {
      warnings.push_back({codes::not_signed, file->label,
                          fmt::format("{} stays unsigned: {}", file->label, hindrance->reason),
                          hindrance->remedy});
    }
    return hindrance.has_value();
  });
  return files;
}

void Signer::run_tool(std::span<Copy* const> batch) const {
  Strings arguments(command_.begin() + 1, command_.end());
  Strings labels;
  for (const Copy* copy : batch) {
    arguments.push_back(to_text(copy->path));
    labels.push_back(copy->label);
  }
  // Its other arguments are never shown, since they may hold a password.
  if (const long long code = run_program(program_, arguments, environment_))
    fail("{} ended with exit code {} on {}", file_name(program_), code, abridge(labels));
}

void Signer::read_back(Copy& copy) const {
  const BinaryFile& file = copy.result = BinaryFile::on_this_machine(copy.path);
  const auto refuse = [&](std::string_view what, std::string hint = {}) {
    throw Error(fmt::format("{} came back from {} {}", copy.label, file_name(program_), what),
                std::move(hint));
  };
  if (!file.binary) refuse("unreadable: " + file.defect);
  const std::unique_ptr<Source> bytes = file.open_content();
  const auto signature = pe::check_signature(*bytes, file.binary->image);
  if (!signature || !signature->digest_matches)
    refuse("without a good signature", "the command must sign each of its last arguments in place");
  if (pe::digest_apart_from_signature(*bytes, file.binary->image) != copy.digest)
    refuse("with more changed than its signature");
  disk_.content(*file.on_disk());
}

MemberPtr Signer::with_signature(const BinaryFile& file, const Copy& copy) const {
  const std::shared_ptr<BinaryFile> member = file.clone_binary();
  member->content = copy.result.content;
  member->size = copy.result.size;
  member->binary = copy.result.binary;
  member->edit.reset();
  member->prepared = std::make_shared<const HashedContent>(disk_.content(*member->on_disk()));
  member->sha256 = member->prepared->sha256;
  if (!file.origin) return member;
  Origin origin = *file.origin;
  // The new hash would hide that someone has changed it.
  if (!file.prepared) origin.is_in_place = origin.is_in_place && file.is_untouched();
  origin.sha256_in_wheel = to_hex(member->sha256);
  member->origin = std::make_shared<const Origin>(std::move(origin));
  return member;
}

ProjectPtr Signer::sign(const Graph& graph, const PlanSettings& settings, Notes& notes) {
  Diagnostics warnings;
  const BinaryFiles files = choose(graph, settings, warnings);
  append(notes.warnings, warnings);
  if (files.empty()) return graph.project;
  std::vector<const Copy*> copies;
  BinaryFiles fresh;
  std::vector<Copy*> to_sign;
  for (const BinaryFile* file : files) {
    const auto [entry, is_new] =
        copies_.try_emplace(file->sha256.empty() ? digest_of(*file->open_content()) : file->sha256);
    copies.push_back(&entry->second);
    if (!is_new) continue;
    entry->second = {file->label,
                     folder_.root() / std::to_string(copies_.size()) / to_path(file->name)};
    fresh.push_back(file);
    to_sign.push_back(&entry->second);
  }
  const std::vector<std::uint64_t> sizes = sizes_of_files(fresh);
  for_each_largest_first(sizes, jobs_, [&](std::size_t i) {
    const Path& path = to_sign[i]->path;
    make_folders(path.parent_path());
    unpack(*fresh[i], File(path, File::Mode::create));
    const std::unique_ptr<Source> bytes = FileSnapshot::take(path).open();
    to_sign[i]->digest = pe::digest_apart_from_signature(*bytes, pe::read_image(*bytes));
  });
  for (std::span<Copy* const> rest = to_sign; !rest.empty();) {
    std::size_t count = 0;
    std::size_t length = to_text(program_).size() + join(command_, "\" \"").size();
    for (; count < std::min(rest.size(), kMostFilesAtOnce); ++count) {
      length += to_text(rest[count]->path).size() + 3;
      if (count > 0 && length > kLongestCommand) break;
    }
    run_tool(rest.first(count));
    rest = rest.subspan(count);
  }
  for_each_largest_first(sizes, jobs_, [&](std::size_t i) { read_back(*to_sign[i]); });

  if (std::ranges::any_of(copies, [](const Copy* copy) { return !copy->result.binary; }))
    fail("it shares a file with a wheel that could not be signed");

  Project next = *graph.project;
  for (std::size_t i = 0; i < files.size(); ++i) next.insert(with_signature(*files[i], *copies[i]));
  std::erase_if(notes.warnings,
                [](const Diagnostic& f) { return f.code.is(codes::signature_dropped); });
  drop_record_signatures(next, notes.remarks);
  return share(std::move(next));
}

}  // namespace wheelrepair
