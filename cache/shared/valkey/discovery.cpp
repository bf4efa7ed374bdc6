#include "cache/shared/valkey/discovery.hpp"

#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

Error problem_with(const HostPort& server, std::string_view problem) {
  return {ErrorCode::unreachable, fmt::format("{}: {}", to_string(server), problem)};
}

Error error_reply(const HostPort& server, const resp::Value& reply, std::string_view advice = {}) {
  return problem_with(server, fmt::format("it answers {}{}", quote(reply.text), advice));
}

Result<resp::Value> ask(ValkeyPool& pool, const HostPort& server, const resp::Command& command) {
  auto replies = KILN_TRY(pool.exchange(server, {command}, ValkeyCaller::monitor));
  return std::move(replies.front());
}

/// If the server wants another password, names the flag that gives it.
Error with_password_flag(Error error, std::string_view flag) {
  for (const char* code : {"NOAUTH", "WRONGPASS"}) {
    if (error.message.find(code) == std::string::npos) continue;
    error.message += fmt::format("; give the right password in {}", flag);
  }
  return error;
}

}  // namespace

ValkeyDiscovery::ValkeyDiscovery(const ValkeySettings& settings, const ValkeyTls* tls,
                                 ValkeyPool& data_servers)
    : address_{settings.address},
      data_servers_{data_servers},
      sentinels_{settings.sentinel_login, 0, tls, settings.timeout},
      to_ask_{address_.hosts} {}

Result<SlotMap> ValkeyDiscovery::discover(const std::stop_token& stop) {
  constexpr std::size_t most_problems_named = 3;
  std::vector<std::string> problems;
  for (std::size_t left = to_ask_.size(); left > 0 && !stop.stop_requested(); --left) {
    const HostPort server = to_ask_.front();
    auto map = address_.primary_name.empty() ? ask_data_server(server) : ask_sentinel(server);
    if (map) {
      remember(*map);
      return map;
    }
    problems.push_back(map.error().message);
    try_another();
  }
  std::ranges::sort(problems);  // The message must not depend on who was asked first.
  problems.resize(std::min(problems.size(), most_problems_named));
  return Error{ErrorCode::unreachable, join(problems, "; ")};
}

void ValkeyDiscovery::try_another() {
  std::ranges::rotate(to_ask_, to_ask_.begin() + 1);
}

Result<SlotMap> ValkeyDiscovery::ask_sentinel(const HostPort& sentinel) {
  const auto reply =
      ask(sentinels_, sentinel, {"SENTINEL", "GET-MASTER-ADDR-BY-NAME", address_.primary_name});
  if (!reply) {
    return with_password_flag({reply.error().code, "the Sentinel " + reply.error().message},
                              "--shared-sentinel-password");
  }
  if (reply->is_error()) return error_reply(sentinel, *reply, ", so it may not be a Sentinel");
  const auto primary = server_in(*reply, sentinel);
  if (primary) return SlotMap{*primary};
  return problem_with(sentinel, "it knows no primary named " + quote(address_.primary_name));
}

Result<SlotMap> ValkeyDiscovery::ask_data_server(const HostPort& server) {
  // Only a cluster refuses keys of two slots. CLUSTER itself makes some proxies hang up.
  const auto answered = ask(data_servers_, server, {"MGET", "kiln1:probe:0", "kiln1:probe:1"});
  if (!answered) return with_password_flag(answered.error(), "--shared");
  const resp::Value& reply = *answered;
  if (!reply.is_error()) {
    if (address_.hosts == std::vector{server}) return SlotMap{server};
    return problem_with(server, "it is not in a cluster, so it cannot be one of several hosts");
  }
  if (reply.text.starts_with("ERR unknown command")) {
    return error_reply(server, reply, "; for a Sentinel write valkey+sentinel://HOST:PORT/NAME");
  }
  if (scope_of(reply.text) != ErrorScope::cluster) {
    // A sharding proxy gives an error if one server behind it is down. Its others still work.
    if (to_ask_.size() == 1) return SlotMap{server};
    return error_reply(server, reply);
  }

  const auto slots = KILN_TRY(ask(data_servers_, server, {"CLUSTER", "SLOTS"}));
  if (slots.is_error()) return error_reply(server, slots);
  SlotMap map{slots, server};
  if (map.primaries().empty()) return problem_with(server, "its cluster serves no slot");
  return map;
}

void ValkeyDiscovery::remember(const SlotMap& map) {
  if (!address_.primary_name.empty()) {
    data_servers_.keep_only(map.servers());
    return;
  }
  std::erase_if(to_ask_, [&](const HostPort& server) {
    return !contains(address_.hosts, server) && !contains(map.servers(), server);
  });
  for (const HostPort& server : map.servers()) {
    if (!contains(to_ask_, server)) to_ask_.push_back(server);
  }
  data_servers_.keep_only(to_ask_);
}

}  // namespace kiln
