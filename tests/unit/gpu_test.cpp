#include <catch2/catch_test_macros.hpp>

#include "base/error.hpp"
#include "built_in.hpp"
#include "gpu/support.hpp"

namespace wheelrepair {
namespace {

std::string capabilities_in(const Strings& values) {
  Strings texts;
  for (const Version card : parse_gpus(catalog(), values).cards) texts.push_back(card.text());
  return join(texts, " ");
}

}  // namespace

TEST_CASE("--gpu takes every spelling") {
  CHECK(capabilities_in({"3.5", "sm_35", "35", "Kepler", "compute_35", "35-real"}) == "3.5");
  CHECK(capabilities_in({"5.0;6.1+PTX 9.0a", "sm_120", "5.2(5.0)"}) == "5.0 6.1 9.0 12.0 5.2");
  CHECK(capabilities_in({"3", "12"}) == "3.0 12.0");
  for (const char* value :
       {"", "-", "0", "fast", "3.5.1", "0.0", "GTX", "Ti", "GTX 580", "580", "Black"})
    CHECK_THROWS_AS(parse_gpus(catalog(), {value}), UsageError);
}

TEST_CASE("--gpu takes the names of cards") {
  CHECK(capabilities_in({"K80", "tesla k80", "Tesla-K80"}) == "3.7");
  CHECK(capabilities_in({"GTX 780", "gtx780ti", "780 Ti", "Tesla K40c", "Titan"}) == "3.5");
  CHECK(capabilities_in({"NVIDIA GeForce GTX 1060 6GB", "1080", "TITAN X (Pascal)"}) == "6.1");
  CHECK(capabilities_in({"GeForce GTX TITAN X", "Tesla P100-PCIE-16GB"}) == "5.2 6.0");
  CHECK(capabilities_in({"3.0 GTX 750 Ti K80 8.6"}) == "3.0 5.0 3.7 8.6");
  CHECK(capabilities_in({"Quadro RTX 6000", "NVIDIA RTX 6000 Ada Generation"}) == "7.5 8.9");
  CHECK(capabilities_in({"GT 640"}) == "3.0 3.5");
}

TEST_CASE("cubins serve their major version, and PTX what a driver can compile") {
  const auto support = [](pe::GpuTarget target, Version card, const Releases& built_with = {}) {
    pe::GpuCode code;
    code.registered[{target}] = 1;
    return judge_gpu_code(catalog(), code, GpuRule::most_containers, card, built_with).support;
  };
  using enum pe::GpuTarget::Kind;
  CHECK(support({cubin, {3, 5}}, {3, 7}) == GpuSupport::cubin);
  CHECK(support({cubin, {3, 7}}, {3, 5}) == GpuSupport::none);
  CHECK(support({cubin, {3, 5}}, {5, 0}) == GpuSupport::none);
  CHECK(support({ptx, {3, 5}, 0, {7, 4}}, {3, 5}) == GpuSupport::ptx);
  CHECK(support({ptx, {3, 5}, 0, {7, 8}}, {3, 5}) == GpuSupport::none);
  CHECK(support({ptx, {3, 5}, 0, {7, 8}}, {5, 0}) == GpuSupport::ptx);
  CHECK(support({ptx, {3, 5}}, {3, 5}, {{catalog().fatbin_toolkit, 11, 8}}) == GpuSupport::none);
  CHECK(support({ptx, {3, 5}}, {3, 5}) == GpuSupport::unknown);
  CHECK(support({ptx, {9, 0}, 'a', {8, 0}}, {10, 0}) == GpuSupport::none);
  CHECK(support({ptx, {10, 0}, 'f', {8, 8}}, {10, 3}) == GpuSupport::ptx);
  CHECK(support({ptx, {10, 0}, 'f', {8, 8}}, {12, 0}) == GpuSupport::none);
}

}  // namespace wheelrepair
