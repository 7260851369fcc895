// Mangling, copying and splitting.
#include <catch2/catch_test_macros.hpp>

#include "base/error.hpp"
#include "plan/split.hpp"
#include "sketch.hpp"

namespace wheelrepair {
namespace {

Strings repaired(const Strings& lines, const Manifest& premises = {}) {
  Sketch wheel(lines, premises);
  wheel.repair();
  return wheel.binaries();
}

/// Each DLL of this machine packs to 10 kB, and every other file to nothing.
std::vector<Strings> parts_below(std::uint64_t limit, Sketch& wheel) {
  const auto pack = [](const ProjectPtr& project) {
    Project packed = *project;
    for (const BinaryFile* file : project->binaries) {
      const auto copy = file->clone();
      copy->packed_size = file->is_added() ? 10'000 : 0;
      packed.insert(copy);
    }
    return share(std::move(packed));
  };
  wheel.settings.mangle = false;
  wheel.repair();
  const std::vector<ProjectPtr> outputs = split(wheel.planner, wheel.project(), {limit, 6, pack});
  wheel.site.replace(wheel.project(), outputs.back());
  std::vector<Strings> parts;
  for (const ProjectPtr& output : outputs) {
    if (output->is_companion) wheel.site.add(output);
    Strings& names = parts.emplace_back();
    for (const BinaryFile* file : output->binaries) names.push_back(file->name);
  }
  return parts;
}

}  // namespace

TEST_CASE("a step that has nothing to do gives the project itself") {
  Sketch wheel({"pkg/m.pyd a.dll", "pkg/a.dll"});
  for (const auto step : {mangle, copy_home, clear_load_flags, add_loaders, serve_programs})
    CHECK(step(wheel.planner, wheel.project()) == wheel.project());
}

TEST_CASE("an added DLL is renamed, and its importers follow") {
  Sketch wheel({"pkg/m.pyd a.dll", "libs/a.dll ~b.dll", "libs/b.dll"});
  wheel.repair();
  CHECK(wheel.binaries() == Strings{"pkg.libs/a-#.dll", "pkg.libs/b-#.dll", "pkg/m.pyd"});
  CHECK(wheel.problems().empty());
  CHECK(wheel.graph().loader.preloads(wheel.project()->binaries[1]->name));
}

TEST_CASE("a name stands for what the DLL imports too") {
  const auto name_of_a = [](const std::string& b) {
    Sketch wheel({"pkg/m.pyd a.dll", "libs/a.dll b.dll", b});
    wheel.repair();
    return wheel.project()->binaries[0]->name;
  };
  CHECK(name_of_a("libs/b.dll") == name_of_a("libs/b.dll"));
  CHECK(name_of_a("libs/b.dll") != name_of_a("libs/b.dll kernel32.dll"));
}

TEST_CASE("a DLL keeps its name if anything would ask for that") {
  const Strings kept = {"pkg.libs/a.dll", "pkg/m.pyd"};
  CHECK(repaired({"pkg/m.pyd a.dll ?a.dll", "libs/a.dll"}) == kept);
  CHECK(repaired({"pkg/m.pyd a.dll", "libs/a.dll"}, {.included = {"a.dll"}}) == kept);
  CHECK(has(repaired({"pkg/m.pyd a.dll", "pkg/plugin.dll a.dll", "libs/a.dll"}), kept[0]));
}

TEST_CASE("an importer that cannot be patched keeps its imports' names, and no others") {
  Sketch wheel({"pkg/m.pyd a.dll", "libs/a.dll b.dll", "libs/b.dll"});
  wheel.planner.patcher = [](const BinaryFile& file, const pe::Edits&) {
    if (file.name == "a.dll") fail("no room");
    return pe::Patch();
  };
  wheel.repair();
  CHECK(wheel.binaries() == Strings{"pkg.libs/a-#.dll", "pkg.libs/b.dll", "pkg/m.pyd"});
  CHECK(wheel.planner.notes.kept_because.at("b.dll") ==
        "a.dll needs it and cannot be patched (no room)");
}

TEST_CASE("the C++ runtime is bundled under both names if only some importers can follow") {
  CHECK(repaired({"pkg/m.pyd msvcp140.dll", "pkg/plugin.dll msvcp140.dll", "libs/msvcp140.dll"}) ==
        Strings{"pkg.libs/msvcp140-#.dll", "pkg.libs/msvcp140.dll", "pkg/m.pyd", "pkg/plugin.dll"});
}

TEST_CASE("a program gets copies of what Python needs too, and the rest itself") {
  Sketch wheel({"pkg/m.pyd a.dll", "pkg/bin/t.exe a.dll b.dll vcruntime140.dll", "libs/a.dll",
                "libs/b.dll", "libs/vcruntime140.dll"},
               {.analyses_programs = true});
  wheel.repair();
  CHECK(wheel.binaries() == Strings{"pkg.libs/a-#.dll", "pkg/bin/a-#.dll", "pkg/bin/b-#.dll",
                                    "pkg/bin/t.exe", "pkg/bin/vcruntime140.dll", "pkg/m.pyd"});
  const BinaryFiles& files = wheel.project()->binaries;
  CHECK(files[1]->origin->copy_of == files[0]->path);
  CHECK(wheel.problems().empty());
}

TEST_CASE("a copy takes along the neighbour that it mentions") {
  CHECK(repaired({"pkg/t.exe a.dll", "pkg/lib/a.dll ?plug.dll", "pkg/lib/plug.dll", "pkg/m.pyd"},
                 {.analyses_programs = true}) == Strings{"pkg/a.dll", "pkg/lib/a.dll",
                                                         "pkg/lib/plug.dll", "pkg/m.pyd",
                                                         "pkg/plug.dll", "pkg/t.exe"});
}

TEST_CASE("a copy is renamed with its original") {
  Sketch wheel({"pkg/m.pyd a.dll", "pkg/lib/a.dll", "pkg/bin/t.exe a.dll"},
               {.analyses_programs = true});
  wheel.repair();
  wheel.settings.mangle_existing = {"a.dll"};
  wheel.apply(mangle);
  CHECK(wheel.binaries() ==
        Strings{"pkg/bin/a-#.dll", "pkg/bin/t.exe", "pkg/lib/a-#.dll", "pkg/m.pyd"});
  CHECK(wheel.problems().empty());
}

TEST_CASE("a package that keeps its DLLs in one folder gets a copy of any other") {
  Sketch wheel({"torch/lib/c.dll a.dll", "torch/bin/a.dll"});
  wheel.repair("torch");
  CHECK(wheel.binaries("torch") ==
        Strings{"torch/bin/a.dll", "torch/lib/a.dll", "torch/lib/c.dll"});
}

TEST_CASE("a split fills companions, and the main wheel still reaches every DLL") {
  const Strings lines = {"pkg/m.pyd a.dll b.dll", "libs/a.dll c.dll", "libs/b.dll", "libs/c.dll"};
  Sketch fits(lines);
  CHECK(parts_below(40'000, fits).size() == 1);
  Sketch wheel(lines);
  CHECK(parts_below(25'000, wheel) == std::vector<Strings>{{"a.dll", "b.dll"}, {"c.dll", "m.pyd"}});
  CHECK(wheel.problems().empty());
  CHECK(node_named(wheel.graph(), "a.dll").dependency->is_companion);
}

TEST_CASE("a DLL and the one that it mentions are not parted from their folder") {
  Sketch wheel({"pkg/m.pyd a.dll b.dll c.dll", "libs/a.dll", "libs/b.dll ?c.dll", "libs/c.dll"});
  CHECK(parts_below(25'000, wheel) == std::vector<Strings>{{"b.dll", "c.dll"}, {"a.dll", "m.pyd"}});
}

TEST_CASE("a limit that one DLL cannot meet is refused") {
  Sketch wheel({"pkg/m.pyd a.dll", "libs/a.dll"});
  CHECK_THROWS_AS(parts_below(9'000, wheel), Error);
}

}  // namespace wheelrepair
