#include "cache/valkey.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/redis/connection.hpp>
#include <boost/redis/src.hpp>
#include <thread>

#include "core/certificates.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

namespace asio = boost::asio;
namespace redis = boost::redis;
using namespace std::chrono_literals;
using Replies = std::vector<Valkey::Reply>;

constexpr auto retry_period = 200ms;
constexpr auto refusal_report_period = 1min;
constexpr std::size_t bytes_a_timeout = 8 * limits::mib;
constexpr std::size_t most_timeouts_a_call = 10;

redis::config config_for(const ValkeySettings& settings) {
  const ValkeyAddress& address = settings.address;
  redis::config config;
  config.addr = {address.host, concat(address.port)};
  config.use_ssl = address.tls;
  config.use_setup = true;
  config.setup.clear();
  if (address.user == "default" && address.password.empty()) {
    config.setup.hello();
  } else {
    config.setup.hello(address.user, address.password);
  }
  if (address.database != 0) config.setup.push("SELECT", concat(address.database));
  config.connect_timeout = config.ssl_handshake_timeout = 2 * settings.timeout;
  config.health_check_interval = 2 * settings.timeout;
  config.reconnect_wait_interval = retry_period;
  config.max_read_size = limits::request_bytes;
  config.read_buffer_append_size = std::size_t{64} * 1024;
  return config;
}

/// Boost.Redis gives no way to set the server name of a session, which some proxies route by.
void send_server_name(const SSL* session, int where, int /*status*/) {
  if (where != SSL_CB_HANDSHAKE_START) return;
  const char* host = X509_VERIFY_PARAM_get0_host(SSL_CTX_get0_param(SSL_get_SSL_CTX(session)), 0);
  if (host != nullptr) SSL_set_tlsext_host_name(const_cast<SSL*>(session), host);
}

Result<asio::ssl::context> tls_context_for(const ValkeySettings& settings) {
  asio::ssl::context context{asio::ssl::context::tls_client};
  if (!settings.address.tls) return context;
  SSL_CTX* native = context.native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_info_callback(native, send_server_name);
  const char* host = settings.address.host.c_str();
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_CTX_get0_param(native), host) != 1) {
    X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(native), host, 0);
  }
  if (settings.ca_file.empty()) {
    trust_system_certificates(SSL_CTX_get_cert_store(native));
  } else if (SSL_CTX_load_verify_file(native, settings.ca_file.c_str()) != 1) {
    return Error{ErrorCode::bad_option,
                 concat("cannot read certificates from ", quote(settings.ca_file))};
  }
  return context;
}

redis::request to_request(const std::vector<Valkey::Command>& commands) {
  redis::request request;
  for (const Valkey::Command& command : commands) {
    if (command.size() == 1) request.push(command[0]);
    request.push_range(command[0], command.begin() + 1, command.end());
  }
  return request;
}

/// Gathers the replies. The library's own adapters lose them all when one is an error.
struct Gathered {
  void add(redis::any_adapter::parse_event event, const redis::resp3::node_view& node) {
    using Type = redis::resp3::type;
    if (event == redis::any_adapter::parse_event::done) {
      replies.push_back(std::exchange(current, Valkey::Reply{std::in_place}));
    }
    if (event != redis::any_adapter::parse_event::node || !current) return;
    bytes += node.value.size();
    if (node.data_type == Type::simple_error || node.data_type == Type::blob_error) {
      refusal = node.value;
      current.reset();
    } else if (bytes > limits::job_bytes) {
      current.reset();
    } else if (node.data_type != Type::null && !is_aggregate(node.data_type)) {
      current->emplace_back(node.value);
    }
  }

  Replies replies;
  Valkey::Reply current{std::in_place};
  std::size_t bytes = 0;
  std::string refusal;
};

}  // namespace

/// Apart from `start`, `available` and the destructor, all of this runs on its own thread.
class Valkey::Link {
 public:
  Link(ValkeySettings settings, asio::ssl::context tls)
      : settings_{std::move(settings)},
        connection_{io_, std::move(tls), {redis::logger::level::err, [this](auto, auto message) {
                                            if (connection_problem_.empty())
                                              connection_problem_ = message;
                                          }}} {
    connection_.async_run(config_for(settings_), [](boost::system::error_code) {});
    thread_ = std::thread{[this] { io_.run(); }};
    start({{"PING"}}).wait();
    watcher_ = asio::co_spawn(io_, watch(), asio::use_future);
  }

  ~Link() {
    if (available) start({{"PING"}}).wait();  // Answered after all that went before.
    asio::post(io_, [this] {
      stopping_ = true;
      pause_.cancel();
      connection_.cancel();
    });
    thread_.join();
  }

  std::future<Replies> start(const std::vector<Command>& commands, std::size_t reply_bytes = 0) {
    return asio::co_spawn(io_, execute(to_request(commands), reply_bytes), asio::use_future);
  }

  std::atomic<bool> available = true;

 private:
  asio::awaitable<Replies> execute(redis::request request, std::size_t reply_bytes = 0) {
    using asio::experimental::awaitable_operators::operator||;
    Gathered gathered;
    redis::any_adapter::impl_t gather = [&](auto event, const auto& node, auto&) {
      gathered.add(event, node);
    };
    redis::any_adapter adapter{std::move(gather)};

    // A call also waits for the large values of those before it.
    const std::size_t bytes = request.payload().size() + reply_bytes;
    bytes_under_way_ += bytes;
    const auto timeouts = std::min(1 + bytes_under_way_ / bytes_a_timeout, most_timeouts_a_call);
    asio::steady_timer deadline{io_, timeouts * settings_.timeout};
    const auto token = asio::as_tuple(asio::use_awaitable);
    const auto ended = co_await (connection_.async_exec(request, std::move(adapter), token) ||
                                 deadline.async_wait(token));
    bytes_under_way_ -= bytes;

    set_available(ended.index() == 0 && !std::get<0>(std::get<0>(ended)));
    if (!gathered.refusal.empty()) report_refusal(gathered.refusal);
    gathered.replies.resize(request.get_commands());
    co_return std::move(gathered.replies);
  }

  asio::awaitable<void> watch() {
    const redis::request ping = to_request({{"PING"}});
    while (!stopping_) {
      pause_.expires_after(available ? settings_.timeout : retry_period);
      co_await pause_.async_wait(asio::as_tuple);
      if (!stopping_) co_await execute(ping);
    }
  }

  void set_available(bool now) {
    if (stopping_) return;
    const bool changed = available.exchange(now) != now;
    if (now) {
      connection_problem_.clear();
      if (changed) report("is available again");
    } else if (changed || (reported_problem_.empty() && !connection_problem_.empty())) {
      reported_problem_ = connection_problem_;
      report(
          concat("is unavailable, so this node works alone: ",
                 reported_problem_.empty() ? "no answer in time" : printable(reported_problem_)));
    }
  }

  void report_refusal(std::string_view refusal) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_refusal_report_) return;
    next_refusal_report_ = now + refusal_report_period;
    report(concat("refuses commands: ", quote(refusal)));
  }

  void report(std::string_view what) const {
    if (!settings_.report) return;
    settings_.report(concat("the shared tier at ", to_string(settings_.address), ' ', what));
  }

  const ValkeySettings settings_;
  std::string connection_problem_;  // The first that the library logged since the last answer.
  std::string reported_problem_;
  std::chrono::steady_clock::time_point next_refusal_report_;
  asio::io_context io_{1};
  redis::connection connection_;
  asio::steady_timer pause_{io_};
  std::size_t bytes_under_way_ = 0;
  bool stopping_ = false;
  std::future<void> watcher_;
  std::thread thread_;
};

Result<std::unique_ptr<Valkey>> Valkey::connect(ValkeySettings settings) {
  auto tls = tls_context_for(settings);
  if (!tls) return tls.error();
  auto link = std::make_unique<Link>(std::move(settings), *std::move(tls));
  return std::unique_ptr<Valkey>{new Valkey{std::move(link)}};
}

Valkey::Valkey(std::unique_ptr<Link> link) : link_{std::move(link)} {}

Valkey::~Valkey() = default;

Replies Valkey::call(const std::vector<Command>& commands, std::size_t reply_bytes) {
  if (commands.empty() || !is_available()) return Replies(commands.size());
  return link_->start(commands, reply_bytes).get();
}

void Valkey::send(const std::vector<Command>& commands) {
  if (!commands.empty() && is_available()) link_->start(commands);
}

bool Valkey::is_available() const {
  return link_->available;
}

}  // namespace kiln
