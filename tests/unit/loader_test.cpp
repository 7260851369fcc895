#include <catch2/catch_test_macros.hpp>

#include "loader/model.hpp"
#include "python/prologue.hpp"

namespace wheelrepair {

using enum Obstacle::Kind;
using enum Obstacle::Effect;

TEST_CASE("an import needs its folder registered, and a delay import its DLL loaded") {
  LoaderModel model;
  const Load import{EdgeKind::import, "pkg/m.pyd", "pkg.libs/a.dll"};
  const Load delay{EdgeKind::delay, "pkg/m.pyd", "pkg.libs/a.dll"};
  CHECK_FALSE(model.obstacle({EdgeKind::import, "pkg/m.pyd", "PKG/a.dll"}));
  CHECK(model.obstacle(import) == Obstacle{other_folder, fails});
  CHECK(model.obstacle(delay) == Obstacle{opened_later, fails});
  model.add({.folders = {"Pkg.libs"}});
  CHECK_FALSE(model.obstacle(import));
  CHECK(model.obstacle(delay) == Obstacle{opened_later, may_fail});
  model.add({.preload = {"pkg.libs/A.dll"}});
  CHECK_FALSE(model.obstacle(delay));
  Load by_program = import;
  by_program.in_program = true;
  CHECK(model.obstacle(by_program) == Obstacle{other_folder, fails});
}

TEST_CASE("a package loads its folder in NTFS's order, where _ follows the letters") {
  LoaderModel model({true, "torch/lib"});
  for (const char* path : {"torch/lib/a_b.dll", "torch/lib/ab.dll"})
    model.add(python::Action{.path = path, .on_import_of = "torch", .is_listed = true});
  const auto hidden = [&](std::string_view importer, std::string_view dll) {
    return model.obstacle({.importer = importer, .dll = dll, .load_flags = 0x800});
  };
  CHECK(hidden("torch/lib/a_b.dll", "torch/lib/ab.dll") == Obstacle{load_flags, passes_by_luck});
  CHECK(hidden("torch/lib/ab.dll", "torch/lib/a_b.dll") == Obstacle{load_flags, may_fail});
}

TEST_CASE("a snippet reads back as the loader that it was made from") {
  const python::Loader loader{{"", "p'kg.libs ü数#\\"},
                              {"a/b.dll"},
                              {"a/c.dll", "a/b.dll"},
                              {"torch"},
                              {{"mkl", "Library/bin/mkl_rt.2.dll"}},
                              true};
  CHECK(python::inspect_source(python::make_snippet(loader, 1)).loader == loader);
}

TEST_CASE("comments and prose load no DLL") {
  for (const char* source : {"# CDLL(x)", "'Use CDLL(x).'", "x = '#'  # os.add_dll_directory"}) {
    CHECK_FALSE(python::inspect_source(source).loads_dlls_itself);
  }
  for (const char* source :
       {"x = '#'; CDLL(x)", "# it's\nWinDLL(x)", "getattr(os, 'add_dll_directory')(x)"}) {
    CHECK(python::inspect_source(source).loads_dlls_itself);
  }
}

}  // namespace wheelrepair
