#include "base/text.hpp"

#include <catch2/catch_test_macros.hpp>

#include "base/paths.hpp"
#include "base/version.hpp"

namespace wheelrepair {

TEST_CASE("wildcards ignore case and backtrack") {
  CHECK(matches("mkl_*.dll", "MKL_Core.2.DLL"));
  CHECK(matches("*a*b", "xaxbxb"));
  CHECK(matches("python3??.dll", "python311.dll"));
  CHECK(matches("*", ""));
  CHECK_FALSE(matches("python3??.dll", "python3.dll"));
  CHECK_FALSE(matches("a*b", "abc"));
}

TEST_CASE("versions in folder names sort by value") {
  CHECK(natural_less("v9.2", "v10.0"));
  CHECK(natural_less("2025.3", "latest"));
  CHECK_FALSE(natural_less("v12.10", "v12.9"));
  CHECK(Version::find_in("cuda_cu12-12.1.105") == Version{12, 1});
  CHECK_FALSE(Version::find_in("12.x"));
}

TEST_CASE("printable escapes what a terminal would act on, and nothing else") {
  CHECK(printable("a\x1b[2J\r\n") == R"(a\x1b[2J\x0d\x0a)");
  CHECK(printable("\xc2\x9b") == R"(\xc2\x9b)");  // CSI
  CHECK(printable("\xff\xc0\x80") == R"(\xff\xc0\x80)");
  CHECK(printable("caf\xc3\xa9 \xf0\x9f\x90\x8d") == "caf\xc3\xa9 \xf0\x9f\x90\x8d");
}

TEST_CASE("lists and paths are taken as a Windows shell passes them") {
  CHECK(split_list(R"(a; "b;c" ;;d")") == Strings{"a", "b", "c", "d"});
  CHECK(split_list(R"(a; "b;c" ;;d)") == Strings{"a", "b;c", "d"});
  CHECK(clean_path(R"( "x\my dir\" )") == Path("x") / "my dir");
}

}  // namespace wheelrepair
