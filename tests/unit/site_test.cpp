// Projects that are installed together.
#include <catch2/catch_test_macros.hpp>

#include "sketch.hpp"

namespace wheelrepair {

TEST_CASE("a required project supplies its DLL, and any other does not") {
  Sketch set({"pkg/m.pyd a.dll b.dll", "pkg requires core", "core/a.dll", "other/b.dll"});
  set.repair();
  CHECK(set.binaries() == Strings{"pkg/m.pyd"});
  CHECK(set.graph().loader.borrowed().at("a.dll") == python::Borrowed{"core", "core/a.dll"});
  CHECK(set.problems() == Strings{"missing-dll b.dll"});
}

TEST_CASE("so does a requirement's requirement, even through a cycle") {
  Sketch set({"pkg/m.pyd a.dll", "pkg requires middle", "middle requires core", "core/a.dll",
              "core requires pkg"});
  set.repair();
  CHECK(set.problems().empty());
  CHECK(set.project()->manifest.suppliers == std::set<std::string>{"core"});
}

TEST_CASE("what another project's DLL lacks is bundled under its own name") {
  Sketch set({"pkg/m.pyd a.dll", "pkg requires core", "core/bin/a.dll inner.dll",
              "core/bin/inner.dll b.dll", "libs/b.dll"});
  set.repair();
  CHECK(set.binaries() == Strings{"pkg.libs/b.dll", "pkg/m.pyd"});
  CHECK(set.problems().empty());
}

TEST_CASE("a wheel gets its own C++ runtime, unless it extends torch") {
  Sketch set({"pkg/m.pyd msvcp140.dll", "pkg requires core", "core/msvcp140.dll",
              "ext/e.pyd msvcp140.dll c10.dll", "ext requires torch", "torch/lib/c10.dll",
              "torch/lib/msvcp140.dll", "libs/msvcp140.dll"});
  set.repair();
  set.repair("ext");
  CHECK(set.binaries() == Strings{"pkg.libs/msvcp140-#.dll", "pkg/m.pyd"});
  CHECK(set.binaries("ext") == Strings{"ext/e.pyd"});
}

TEST_CASE("an included DLL goes into the first of the projects only") {
  Sketch set({"ext/e.pyd c10.dll", "ext requires torch", "torch/lib/c10.dll", "libs/x.dll"},
             {.included = {"x.dll"}});
  set.repair("torch");
  set.repair("ext");
  CHECK(set.binaries("torch") == Strings{"torch/lib/c10.dll", "torch/lib/x.dll"});
  CHECK(set.binaries("ext") == Strings{"ext/e.pyd"});
}

TEST_CASE("renaming a DLL that another project imports shows in that one's judgement") {
  Sketch set({"pkg/m.pyd a.dll", "pkg requires core", "core/c.pyd a.dll", "core/a.dll"});
  set.repair();
  CHECK(set.problems().empty());
  set.settings.mangle_existing = {"a.dll"};
  set.apply(mangle, "core");
  CHECK(set.problems() == Strings{"missing-dll a.dll"});
}

TEST_CASE("two builds of one DLL in projects that install together are reported") {
  const auto findings = [](const std::string& second) {
    const Sketch set({"pkg/m.pyd a.dll", "pkg/a.dll", "ext/e.pyd a.dll", second});
    Judgement one = judge(set.site, set.project(), {});
    Judgement other = judge(set.site, set.project("ext"), {});
    judge_namesakes({&one, &other});
    return other.findings.size();
  };
  CHECK(findings("ext/a.dll") == 0);
  CHECK(findings("ext/a.dll kernel32.dll") == 1);
}

}  // namespace wheelrepair
