#include "service/daemon/settings.hpp"

#include <unistd.h>

#include <filesystem>

#include "core/base/text.hpp"
#include "core/toolkit/toolkit_places.hpp"
#include "service/daemon/flags.hpp"
#include "service/daemon/resources.hpp"
#include "service/daemon/units.hpp"

namespace kiln {
namespace {

using Setter = std::function<void(const std::string&)>;
constexpr auto many = Flag::Count::many;

/// Flags that are not kept in `Settings`: what they mean depends on the addresses to listen on.
struct ExposureFlags {
  std::optional<SandboxMode> sandbox;
  bool without_tokens = false;
};

template <class Target>
Setter size(Target& target) {
  return [&](const std::string& text) { target = parse_size(text).value(); };
}

Setter size_or_zero(std::uint64_t& target) {
  return [&](const std::string& text) { target = text == "0" ? 0 : parse_size(text).value(); };
}

template <class Target>
Setter duration(Target& target) {
  return [&](const std::string& text) { target = parse_duration(text).value(); };
}

template <class Target>
Setter number(Target& target, Target least, Target most) {
  return [&target, least, most](const std::string& text) {
    const auto value = parse_number<Target>(text);
    if (!value || *value < least || *value > most) {
      reject(fmt::format("{} is not a number from {} to {}", quote(text), least, most));
    }
    target = *value;
  };
}

/// Refuses an empty path: `--tokens "$UNSET"` must not turn the tokens off.
Setter path(std::string& target) {
  return [&](const std::string& text) {
    if (text.empty()) reject("the path is empty");
    target = text;
  };
}

Setter list(std::vector<std::string>& target) {
  return [&](const std::string& text) { target.push_back(text); };
}

/// `names` are in the order of the values of `Value`.
template <class Value, class Target>
Setter choice(Target& target, std::vector<std::string> names) {
  return [&target, names = std::move(names)](const std::string& text) {
    const auto found = std::ranges::find(names, text);
    if (found == names.end()) {
      reject(fmt::format("{} is not one of {}", quote(text), join(names, ", ")));
    }
    target = static_cast<Value>(found - names.begin());
  };
}

template <class Value>
Setter toggle(Value& target) {
  return [&](const std::string& text) {
    const bool on = text == "true" || text == "1";
    if (!on && text != "false" && text != "0") reject(quote(text) + " is not true or false");
    target = static_cast<Value>(on);
  };
}

std::vector<Flag> flags_for(Settings& settings, ExposureFlags& exposure) {
  http::ServerSettings& server = settings.server;
  WorkerSettings& workers = settings.workers;
  const auto listen = [&](const std::string& text) {
    settings.listen.push_back(http::ListenAddress::parse(text).value());
  };
  const auto share = [&](const std::string& text) {
    settings.shared.address = parse_valkey_address(text).value();
  };
  // clang-format off
  return {
    {"listen", "ADDRESS", "unix:PATH or HOST:PORT; may be repeated. Default: kilnd.sock in KILN_HOME.",
     listen, many},
    {"data", "DIR", "Where the cache is kept. Default: data in KILN_HOME.",
     path(settings.store.directory)},
    {"cache-size", "SIZE", "The most that the cache holds. Default: 10G.",
     size(settings.store.capacity_bytes)},
    {"shared", "URL", "The Valkey of a fleet: valkey[s]://[[USER]:PASSWORD@]HOST[:PORT][,...][/DATABASE] "
     "for a server or a cluster, valkey[s]+sentinel://...[,...]/NAME[/DATABASE] for Sentinels.", share},
    {"shared-ca", "FILE", "What Valkey's certificate must lead to. Default: the system's authorities.",
     path(settings.shared.ca_file)},
    {"shared-cert", "FILE", "A PEM certificate chain to show Valkey, read again when it changes.",
     path(settings.shared.certificate_file)},
    {"shared-key", "FILE", "That certificate's PEM key.", path(settings.shared.key_file)},
    {"shared-sentinel-user", "NAME", "For the Sentinels. Default: their default user.",
     [&](const std::string& text) { settings.shared.sentinel_login.user = text; }},
    {"shared-sentinel-password", "TEXT", "For the Sentinels. The password in --shared is the primary's.",
     [&](const std::string& text) { settings.shared.sentinel_login.password = text; }},
    {"shared-timeout", "TIME", "How long Valkey may be silent. A dead node's lease lasts five. Default: 1s.",
     duration(settings.shared.timeout)},
    {"toolkit", "DIR", "A CUDA install, conda prefix or folder of NVIDIA's wheels; may be repeated. "
     "Default: the first that is found.", list(workers.toolkits), many},
    {"workers", "N", "Jobs that run at once. Default: as the cores and the memory allow.",
     number(workers.count, 1U, 4096U)},
    {"toolkit-idle", "TIME", "How long a private service keeps a caller's toolkit that is not used. "
     "Default: 10m.", duration(workers.toolkit_idle)},
    {"queue", "N", "Jobs that one tenant may have waiting. Default: 1024.",
     number<std::size_t>(workers.queue_length, 0, 1'000'000)},
    {"job-timeout", "TIME", "How long one job may run. Default: 300s.",
     duration(workers.job_timeout)},
    {"job-memory", "SIZE", "How much memory one job may take. Default: 8G.",
     size(workers.job_memory)},
    {"pch-memory", "SIZE", "Memory for precompiled headers; 0 turns them off. "
     "Default: an eighth of what is available, up to 4G.", size_or_zero(workers.pch_memory)},
    {"sandbox", "MODE", "require or best-effort. Default: require if listening beyond loopback.",
     choice<SandboxMode>(exposure.sandbox, {"best-effort", "require"})},
    {"tokens", "FILE", "Lines of TOKEN TENANT ROLE [NAME], read again when it changes.",
     path(settings.access.tokens_file)},
    {"insecure-no-tokens", "", "Let anyone on the network compile, without a token.",
     toggle(exposure.without_tokens)},
    {"allow-host", "NAME", "A DNS name that a service without tokens answers to; may be repeated.",
     list(settings.access.allowed_hosts), many},
    {"tls-cert", "FILE", "A PEM certificate chain for every TCP address, read again on SIGHUP.",
     path(server.tls_certificate)},
    {"tls-key", "FILE", "The certificate's PEM key.", path(server.tls_key)},
    {"connections", "N", "Connections that may be open. Default: 8192.",
     number<std::size_t>(server.limits.connections, 1, 1'000'000)},
    {"body-memory", "SIZE", "For all requests and replies under way. Default: 1G.",
     size(server.limits.body_memory)},
    {"client-timeout", "TIME", "For a request's head, and each 64 KiB of a body. Default: 30s.",
     duration(server.limits.client_timeout)},
    {"drain-timeout", "TIME", "How long a stop waits for requests under way. Default: 60s.",
     duration(server.drain_timeout)},
    {"idle-exit", "TIME", "Stop after this long without a request. Default: never; 15m if private.",
     duration(server.idle_exit)},
    {"log-level", "LEVEL", "debug (every request), info, warning or error. Default: info.",
     choice<LogLevel>(settings.log.level, {"debug", "info", "warning", "error"})},
    {"log-format", "FORMAT", "json or text. Default: text on a terminal, else json.",
     choice<LogFormat>(settings.log.format, {"json", "text"})},
    {"private", "", "Run in the background for one user, as clients start it.",
     toggle(settings.is_private)},
  };
  // clang-format on
}

Settings machine_defaults() {
  const Resources resources = available_resources();
  Settings settings;
  settings.workers.program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("kiln-worker");
  settings.workers.count = default_workers(resources);
  settings.workers.pch_memory = std::min(resources.memory / 8, std::uint64_t{4} << 30U);
  settings.server.threads = std::min(resources.cores, 16U);
  settings.log.format = ::isatty(STDERR_FILENO) ? LogFormat::text : LogFormat::json;
  return settings;
}

/// Without --listen or --data, the socket and the store are those in KILN_HOME.
void fill_from_home(Settings& settings) {
  const Home home{Home::default_directory()};
  if (settings.listen.empty() || settings.store.directory.empty()) {
    if (home.directory.empty()) {
      reject("with no home directory, give --listen and --data, or KILN_HOME");
    }
    if (const auto made = make_private_directory(home.directory); !made) {
      reject(made.error().message + "; set KILN_HOME to a directory that you can write");
    }
  }
  if (settings.store.directory.empty()) settings.store.directory = home.data();
  if (settings.listen.empty()) {
    settings.listen.push_back(http::ListenAddress::parse("unix:" + home.socket()).value());
  }
  if (!home.directory.empty() && settings.store.directory == home.data()) settings.home = home;
}

void make_private(Settings& settings) {
  const auto is_tcp = [](const auto& address) { return address.exposure != http::Exposure::owner; };
  if (std::ranges::any_of(settings.listen, is_tcp)) {
    reject("--private listens only on Unix sockets");
  }
  // A private service's clients send no token, even if KILND_TOKENS is set for another kilnd.
  settings.access.tokens_file.clear();
  settings.workers.toolkit_source = ToolkitSource::callers;
  const auto absolute = [](const std::string& path) {
    return std::filesystem::absolute(path).string();
  };
  // KILND_TOOLKIT here is that of the client that started the service. It must not bind other
  // clients, whose requests carry their own value.
  const auto from_variable = ToolkitPlaces::from_environment({}).named;
  if (std::ranges::equal(settings.workers.toolkits, from_variable, {}, absolute)) {
    settings.workers.toolkits.clear();
  }
  if (!settings.server.idle_exit) settings.server.idle_exit = std::chrono::minutes{15};
}

}  // namespace

std::optional<Settings> read_settings(std::span<const char* const> arguments) {
  Settings settings = machine_defaults();
  ExposureFlags exposure;
  const auto config_file = read_flags(flags_for(settings, exposure), arguments);
  if (!config_file) return std::nullopt;
  settings.config_file = *config_file;

  const http::ServerSettings& server = settings.server;
  if (settings.is_private) make_private(settings);
  if (server.tls_certificate.empty() != server.tls_key.empty()) {
    reject("--tls-cert and --tls-key go together");
  }
  if (settings.shared.certificate_file.empty() != settings.shared.key_file.empty()) {
    reject("--shared-cert and --shared-key go together");
  }
  if (!settings.shared.certificate_file.empty() && !settings.shared.address.tls) {
    reject("--shared-cert needs a --shared address with TLS, such as valkeys://HOST");
  }
  if (reaches_network(settings) && settings.access.tokens_file.empty() &&
      !exposure.without_tokens) {
    reject("listening beyond loopback needs --tokens, or --insecure-no-tokens to let anyone in");
  }
  settings.workers.sandbox = exposure.sandbox.value_or(
      reaches_network(settings) ? SandboxMode::require : SandboxMode::best_effort);
  fill_from_home(settings);
  return settings;
}

bool reaches_network(const Settings& settings) {
  return std::ranges::any_of(settings.listen, [](const http::ListenAddress& address) {
    return address.exposure == http::Exposure::network;
  });
}

}  // namespace kiln
