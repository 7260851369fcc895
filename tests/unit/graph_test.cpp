// The walk, and the judge.
#include <catch2/catch_test_macros.hpp>

#include "sketch.hpp"

namespace wheelrepair {

TEST_CASE("the walk follows every kind of link, and tells who has each DLL") {
  Sketch wheel({"pkg/m.pyd A.DLL kernel32.dll python311.dll", "libs/a.dll ~b.dll nvcuda.dll",
                "libs/b.dll a.dll"});
  const Search search = wheel.search();
  const Graph& graph = search.graph;
  REQUIRE(search.found().size() == 2);
  CHECK(graph.chain(search.found()[1]) == Strings{"pkg/m.pyd", "a.dll", "b.dll"});
  CHECK(node_named(graph, "kernel32.dll").is(Supplier::system));
  CHECK(node_named(graph, "python311.dll").is(Supplier::interpreter));
  CHECK(node_named(graph, "nvcuda.dll").is(Supplier::driver));
}

TEST_CASE("the wheel's own copy comes before this machine's") {
  CHECK(Sketch({"pkg/m.pyd a.dll", "pkg/lib/a.dll", "libs/a.dll"}).search().found().empty());
}

TEST_CASE("the walk stops at an excluded DLL") {
  Sketch wheel({"pkg/m.pyd a.dll", "libs/a.dll b.dll", "libs/b.dll"}, {.excluded = {"A*"}});
  const Search search = wheel.search();
  CHECK(node_named(search.graph, "a.dll").is(Supplier::user));
  CHECK(search.found().empty());
}

TEST_CASE("a binary that nothing reaches is in the graph, and its needs are not bundled") {
  const Strings lines = {"pkg/m.pyd", "pkg/plugin.dll a.dll", "libs/a.dll"};
  Sketch wheel(lines);
  const Search search = wheel.search();
  REQUIRE(search.graph.unreached().size() == 1);
  CHECK(search.graph.nodes[search.graph.unreached()[0]].needs.size() == 1);
  CHECK(search.found().empty());
  CHECK(Sketch(lines, {.analyses_libraries = true}).search().found().size() == 1);
}

TEST_CASE("the judge takes nothing from this machine") {
  Sketch wheel({"pkg/m.pyd a.dll b.dll", "libs/a.dll"});
  CHECK(wheel.problems() == Strings{"missing-dll a.dll", "missing-dll b.dll"});
  wheel.repair();
  CHECK(wheel.problems() == Strings{"missing-dll b.dll"});
}

TEST_CASE("a DLL in another folder is unreachable until a snippet registers that") {
  Sketch wheel({"pkg/m.pyd a.dll", "pkg/lib/a.dll"});
  CHECK(wheel.problems() == Strings{"unreachable-dll pkg/lib/a.dll"});
  wheel.apply(add_loaders);
  CHECK(wheel.problems().empty());
  CHECK(wheel.graph().loader.registers("pkg/lib"));
}

TEST_CASE("two OpenMP runtimes that refuse each other are reported") {
  const auto problems = [](const std::string& second) {
    return Sketch({"pkg/m.pyd libiomp5md.dll " + second, "pkg/libiomp5md.dll", "pkg/" + second})
        .problems();
  };
  CHECK(problems("libomp.dll") == Strings{"multiple-openmp pkg/libomp.dll"});
  CHECK(problems("vcomp140.dll").empty());
}

}  // namespace wheelrepair
