#include "core/codec.hpp"

#include <random>

#include "core/protocol.hpp"
#include "tests/support/matchers.hpp"

namespace kiln {
namespace {

Record sample_record() {
  return {.kind = Kind::ltoir,
          .arch = "sm_90",
          .toolkit = "13.2",
          .blob = digest_of("bytes"),
          .kernels = {"k"},
          .names = {{"scale<float>", "_Z5scaleIfEvPT_"}}};
}

struct Before {
  std::uint32_t number = 0;
  std::string text;
};

struct After {
  std::uint32_t number = 0;
  std::string text;
  std::vector<std::string> added;
};

TEST_CASE("A value comes back from its encoding", "[core]") {
  CHECK(decode<Record>(encode(sample_record())) == sample_record());

  const protocol::Reply need = protocol::Need{.paths = {"", "a"}, .ran_job = true};
  const auto decoded = std::get<protocol::Need>(decode<protocol::Reply>(encode(need)).value());
  CHECK(decoded.paths == std::vector<std::string>{"", "a"});
  CHECK(decoded.ran_job);
}

TEST_CASE("The encoding has the documented bytes", "[core]") {
  CHECK(to_hex(encode(Before{258, "hi"})) == "020000000201020000006869");
  CHECK(encode(Before{}).empty());
}

TEST_CASE("A struct can grow at its end without changing old bytes", "[core]") {
  CHECK(encode(After{7, "x"}) == encode(Before{7, "x"}));
  CHECK(decode<Before>(encode(After{7, "x", {"new"}}))->text == "x");
}

TEST_CASE("Damaged bytes never decode to the record that they were", "[core]") {
  const std::string intact = encode(sample_record());
  std::mt19937 random{1};
  for (std::size_t at = 0; at < intact.size(); ++at) {
    std::string flipped = intact;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 + random() % 255));
    CHECK(decode<Record>(flipped) != sample_record());
    CHECK(decode<Record>(intact.substr(0, at)) != sample_record());
  }
}

TEST_CASE("A kind without a name does not decode", "[core]") {
  CHECK(decode<Kind>("\x02") == Kind::ltoir);
  CHECK_FALSE(decode<Kind>("\x63"));
}

}  // namespace
}  // namespace kiln
