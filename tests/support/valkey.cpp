#include "tests/support/valkey.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include "core/base/text.hpp"

namespace kiln::test {

std::string tool(std::string_view name) {
  const auto installed = source_directory() / ".env/tools/bin" / name;
  return std::filesystem::exists(installed) ? installed.string() : std::string{name};
}

std::uint16_t free_port() {
  const Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket.get(), generic, size) != 0) throw_system_error("bind");
  if (::getsockname(socket.get(), generic, &size) != 0) throw_system_error("getsockname");
  return ntohs(address.sin_port);
}

std::string make_certificate(const std::string& file) {
  const Finished made =
      run({{tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
            "/CN=" + std::filesystem::path{file}.filename().string(), "-addext",
            "subjectAltName=DNS:localhost", "-keyout", file + ".key", "-out", file}});
  if (made.status != 0) throw std::runtime_error{"openssl failed:\n" + made.err};
  return file;
}

std::vector<std::string> tls_flags(const std::string& certificate, const std::string& authority) {
  return {"--tls-cert-file",    certificate,          "--tls-key-file",
          certificate + ".key", "--tls-ca-cert-file", authority};
}

ValkeyServer::ValkeyServer(std::vector<std::string> flags) : flags_{std::move(flags)} {
  for (int attempt = 0; attempt < 3; ++attempt) {
    port_ = free_port();
    if (start()) return;
  }
  throw std::runtime_error{"valkey-server did not start:\n" + process_->out() + process_->err()};
}

std::string ValkeyServer::url() const {
  return fmt::format("valkey://127.0.0.1:{}", port_);
}

void ValkeyServer::restart() {
  kill();
  if (!start()) throw std::runtime_error{"valkey-server did not restart:\n" + process_->out()};
}

std::string ValkeyServer::command(std::vector<std::string> words) const {
  words.insert(words.begin(), {tool("valkey-cli"), "-s", directory_ / "socket"});
  return std::string{trim(run({words}).out)};
}

bool ValkeyServer::comes_to_say(const std::vector<std::string>& words,
                                std::string_view text) const {
  return eventually([&] { return command(words).find(text) != std::string::npos; });
}

bool ValkeyServer::start() {
  const bool tls = contains(flags_, "--tls-cert-file");
  // A Sentinel needs a file to keep its state in.
  Command server{{tool("valkey-server"), directory_.write("valkey.conf", ""), "--bind", "127.0.0.1",
                  "--save", "", "--repl-diskless-sync-delay", "0", "--unixsocket",
                  directory_ / "socket", "--dir", directory_.path(), tls ? "--tls-port" : "--port",
                  std::to_string(port_), tls ? "--port" : "--tls-port", "0"}};
  server.arguments.insert(server.arguments.end(), flags_.begin(), flags_.end());
  process_.emplace(server);
  const char* ready = contains(flags_, "--sentinel") ? "+monitor" : "Ready to accept";
  eventually(
      [&] { return process_->out().find(ready) != std::string::npos || !process_->running(); });
  return process_->running();
}

}  // namespace kiln::test
