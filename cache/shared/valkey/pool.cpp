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
  resp::fail("it answers " + quote(error.text));
}

}  // namespace

Result<std::vector<resp::Value>> ValkeyPool::exchange(const HostPort& server,
                                                      const resp::Pipeline& commands,
                                                      ValkeyCaller caller) {
  try {
    resolve(server, caller);
    Connection connection = take_idle(server);
    if (!connection) connection = open(server);
    auto replies = connection->exchange(commands);
    for (const resp::Value& reply : replies) {
      if (reply.is_error() && scope_of(reply.text) == ErrorScope::connection) fail_with(reply);
    }
    const std::scoped_lock lock{mutex_};
    Server& known = servers_[server];
    if (caller == ValkeyCaller::monitor) known.is_down = false;
    if (!known.is_down) known.idle.push_back(std::move(connection));
    return replies;
  } catch (const Failure& failure) {
    const std::scoped_lock lock{mutex_};
    servers_[server].is_down = true;
    servers_[server].idle.clear();
    return Error{ErrorCode::unreachable, to_string(server) + ": " + failure.error().message};
  }
}

bool ValkeyPool::is_down(const HostPort& server) const {
  const std::scoped_lock lock{mutex_};
  const auto known = servers_.find(server);
  return known != servers_.end() && known->second.is_down;
}

void ValkeyPool::keep_only(std::span<const HostPort> servers) {
  const std::set<HostPort> kept{servers.begin(), servers.end()};
  const std::scoped_lock lock{mutex_};
  std::erase_if(servers_, [&](const auto& entry) { return !kept.contains(entry.first); });
  for (auto& [address, server] : servers_) std::erase_if(server.idle, is_too_old);
}

void ValkeyPool::resolve(const HostPort& server, ValkeyCaller caller) {
  std::unique_lock lock{mutex_};
  const bool has_ips = !servers_[server].ips.empty();
  const bool is_recent = Clock::now() - servers_[server].resolved < resolve_period;
  if (has_ips && (caller == ValkeyCaller::request || is_recent)) return;
  lock.unlock();

  const auto ips = resolve_host(server);
  // While DNS fails, the old addresses probably still work.
  if (!ips && !has_ips) throw Failure{ips.error()};
  lock.lock();
  Server& known = servers_[server];
  known.resolved = Clock::now();
  if (ips && !std::ranges::is_permutation(*ips, known.ips)) known.ips = *ips;
}

ValkeyPool::Connection ValkeyPool::take_idle(const HostPort& server) {
  const std::scoped_lock lock{mutex_};
  for (auto& idle = servers_[server].idle; !idle.empty();) {
    Connection connection = std::move(idle.back());
    idle.pop_back();
    if (!is_too_old(connection) && connection->is_idle()) return connection;
  }
  return nullptr;
}

ValkeyPool::Connection ValkeyPool::open(const HostPort& server) {
  std::unique_lock lock{mutex_};
  std::vector<TcpAddress> ips = servers_[server].ips;
  lock.unlock();
  if (ips.empty()) ips = resolve_host(server).value();  // `keep_only` forgot the server meanwhile.

  std::vector<std::string> causes;
  for (const TcpAddress& ip : ips) {
    Connection connection;
    try {
      connection = std::make_unique<ValkeyConnection>(server.host, ip, tls_, timeout_);
    } catch (const Failure& failure) {
      if (!contains(causes, failure.error().message)) causes.push_back(failure.error().message);
      continue;
    }
    log_in(*connection);
    lock.lock();
    std::ranges::partition(servers_[server].ips, [&](const auto& known) { return known == ip; });
    return connection;
  }
  resp::fail(join(causes, "; "));
}

void ValkeyPool::log_in(ValkeyConnection& connection) const {
  const bool has_user = login_.user != ValkeyLogin{}.user;
  if (has_user || !login_.password.empty()) {
    // Proxies know only the form without a user.
    const auto auth = has_user ? resp::Command{"AUTH", login_.user, login_.password}
                               : resp::Command{"AUTH", login_.password};
    // ERR is the answer of a server that wants no password. It may quote the password.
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
