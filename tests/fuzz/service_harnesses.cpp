#include "cache/sets/set_archive.hpp"
#include "cache/shared/valkey/address.hpp"
#include "client/transport/server_address.hpp"
#include "core/base/codec.hpp"
#include "core/compression/compression.hpp"
#include "service/api/tokens.hpp"
#include "service/daemon/units.hpp"
#include "service/kinds/compile/json_request.hpp"
#include "service/kinds/link/json_request.hpp"
#include "tests/fuzz/harness.hpp"

namespace kiln::fuzz {
namespace {

std::string with_checksum(std::string_view body) {
  return fmt::format("kiln set 1\n{}{}", digest_of(body).view(), body);
}

std::string table_of_contents(std::string_view entry) {
  return encode(std::vector<std::string>{"set", compress(entry)});
}

/// No mutation gets past a checksum, so the bytes also stand for what each layer holds.
void feed_exports(std::string_view bytes) {
  for (const std::string& file :
       {std::string{bytes}, with_checksum(bytes), with_checksum(table_of_contents(bytes))}) {
    const auto archive = read_archive(file);
    if (!archive) continue;
    for (const auto& [member, output] : archive->entries) {
      expect(std::ranges::equal(output.products, output.outcome.handles, is_intact));
    }
  }
}

Seeds export_seeds() {
  SetArchive::Entry entry{.member = {.reads = digest_of(ReadSet{})}};
  entry.output.add({{.arch = "sm_90", .blob = digest_of("code"), .kernels = {"k"}}, "code"});
  const std::string body = table_of_contents(encode(entry));
  return {encode(entry), body, with_checksum(body)};
}

template <class Parse>
void refuses_cleanly(Parse parse, std::string_view body) {
  try {
    parse(std::string{body});
  } catch (const Failure& failure) {
    expect(failure.error().code != ErrorCode::internal);
    expect(to_valid_utf8(failure.error().message) == failure.error().message);
  }
}

/// JSON bodies, and the short texts that configure a service or a client.
void feed_requests(std::string_view bytes) {
  refuses_cleanly(compile_from_json, bytes);
  refuses_cleanly(link_from_json, bytes);
  if (const auto address = parse_server_address(bytes)) {
    expect(to_string(parse_server_address(to_string(*address)).value()) == to_string(*address));
  }
  if (const auto address = parse_valkey_address(bytes)) expect(!address->hosts.empty());
  if (const auto tokens = api::Tokens::parse(bytes)) expect(!tokens->find(""));
  if (const auto duration = parse_duration(bytes)) expect(duration->count() >= 0);
  if (const auto size = parse_size(bytes)) expect(parse_size(std::to_string(*size)).has_value());
}

Seeds request_seeds() {
  return {R"({"source": "\u00e9", "options": ["-G"], "headers": {"a.h": ""}, "emit": "ptx"})",
          fmt::format("{{\"inputs\": [{{\"base64\": \"AAEC\", \"label\": \"a\"}}, \"{}\"], "
                      "\"keep_globals\": [], \"toolkit\": null}}",
                      to_string(Handle{})),
          "https://[::1]:8443/kiln",
          "unix:/run/kiln.sock",
          "valkeys://user:p%40ss@cache:6380/2",
          "valkey+sentinel://:pass@first,[::1]:26380/main/2",
          "# Tokens\n0123456789abcdef0123456789abcdef team compile\n",
          "1.5 GiB",
          "250ms"};
}

}  // namespace

const Harness exports{"exports", feed_exports, export_seeds};
const Harness requests{"requests", feed_requests, request_seeds};

}  // namespace kiln::fuzz
