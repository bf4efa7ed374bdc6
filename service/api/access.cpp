#include "service/api/access.hpp"

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::api {

using http::Exposure;
using http::RequestHead;

namespace {

/// Whether some page made a browser send this. Kiln's own page only reads, from its own origin.
bool is_from_web_page(const RequestHead& head) {
  const std::string_view site = head.field("Sec-Fetch-Site");
  if (site == "cross-site" || site == "same-site") return true;
  return !head.field("Origin").empty() && !(head.only_reads() && site == "same-origin");
}

/// Against DNS rebinding: a web page's owner can point the page's host name at this machine, which
/// makes its requests same-origin. Nobody can own an IP address, a dotless name or *.localhost.
bool is_safe_host(std::string_view host, const std::vector<std::string>& allowed) {
  if (host.empty() || host.starts_with('[')) return true;
  const std::string name = lower_case(host.substr(0, host.find(':')));
  return name.find_first_not_of("0123456789.") == std::string::npos || !contains(name, '.') ||
         name.ends_with(".localhost") || contains(allowed, name);
}

}  // namespace

Access::Access(AccessSettings settings) : settings_{std::move(settings)} {
  for (std::string& host : settings_.allowed_hosts) {
    host = lower_case(host.substr(0, host.find(':')));
  }
  reload().value();
}

Result<void> Access::reload() {
  if (settings_.tokens_file.empty()) return {};
  const auto text = read_file(settings_.tokens_file);
  if (!text) {
    return Error{text.error().code,
                 text.error().message + "; --tokens takes a file of TOKEN TENANT ROLE lines"};
  }
  auto tokens = Tokens::parse(*text);
  if (!tokens) {
    return Error{ErrorCode::bad_input,
                 fmt::format("{}, {}", quote(settings_.tokens_file), tokens.error().message)};
  }
  tokens_ = std::make_shared<const Tokens>(std::move(*tokens));
  return {};
}

Result<Caller> Access::admit(const RequestHead& head, Exposure exposure, Role needed) const {
  if (needed == Role::anyone) return Caller{};
  if (is_from_web_page(head)) {
    return Error{
        ErrorCode::forbidden,
        "web pages may not call this service; call it from a program, or open its own page at /"};
  }
  auto caller = identify(head, exposure);
  if (!caller || caller->role >= needed) return caller;
  const char* advice =
      settings_.tokens_file.empty()
          ? "call from the service's own machine, over loopback, or start kilnd with --tokens"
          : "set KILN_TOKEN to a token with that role";
  return Error{ErrorCode::forbidden,
               fmt::format("this needs the {} role, and the caller's is {}; {}", name_of(needed),
                           name_of(caller->role), advice)};
}

Result<Caller> Access::identify(const RequestHead& head, Exposure exposure) const {
  if (settings_.tokens_file.empty()) {
    const std::string_view host = head.field("Host");
    if (exposure != Exposure::owner && !is_safe_host(host, settings_.allowed_hosts)) {
      return Error{ErrorCode::forbidden,
                   fmt::format("a service without tokens does not answer to the host {} unless it "
                               "is named with --allow-host",
                               quote(host))};
    }
    return Caller{{"default"}, exposure == Exposure::network ? Role::compile : Role::admin};
  }

  constexpr std::string_view scheme = "bearer ";
  const std::string_view authorization = head.field("Authorization");
  if (lower_case(authorization.substr(0, scheme.size())) != scheme) {
    return Error{ErrorCode::unauthorized,
                 "this service needs a token, in KILN_TOKEN or as \"Authorization: Bearer\""};
  }
  const auto tokens = tokens_.load();
  if (const Caller* caller = tokens->find(trim(authorization.substr(scheme.size())))) {
    return *caller;
  }
  return Error{ErrorCode::unauthorized,
               "the service does not know this token; set KILN_TOKEN to the first word of a line "
               "in kilnd's --tokens file"};
}

}  // namespace kiln::api
