#include "resolve/choice.hpp"

#include <catch2/catch_test_macros.hpp>

namespace wheelrepair {
namespace {

using Kind = Verdict::Kind;
using Place = SearchFolder::Kind;

BinaryFile make_dll(const Strings& exports = {}, const std::string& version = "",
                    Arch arch = Arch::x64) {
  pe::Binary binary;
  binary.arch = arch;
  binary.info.version = version;
  for (const std::string& name : exports)
    binary.exports.name_hashes.push_back(std::hash<std::string_view>()(name));
  std::ranges::sort(binary.exports.name_hashes);
  BinaryFile file = BinaryFile::named("pkg/a.dll");
  file.binary = std::make_shared<const pe::Binary>(binary);
  return file;
}

}  // namespace

/// Folders that each hold one a.dll, none of them on a real disk.
struct Machine {
  void add(const std::string& folder, BinaryFile file, Place kind = Place::discovered,
           const Releases& releases = {}) {
    locations.folders.push_back({folder, folder, folder, kind, releases, {{"a.dll", "a.dll"}}});
    disk.put(Path(folder) / "a.dll", std::move(file));
  }

  std::string winner() {
    const Choice choice = choose(wanted, locations, disk);
    return choice.chosen() != nullptr ? choice.chosen()->folder->label : "none";
  }

  Verdict verdict(std::size_t folder) {
    return appraise(wanted, locations.folders.at(folder), disk);
  }

  Toolkit toolkit{.name = "Kit"};
  Family family{.name = "A"};
  Wanted wanted{.name = "a.dll", .family = &family};
  Locations locations;
  Disk disk;
};

TEST_CASE_METHOD(Machine, "the first usable copy wins") {
  add("damaged", BinaryFile::named("a.dll"));
  add("x86", make_dll({}, "", Arch::x86));
  CHECK(winner() == "none");
  add("first", make_dll());
  add("second", make_dll());
  CHECK(winner() == "first");
  CHECK(verdict(0).kind == Kind::unfit);
  CHECK(choose(wanted, locations, disk).candidates.back().verdict.kind == Kind::not_needed);
}

TEST_CASE_METHOD(Machine, "the copy that meets most demands wins") {
  const pe::Binary importer;
  const pe::Link link{.symbols = {"f", "g"}};
  wanted.demands = {{&importer, &link}};
  add("neither", make_dll());
  add("one", make_dll({"g"}));
  CHECK((winner() == "one" && verdict(0).shortfall == 2));
  add("both", make_dll({"f", "g"}));
  CHECK(winner() == "both");
}

TEST_CASE_METHOD(Machine,
                 "a toolkit's DLL comes from the wheel's release, unless the user names another") {
  family.installation = Installation::toolkit;
  family.toolkit = &toolkit;
  wanted.release = Release{&toolkit, 11, 8};
  add("11.4", make_dll(), Place::discovered, {{&toolkit, 11, 4}});
  CHECK(winner() == "none");
  add("unknown", make_dll());
  CHECK(winner() == "unknown");
  add("11.8", make_dll(), Place::discovered, {{&toolkit, 11, 8}});
  CHECK(winner() == "11.8");
  locations.folders[0].kind = Place::root_flag;
  CHECK(winner() == "11.4");
}

TEST_CASE_METHOD(Machine, "a family stays in one installation") {
  family.installation = Installation::folder;
  add("first", make_dll());
  add("second", make_dll());
  wanted.pinned = "second";
  CHECK((winner() == "second" && verdict(0).kind == Kind::other_installation));
  wanted.pinned.reset();
  wanted.banned = {"first"};
  CHECK((winner() == "second" && verdict(0).kind == Kind::unfit));
}

TEST_CASE_METHOD(Machine, "a part in the wheel picks its own release") {
  family.installation = Installation::folder;
  family.never_edit = true;
  const BinaryFile part = make_dll({}, "2.0");
  wanted.parts_in_wheel = {&part};
  add("older", make_dll({}, "1.0"));
  CHECK((winner() == "older" && verdict(0).unlike_part == &part));
  family.same_version = true;
  CHECK(winner() == "none");
  add("same", make_dll({}, "2.0"));
  CHECK((winner() == "same" && find_origin(part, wanted, locations, disk)->label == "same"));
}

TEST_CASE_METHOD(Machine, "only --include takes what is forbidden, or Windows' own") {
  wanted.family = nullptr;
  wanted.forbidden_folders = {"debug_*"};
  add("vc/debug_nonredist/x64", make_dll());
  BinaryFile microsofts = make_dll();
  pe::Binary binary = *microsofts.binary;
  binary.info.company = "Microsoft Corporation";
  microsofts.binary = std::make_shared<const pe::Binary>(binary);
  add("System32", microsofts, Place::windows);
  add("SysWOW64", make_dll(), Place::windows);
  CHECK((verdict(0).kind == Kind::forbidden && verdict(1).kind == Kind::windows_own));
  CHECK(verdict(2).kind == Kind::stray);
  wanted.is_included = true;
  CHECK((verdict(0).kind == Kind::usable && verdict(1).kind == Kind::usable));
}

}  // namespace wheelrepair
