#include "cache/shared/valkey/address.hpp"

#include <boost/url/pct_string_view.hpp>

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
  const auto escaped = boost::urls::make_pct_string_view(text);
  return escaped ? std::optional{escaped->decode()} : std::nullopt;
}

/// Takes off the text up to the next slash, and the slash.
std::string_view take_segment(std::string_view& text) {
  const std::string_view segment = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(segment.size() + 1, text.size()));
  return segment;
}

std::optional<ValkeyLogin> parse_login(std::string_view text) {
  // Without a colon the text is the password, as in valkey-cli.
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
  UrlParts url = UrlParts::of(trim(text), UrlParts::UserInfo::allowed);
  std::string scheme = lower_case(url.scheme.value_or(""));
  const bool has_sentinels = scheme.ends_with(sentinel_suffix);
  if (has_sentinels) scheme.resize(scheme.size() - sentinel_suffix.size());
  ValkeyAddress address{.tls = scheme == "valkeys" || scheme == "rediss"};
  if (!address.tls && scheme != "valkey" && scheme != "redis") {
    return refusal("has no known scheme");
  }

  if (url.user_info) {
    const auto login = parse_login(*url.user_info);
    if (!login) return refusal("has a % that is not followed by two hex digits");
    address.login = *login;
  }

  for (const std::string_view part : split(url.hosts, ',')) {
    const auto host = parse_host_port(part, has_sentinels ? sentinel_port : server_port);
    if (!host || host->port == 0) return refusal("has a bad host or port");
    address.hosts.push_back(*host);
  }
  if (address.hosts.empty()) return refusal("has no host");

  take_segment(url.path);  // The first slash.
  if (has_sentinels) {
    address.primary_name = unescape(take_segment(url.path)).value_or("");
    if (address.primary_name.empty()) return refusal("lacks the name of the Sentinels' primary");
  }
  if (!url.path.empty()) {
    const auto database = parse_number<std::uint16_t>(take_segment(url.path));
    if (!database || !url.path.empty()) return refusal("has a bad database number");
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
