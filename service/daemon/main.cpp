// kilnd: reads its settings, joins the store, the workers and the HTTP server, and serves.

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/asio/ip/host_name.hpp>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "cache/sets/working_sets.hpp"
#include "core/base/text.hpp"
#include "core/system/restrictions.hpp"
#include "service/api/operator_routes.hpp"
#include "service/api/routes.hpp"
#include "service/daemon/home_store.hpp"
#include "service/daemon/installation.hpp"
#include "service/daemon/readiness.hpp"
#include "service/daemon/resources.hpp"
#include "service/daemon/settings.hpp"
#include "service/daemon/toolkit_reload.hpp"
#include "service/http/server.hpp"

namespace kiln {
namespace {

constexpr unsigned seconds_between_samples = 10;

void fit_connections(http::ConnectionLimits& limits) {
  const std::size_t wanted = limits.connections;
  limits.connections = make_room_for_connections(wanted);
  if (limits.connections < wanted) {
    spdlog::warn("the limit on open files leaves room for only {} connections; raise `ulimit -n`",
                 limits.connections);
  }
}

void warn_of_exposure(const Settings& settings) {
  if (!reaches_network(settings)) return;
  if (settings.access.tokens_file.empty()) {
    spdlog::warn("anyone who can reach this service can use it; --tokens prevents that");
  } else if (settings.server.tls_certificate.empty()) {
    spdlog::warn("without --tls-cert, tokens and source cross the network as plain text");
  }
}

std::string node_name(const Settings& settings) {
  return fmt::format("{}:{}", boost::asio::ip::host_name(),
                     std::filesystem::absolute(settings.store.directory).native());
}

/// Clients of earlier releases look for the service only at the home's own socket.
void listen_at_home(http::Server& server, const Home& home) try {
  const std::string address = "unix:" + home.socket();
  if (!contains(server.addresses(), address)) {
    server.listen(http::ListenAddress::parse(address).value());
  }
} catch (const Failure& failure) {  // Not every file system can hold a socket.
  spdlog::warn("{}", failure.error().message);
}

HomeStore take_private_store(const Home& home, http::Server& server) {
  HomeStore store = take_any_store(home);
  if (!store.notice.empty()) std::cerr << "kilnd: " << store.notice << '\n';
  log_to_file(store.log);
  if (store.directory == home.data()) listen_at_home(server, home);
  return store;
}

template <class Claimed>
Claimed or_ask_for_other_data(Result<Claimed> claimed) {
  if (claimed) return *std::move(claimed);
  Error error = claimed.error();
  error.message += "; name another directory with --data";
  throw Failure{std::move(error)};
}

void serve(Settings settings, std::span<const char* const> arguments) {
  Logging logging{settings.log};
  fit_connections(settings.server.limits);
  const http::FileWatch secrets{
      {settings.access.tokens_file, settings.server.tls_certificate, settings.server.tls_key}};
  api::Access access{settings.access};
  http::Server server{settings.server, settings.listen};
  warn_of_exposure(settings);

  HomeStore home_store;
  if (const auto& home = settings.home) {
    home_store = settings.is_private ? take_private_store(*home, server)
                                     : or_ask_for_other_data(take_first_store(*home));
    settings.store.directory = home_store.directory;
  }
  const std::string name = node_name(settings);
  if (home_store.lease) settings.store.directory = home_store.lease->path();

  const Report report = [](const std::string& trouble) { spdlog::warn("{}", trouble); };
  settings.store.report = settings.shared.report = report;
  const auto store = or_ask_for_other_data(Store::open(settings.store));
  const auto shared = settings.shared.address.hosts.empty()
                          ? nullptr
                          : SharedTier::connect(settings.shared, store->retirements()).value();
  const auto fleet = shared ? std::make_unique<RetirementSync>(*store, *shared, name) : nullptr;
  WorkingSets sets{*store, shared.get(), report};
  Activity activity;
  Backend backend{settings.workers, *store, shared.get(), sets, activity};
  backend.toolkits.start().value();
  const std::jthread toolkit_follower =
      settings.is_private
          ? std::jthread{}
          : follow_toolkit_setting(settings, arguments,
                                   std::bind_front(&Toolkits::replace_all, &backend.toolkits));

  boost::asio::thread_pool pool{std::clamp(settings.server.threads, 2U, 4U)};
  boost::asio::thread_pool slow_pool{4};  // For exports, and for routes that wait for Valkey.
  const api::NodeParts node{backend,  *store,         shared.get(),     fleet.get(),
                            activity, server.state(), settings.workers, settings.is_private};
  api::Routes routes;
  for (const api::Routes& group : {
           api::job_routes(backend, pool),
           api::toolkit_routes(backend, pool, settings.is_private),
           api::set_routes(backend, sets, slow_pool),
           api::operator_routes(node, pool, slow_pool, [&] { server.stop(); }),
       }) {
    routes.insert(routes.end(), group.begin(), group.end());
  }
  const auto router = api::make_router(routes, access, server.state(), logging.requests());
  const auto reload = [&] {
    bool reloaded_all = true;
    for (const Result<void>& result : {access.reload(), server.load_certificate()}) {
      if (result) continue;
      spdlog::error("not reloaded, so the old one still holds: {}", result.error().message);
      reloaded_all = false;
    }
    if (reloaded_all) spdlog::info("reloaded the tokens and the certificate");
  };

  spdlog::info("kilnd {} is ready on {} with {} workers", kiln_version(),
               join(server.addresses(), " and "), settings.workers.count);
  const Installation installation{settings.workers.program};
  activity.sample();
  announce_ready(server.addresses());
  server.run(router, secrets, reload, [&, seconds = 0U]() mutable {
    if (++seconds % seconds_between_samples == 0) activity.sample();
    if (settings.is_private && installation.has_changed()) server.stop();
  });
}

}  // namespace
}  // namespace kiln

int main(int count, char** arguments) {
  using namespace kiln;
  // A closed pipe and a file past its limit are errors like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // Start-up errors go to the process that started kilnd, even once the log has moved to a file.
  const Descriptor original_stderr{::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
  std::optional<Settings> settings;
  try {
    settings = read_settings({arguments, arguments + count});
    if (!settings) return 0;
    if (settings->is_private) {
      lift_restrictions();
      settings = read_settings({arguments, arguments + count});  // The defaults follow the cores.
      detach();
    }
    serve(std::move(settings).value(), {arguments, arguments + count});
  } catch (const std::exception& error) {
    write_all(original_stderr.get(),
              fmt::format("kilnd: {}{}\n", error.what(), file_size_advice()));
    return settings ? 1 : static_cast<int>(Fault::usage);
  }
}
