#include "wheel/metadata.hpp"

#include <catch2/catch_test_macros.hpp>

#include "base/error.hpp"
#include "wheel/container.hpp"
#include "wheel/record.hpp"

namespace wheelrepair {

TEST_CASE("a wheel's name gives its project and tags") {
  const WheelName name = WheelName::parse("My_Pkg-1.0+cu118-2-cp38.cp310-abi3-WIN32.WHL");
  CHECK(name.distribution == "My_Pkg");
  CHECK(name.tags.arch() == Arch::x86);
  CHECK(name.tags.oldest_python() == Version{3, 8});
  CHECK_THROWS_AS(WheelName::parse("torch.whl"), Error);
}

TEST_CASE("torch's CUDA version is read however the file is written") {
  CHECK(torch_cuda_version("__version__ = '2.7.1'\ncuda = '11.8'\n") == Version{11, 8});
  CHECK(torch_cuda_version("\xef\xbb\xbf"
                           "cuda: Optional[str] = \"12.1.105\"\r\n") == Version{12, 1});
  CHECK_FALSE(torch_cuda_version("cuda: str | None = None  # was '11.8'\nhip = '6.2'\n"));
}

TEST_CASE("requirements end where the description starts") {
  CHECK(
      required_projects("Name: x\r\nrequires-dist: Torch (>=2)\r\nRequires-Dist: a_b[c]; x\r\n\r\n"
                        "Requires-Dist: prose\r\n") == Strings{"torch", "a-b"});
}

TEST_CASE("RECORD is CSV") {
  const std::vector<RecordRow> rows = {{"a,\"b\"\n.py", "sha256=x", "1"}, {"RECORD", "", ""}};
  CHECK(format_row(rows[0]) == "\"a,\"\"b\"\"\n.py\",sha256=x,1\n");
  CHECK(parse_record(format_row(rows[0]) + "\r\nRECORD,,") == rows);
}

TEST_CASE("member names cannot leave the wheel") {
  CHECK(clean_member_name(R"(./a\b//c.py)") == "a/b/c.py");
  for (const char* name : {"../x", "a/../../x", "/x", R"(\x)", "C:x", "a/.. /x", "a:stream", "."}) {
    CHECK_THROWS_AS(clean_member_name(name), Error);
  }
}

}  // namespace wheelrepair
