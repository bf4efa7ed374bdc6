#include "cache/shared/valkey/address.hpp"

#include "core/base/digest.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view sentinel_suffix = "+sentinel";
constexpr std::uint16_t server_port = 6379;
constexpr std::uint16_t sentinel_port = 26379;

Error refusal(std::string_view reason) {
  return {
      ErrorCode::bad_option,
      fmt::format(
          "the Valkey address {}; write valkey[s]://[[USER]:PASSWORD@]HOST[:PORT][,...][/DATABASE] "
          "or valkey[s]+sentinel://[[USER]:PASSWORD@]HOST[:PORT][,...]/NAME[/DATABASE]",
          reason)};
}

std::optional<std::string> unescape(std::string_view text) {
  std::string plain;
  for (auto at = text.find('%'); at != npos; at = text.find('%')) {
    const auto byte = from_hex(text.substr(at + 1, 2));
    if (!byte || byte->empty()) return std::nullopt;
    plain.append(text.substr(0, at)).append(*byte);
    text.remove_prefix(at + 3);
  }
  return plain.append(text);
}

/// Takes off the text up to the next slash, and the slash.
std::string_view take_segment(std::string_view& text) {
  const std::string_view segment = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(segment.size() + 1, text.size()));
  return segment;
}

std::optional<ValkeyLogin> parse_login(std::string_view text) {
  // A word alone is the password, as valkey-cli has it.
  const auto colon = text.find(':');
  const auto user = unescape(text.substr(0, colon == npos ? 0 : colon));
  const auto password = unescape(text.substr(colon == npos ? 0 : colon + 1));
  if (!user || !password) return std::nullopt;
  ValkeyLogin login{.password = *password};
  if (!user->empty()) login.user = *user;
  return login;
}

}  // namespace

Result<ValkeyAddress> parse_valkey_address(std::string_view text) {
  text = trim(text);
  const auto scheme_end = text.find("://");
  std::string scheme = scheme_end == npos ? "" : lower_case(text.substr(0, scheme_end));
  const bool has_sentinels = scheme.ends_with(sentinel_suffix);
  if (has_sentinels) scheme.resize(scheme.size() - sentinel_suffix.size());
  ValkeyAddress address{.tls = scheme == "valkeys" || scheme == "rediss"};
  if (!address.tls && scheme != "valkey" && scheme != "redis") {
    return refusal("has no known scheme");
  }
  text.remove_prefix(scheme_end + 3);

  if (const auto at = text.rfind('@'); at != npos) {
    const auto login = parse_login(text.substr(0, at));
    if (!login) return refusal("has a % that is not followed by two hex digits");
    address.login = *login;
    text.remove_prefix(at + 1);
  }

  for (const std::string_view part : split(take_segment(text), ',')) {
    const auto host = parse_host_port(part, has_sentinels ? sentinel_port : server_port);
    if (!host || host->port == 0) return refusal("has a bad host or port");
    address.hosts.push_back(*host);
  }
  if (address.hosts.empty()) return refusal("has no host");

  if (has_sentinels) {
    address.primary_name = unescape(take_segment(text)).value_or("");
    if (address.primary_name.empty()) return refusal("lacks the name of the Sentinels' primary");
  }
  if (!text.empty()) {
    const auto database = parse_number<std::uint16_t>(take_segment(text));
    if (!database || !text.empty()) return refusal("has a bad database number");
    address.database = *database;
  }
  return address;
}

std::string to_string(const ValkeyAddress& address) {
  std::vector<std::string> hosts(address.hosts.size());
  std::ranges::transform(address.hosts, hosts.begin(),
                         [](const HostPort& host) { return to_string(host); });
  const std::string_view scheme = address.tls ? "valkeys" : "valkey";
  if (address.primary_name.empty()) return fmt::format("{}://{}", scheme, join(hosts, ","));
  return fmt::format("{}{}://{}/{}", scheme, sentinel_suffix, join(hosts, ","),
                     printable(address.primary_name));
}

}  // namespace kiln
