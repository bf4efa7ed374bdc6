#include "tests/support/cluster.hpp"

#include <unistd.h>

#include "core/text.hpp"

namespace kiln::test {

Cluster::Cluster(unsigned size, std::vector<std::string> flags) {
  if (!contains(flags, "--shared-timeout")) flags.insert(flags.end(), {"--shared-timeout", "30s"});
  flags.insert(flags.end(), {"--shared", valkey.url(), "--listen", "127.0.0.1:0"});
  while (nodes.size() < size) nodes.emplace_back(flags);
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (start_balancer()) return;
  }
  throw std::runtime_error{"nginx did not start:\n" + balancer_->err()};
}

bool Cluster::start_balancer() {
  port_ = free_port();
  // Started by root, it would change to a user that may not exist, or not reach the directory.
  std::string config = ::geteuid() == 0 ? "user root root;\n" : "";
  config += "daemon off; master_process off; pid nginx.pid; events {}\nhttp {\n";
  for (const char* use : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    config += concat(use, "_temp_path ", use, ";\n");
  }
  config += "access_log off;\nupstream kiln { keepalive 64;\n";
  for (const Service& node : nodes) {
    config += concat("server ", node.address().substr(node.address().rfind('/') + 1),
                     " fail_timeout=1s;\n");
  }
  config += concat("}\nserver { listen 127.0.0.1:", port_, R"(; client_max_body_size 320m;
    location / {
      proxy_pass http://kiln; proxy_http_version 1.1; proxy_read_timeout 30m;
      proxy_set_header Connection ""; proxy_set_header Host $http_host;
      proxy_next_upstream error timeout non_idempotent;
    }}})");
  balancer_.emplace(Command{{tool("nginx"), "-e", "stderr", "-p", directory_.path(), "-c",
                             directory_.write("nginx.conf", config)}});
  // It writes this file once it listens.
  eventually(
      [&] { return std::filesystem::exists(directory_ / "nginx.pid") || !balancer_->running(); });
  return balancer_->running();
}

ClientSettings Cluster::settings() const {
  return {.server = concat("http://127.0.0.1:", port_),
          .home = directory_ / "home",
          .allow_private_service = false};
}

std::uint64_t Cluster::stat(std::string_view name) {
  std::uint64_t sum = 0;
  for (Service& node : nodes) sum += node.process().running() ? node.stat(name) : 0;
  return sum;
}

bool Cluster::sees_valkey(bool available) {
  const auto agrees = [&](Service& node) {
    return !node.process().running() || (node.metric("kiln_shared_available") == 1) == available;
  };
  return eventually([&] { return std::ranges::all_of(nodes, agrees); });
}

}  // namespace kiln::test
