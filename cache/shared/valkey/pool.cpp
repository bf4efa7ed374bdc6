#include "cache/shared/valkey/pool.hpp"

#include <set>

#include "cache/shared/valkey/topology.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Clock = ValkeyConnection::Clock;

constexpr auto connection_lifetime = 5s;
constexpr auto resolve_period = 1s;

bool is_too_old(const std::unique_ptr<ValkeyConnection>& connection) {
  return connection->age() > connection_lifetime;
}

[[noreturn]] void fail_with(const resp::Value& error) {
  throw Failure{{ErrorCode::unreachable, "it answers " + quote(error.text)}};
}

}  // namespace

ValkeyPool::ValkeyPool(ValkeyLogin login, std::uint16_t database, const ValkeyTls* tls,
                       std::chrono::milliseconds timeout)
    : login_{std::move(login)}, database_{database}, tls_{tls}, timeout_{timeout} {}

Result<std::vector<resp::Value>> ValkeyPool::exchange(const HostPort& server,
                                                      const resp::Pipeline& commands,
                                                      ValkeyCaller caller) {
  const std::string name = to_string(server);
  try {
    resolve(server, caller);
    Connection connection = take_idle(server);
    if (!connection) connection = open(server);
    auto replies = connection->exchange(commands);
    for (const resp::Value& reply : replies) {
      if (reply.is_error() && scope_of(reply.text) == ErrorScope::connection) fail_with(reply);
    }
    const std::scoped_lock lock{mutex_};
    Server& known = servers_[name];
    if (caller == ValkeyCaller::monitor) known.is_down = false;
    if (!known.is_down) known.idle.push_back(std::move(connection));
    return replies;
  } catch (const Failure& failure) {
    const std::scoped_lock lock{mutex_};
    servers_[name].is_down = true;
    servers_[name].idle.clear();
    return Error{ErrorCode::unreachable, fmt::format("{}: {}", name, failure.error().message)};
  }
}

bool ValkeyPool::is_down(const HostPort& server) const {
  const std::scoped_lock lock{mutex_};
  const auto known = servers_.find(to_string(server));
  return known != servers_.end() && known->second.is_down;
}

void ValkeyPool::keep_only(std::span<const HostPort> servers) {
  std::set<std::string> names;
  for (const HostPort& server : servers) names.insert(to_string(server));
  const std::scoped_lock lock{mutex_};
  std::erase_if(servers_, [&](const auto& entry) { return !names.contains(entry.first); });
  for (auto& [name, server] : servers_) std::erase_if(server.idle, is_too_old);
}

void ValkeyPool::resolve(const HostPort& server, ValkeyCaller caller) {
  const std::string name = to_string(server);
  std::unique_lock lock{mutex_};
  const bool has_ips = !servers_[name].ips.empty();
  const bool is_recent = Clock::now() - servers_[name].resolved < resolve_period;
  if (has_ips && (caller == ValkeyCaller::request || is_recent)) return;
  lock.unlock();

  std::vector<std::string> ips;
  try {
    ips = resolve_host(server.host);
  } catch (const Failure&) {
    if (!has_ips) throw;  // Otherwise the old addresses may well outlast the trouble with DNS.
  }
  lock.lock();
  Server& known = servers_[name];
  known.resolved = Clock::now();
  if (!ips.empty() && !std::ranges::is_permutation(ips, known.ips)) known.ips = std::move(ips);
}

ValkeyPool::Connection ValkeyPool::take_idle(const HostPort& server) {
  const std::scoped_lock lock{mutex_};
  for (auto& idle = servers_[to_string(server)].idle; !idle.empty();) {
    Connection connection = std::move(idle.back());
    idle.pop_back();
    if (!is_too_old(connection) && connection->is_idle()) return connection;
  }
  return nullptr;
}

ValkeyPool::Connection ValkeyPool::open(const HostPort& server) {
  const std::string name = to_string(server);
  std::unique_lock lock{mutex_};
  std::vector<std::string> ips = servers_[name].ips;
  lock.unlock();
  if (ips.empty()) ips = resolve_host(server.host);  // `keep_only` came between.

  std::vector<std::string> causes;
  for (const std::string& ip : ips) {
    Connection connection;
    try {
      connection = std::make_unique<ValkeyConnection>(server, ip, tls_, timeout_);
    } catch (const Failure& failure) {
      if (!contains(causes, failure.error().message)) causes.push_back(failure.error().message);
      continue;
    }
    log_in(*connection);
    lock.lock();
    std::ranges::partition(servers_[name].ips, [&](const auto& known) { return known == ip; });
    return connection;
  }
  throw Failure{{ErrorCode::unreachable, join(causes, "; ")}};
}

void ValkeyPool::log_in(ValkeyConnection& connection) const {
  const bool has_user = login_.user != ValkeyLogin{}.user;
  if (has_user || !login_.password.empty()) {
    // Proxies know only the form without a user.
    const auto auth = has_user ? resp::Command{"AUTH", login_.user, login_.password}
                               : resp::Command{"AUTH", login_.password};
    // ERR is the answer of a server that wants no password. It may repeat the command's words.
    const resp::Value reply = connection.exchange({auth}).front();
    if (reply.is_error() && !reply.text.starts_with("ERR")) fail_with(reply);
  }
  if (database_ != 0) {
    const resp::Command select{"SELECT", std::to_string(database_)};
    const resp::Value reply = connection.exchange({select}).front();
    if (reply.is_error()) fail_with(reply);
  }
}

}  // namespace kiln
