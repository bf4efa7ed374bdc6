#include "cache/valkey_address.hpp"

#include "core/digest.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

constexpr auto npos = std::string_view::npos;

Error refusal(std::string_view reason) {
  return {ErrorCode::bad_option,
          concat("the Valkey address ", reason,
                 "; write valkey[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]")};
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

/// Takes off what follows the last `separator`, if that is not inside an IPv6 address.
bool take_number(std::string_view& text, char separator, std::uint16_t& number) {
  const auto at = text.rfind(separator);
  if (at == npos || text.ends_with(']')) return true;
  const auto parsed = parse_number<std::uint16_t>(text.substr(at + 1));
  number = parsed.value_or(0);
  text = text.substr(0, at);
  return parsed.has_value();
}

}  // namespace

Result<ValkeyAddress> parse_valkey_address(std::string_view text) {
  text = trim(text);
  const auto scheme_end = text.find("://");
  const std::string scheme = scheme_end == npos ? "" : lower_case(text.substr(0, scheme_end));
  ValkeyAddress address{.tls = scheme == "valkeys" || scheme == "rediss"};
  if (!address.tls && scheme != "valkey" && scheme != "redis") {
    return refusal("has no known scheme");
  }
  text.remove_prefix(scheme_end + 3);

  if (const auto at = text.rfind('@'); at != npos) {
    // A word alone is the password, as valkey-cli has it.
    const auto colon = text.substr(0, at).find(':');
    const auto user = unescape(text.substr(0, colon == npos ? 0 : colon));
    const auto password = unescape(text.substr(0, at).substr(colon == npos ? 0 : colon + 1));
    if (!user || !password) return refusal("has a % that is not followed by two hex digits");
    if (!user->empty()) address.user = *user;
    address.password = *password;
    text.remove_prefix(at + 1);
  }

  if (text.ends_with('/')) text.remove_suffix(1);
  if (!take_number(text, '/', address.database)) return refusal("has a bad database number");
  if (!take_number(text, ':', address.port) || address.port == 0) return refusal("has a bad port");
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.empty()) return refusal("has no host");
  address.host = text;
  return address;
}

std::string to_string(const ValkeyAddress& address) {
  const bool is_ipv6 = address.host.find(':') != npos;
  return concat(address.tls ? "valkeys://" : "valkey://",
                is_ipv6 ? concat('[', address.host, ']') : address.host, ':', address.port);
}

}  // namespace kiln
