#include "core/base/codec.hpp"

#include <random>

#include "core/protocol/protocol.hpp"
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
  const std::string old_bytes = from_hex("01000000070100000078").value();
  CHECK(encode(After{7, "x"}) == old_bytes);

  const After read = decode<After>(old_bytes).value();
  CHECK((read.number == 7 && read.text == "x" && read.added.empty()));
}

TEST_CASE("A field that is not known is skipped, unless the message must be read in full",
          "[core]") {
  const std::string nested = encode(std::vector{After{7, "x", {"new"}}, After{8, "y"}});
  using Old = std::vector<Before>;

  CHECK(decode<Old>(nested).value().at(1).text == "y");
  CHECK_THAT(test::error_of(decode_in_full<Old>(nested, "it")).message,
             test::ContainsSubstring("it has a field that"));
  CHECK_THAT(test::error_of(decode_in_full<Old>(nested.substr(1), "it")).message,
             test::ContainsSubstring("it is malformed"));
  CHECK(decode_in_full<Old>(encode(std::vector{After{8, "y"}}), "it").has_value());
}

TEST_CASE("A record's handle is the digest of the bytes that it came in", "[core]") {
  struct LaterRecord {
    Kind kind = Kind::ptx;
    std::string arch = "sm_90";
    std::string toolkit;
    BlobDigest blob;
    std::vector<std::string> kernels;
    LoweredNames names;
    std::vector<std::string> unresolved;
    std::uint32_t registers = 32;
  };
  const std::string later = encode(LaterRecord{});
  CHECK(handle_of(decode<Record>(later).value()) == Handle{sha256(later)});

  // Whatever else decodes has the handle of its own bytes too, and so never that of the original.
  const std::string intact = encode(sample_record());
  unsigned decoded = 0;
  const auto check = [&](const std::string& bytes) {
    const auto record = decode<Record>(bytes);
    if (!record) return;
    ++decoded;
    CHECK(handle_of(*record) == Handle{sha256(bytes)});
  };
  std::mt19937 random{1};
  for (std::size_t at = 0; at < intact.size(); ++at) {
    check(intact.substr(0, at));
    check(intact + std::string(at, '\0'));
    check(std::string{intact}.replace(at, 1, 1, static_cast<char>(random())));
    check(std::string{intact}.replace(at, 1, 1, '\0'));
  }
  CHECK(decoded > intact.size());
}

TEST_CASE("A value that its type does not have does not decode", "[core]") {
  CHECK(decode<Kind>("\x02") == Kind::ltoir);
  CHECK_FALSE(decode<Kind>("\x63"));
  CHECK_FALSE(decode<protocol::BuiltinHeaders>("\x03"));
  CHECK_FALSE(decode<bool>("\x02"));
}

}  // namespace
}  // namespace kiln
