#include "tests/support/nginx.hpp"

#include <unistd.h>

#include "core/base/text.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {

Nginx::Nginx(const std::function<std::string(const std::string& address)>& servers) {
  // Started by root, it would change to a user that may not exist, or not reach the directory.
  std::string start = ::geteuid() == 0 ? "user root root;\n" : "";
  start += "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off;\n";
  for (const char* use : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
    start += fmt::format("{}_temp_path {};\n", use, use);
  }
  for (int attempt = 0; attempt < 3; ++attempt) {
    address_ = fmt::format("127.0.0.1:{}", free_port());
    const auto config =
        directory_.write("nginx.conf", fmt::format("{}{}}}", start, servers(address_)));
    process_.emplace(
        Command{{tool("nginx"), "-e", "stderr", "-p", directory_.path(), "-c", config}});
    // It writes this file once it listens.
    eventually(
        [&] { return std::filesystem::exists(directory_ / "nginx.pid") || !process_->running(); });
    if (process_->running()) return;
  }
  throw std::runtime_error{"nginx did not start:\n" + process_->err()};
}

}  // namespace kiln::test
