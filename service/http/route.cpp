#include "service/http/route.hpp"

#include "core/base/digest.hpp"

namespace kiln::http {
namespace {

/// What stands for the braces, or nothing at all if the path does not fit.
std::optional<std::string_view> fit(std::string_view pattern, std::string_view path) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos) {
    return pattern == path ? std::optional<std::string_view>{""} : std::nullopt;
  }
  const std::string_view after = pattern.substr(pattern.find('}') + 1);
  if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
  const std::string_view rest = path.substr(open);
  const std::string_view segment = rest.substr(0, rest.find('/'));
  if (segment.empty() || rest.substr(segment.size()) != after) return std::nullopt;
  return segment;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    const auto byte = from_hex(text.substr(at + 1, 2));
    const bool escaped = byte && byte->size() == 1;
    decoded.append(text.substr(0, at)).append(escaped ? *byte : "%");
    text.remove_prefix(at + (escaped ? 3 : 1));
  }
  return decoded.append(text);
}

}  // namespace

Match match(const Routes& routes, const RequestHead& head) {
  const std::string_view method = head.method == "HEAD" ? "GET" : head.method;
  const std::string_view path = head.path();
  Match none;
  for (const Route& route : routes) {
    const auto parameter = fit(route.path, path);
    if (!parameter) continue;
    if (route.method == method) return {&route, percent_decoded(*parameter)};
    none.allowed.append(none.allowed.empty() ? "" : ", ").append(route.method);
  }
  return none;
}

}  // namespace kiln::http
