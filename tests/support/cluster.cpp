#include "tests/support/cluster.hpp"

#include "core/base/text.hpp"

namespace kiln::test {

Cluster::Cluster(unsigned size, std::vector<std::string> flags) {
  if (!contains(flags, "--shared-timeout")) flags.insert(flags.end(), {"--shared-timeout", "30s"});
  if (!contains(flags, "--shared")) flags.insert(flags.end(), {"--shared", valkey.url()});
  flags.insert(flags.end(), {"--listen", "127.0.0.1:0"});
  while (nodes.size() < size) nodes.emplace_back(flags);
  std::string upstream = "upstream kiln { keepalive 64;\n";
  for (const Service& node : nodes) {
    upstream += fmt::format("server {} fail_timeout=1s;\n",
                            node.address().substr(node.address().rfind('/') + 1));
  }
  balancer_.emplace([&](const std::string& address) {
    return fmt::format(R"({}}}
server {{ listen {}; client_max_body_size 320m;
      location / {{
        proxy_pass http://kiln; proxy_http_version 1.1; proxy_read_timeout 30m;
        proxy_set_header Connection ""; proxy_set_header Host $http_host;
        proxy_next_upstream error timeout non_idempotent;
      }}}})",
                       upstream, address);
  });
}

ClientSettings Cluster::settings() const {
  return {.server = balancer_->url(), .home = directory_ / "home", .allow_private_service = false};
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
