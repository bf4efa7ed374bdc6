#include "tests/support/service.hpp"

#include <csignal>

#include "core/base/text.hpp"

namespace kiln::test {

Service::Service(std::vector<std::string> flags, decltype(Command::environment) environment)
    : command_{.arguments = std::move(flags), .environment = std::move(environment)} {
  auto& arguments = command_.arguments;
  const auto by_default = [&](const std::string& flag, const std::string& value) {
    if (!contains(arguments, flag)) arguments.insert(arguments.end(), {flag, value});
  };
  by_default("--listen", "unix:" + (directory_ / "kilnd.sock").string());
  by_default("--data", data_directory());
  by_default("--toolkit", toolkit_directory());
  by_default("--workers", "2");
  arguments.insert(arguments.begin(), bin_directory() / "kilnd");
  start();
}

void Service::start() {
  process_.emplace(command_);
  // Once it is ready, kilnd prints its addresses in the order of its flags.
  eventually([&] { return !process_->out().empty() || !process_->running(); });
  const std::string printed = process_->out();
  if (printed.empty()) throw std::runtime_error{"kilnd did not start:\n" + log()};
  const auto lines = split(printed, '\n');
  addresses_.assign(lines.begin(), lines.end());

  auto flag = command_.arguments.begin();
  for (const std::string& address : addresses_) {
    flag = std::find(flag, command_.arguments.end(), "--listen") + 1;
    if (address.starts_with("http")) *flag = address.substr(address.find("//") + 2);
  }
}

ClientSettings Service::settings() const {
  return {.server = address(),
          .token = token,
          .home = directory_ / "home",
          .allow_private_service = false,
          .retries = 0};
}

int Service::stop() {
  process_->signal(SIGTERM);
  return process_->wait().status;
}

void Service::kill() {
  process_->signal(SIGKILL);
  process_->wait();
}

void Service::restart() {
  stop();
  start();
}

std::uint64_t Service::stat(std::string_view name) const {
  const std::string body = get("/v1/stats").body;
  const std::string key = fmt::format(R"("{}":)", name);
  const std::size_t at = body.find(key);
  if (at == std::string::npos) throw std::runtime_error{fmt::format("no {} in {}", key, body)};
  return std::stoull(body.substr(at + key.size()));
}

std::uint64_t Service::metric(std::string_view name) const {
  const std::string body = get("/metrics").body;
  const std::string key = fmt::format("\n{} ", name);
  const std::size_t at = body.find(key);
  if (at == std::string::npos) throw std::runtime_error{fmt::format("no {} in {}", name, body)};
  return std::stoull(body.substr(at + key.size()));
}

HttpResponse Service::http(HttpRequest request) const {
  if (!token.empty()) request.headers.emplace("Authorization", "Bearer " + token);
  return HttpClient{address()}.call(request);
}

HttpResponse Service::get(std::string target) const {
  return http({.target = std::move(target)});
}

HttpResponse Service::post(std::string target, std::string body) const {
  return http({.method = "POST", .target = std::move(target), .body = std::move(body)});
}

}  // namespace kiln::test
