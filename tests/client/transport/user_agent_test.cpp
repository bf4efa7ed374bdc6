#include "client/transport/user_agent.hpp"

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {
namespace {

std::string program_of(const std::vector<std::string>& words) {
  const std::string agent = user_agent(join(words, {"\0", 1}) + '\0', "h");
  const std::size_t start = agent.find('(') + 1;
  return agent.substr(start, agent.rfind(" on h)") - start);
}

TEST_CASE("A request names its release, program and host", "[user-agent]") {
  const Service service;
  std::string agent;
  const Relay relay{service, [&](const HttpRequest& request, const Relay::Forward& forward) {
                      agent = request.headers.at("User-Agent");
                      return std::vector{to_string(forward(request))};
                    }};

  CHECK(error_of(Client{relay.settings()}.bytes({})).code == ErrorCode::handle_gone);

  CHECK(agent == fmt::format("kiln/{} (test-transport on {})", kiln_version(),
                             trim(read("/proc/sys/kernel/hostname"))));
}

TEST_CASE("Python goes by its script or module, and no other argument is sent", "[user-agent]") {
  CHECK(program_of({"/bin/server", "secret"}) == "server");
  CHECK(program_of({"python-tool", "secret"}) == "python-tool");
  CHECK(program_of({"/env/bin/python3.13t", "/home/me/train.py", "-m", "secret"}) == "train.py");
  CHECK(program_of({"python", "-u", "-X", "dev", "-Wmodule", "app/", "secret"}) == "app");
  CHECK(program_of({"python", "-W", "", "a.py", "secret"}) == "a.py");
  CHECK(program_of({"python", "--check-hash-based-pycs", "never", "--", "-c", "secret"}) == "-c");
  CHECK(program_of({"python", "-um", "vllm.serve", "secret"}) == "vllm.serve");
  CHECK(program_of({"pypy3", "-mpytest", "secret"}) == "pytest");
  for (const char* option : {"-c", "-Ic", "-csecret", "-"}) {
    CHECK(program_of({"python3", option, "secret", "secret"}) == "python3");
  }
  CHECK(program_of({"python3", "-m"}) == "python3");
}

TEST_CASE("Names are made safe and short for a header", "[user-agent]") {
  CHECK(program_of({"a b)\r\nX: \xff"}) == "a_b___X___");
  CHECK(program_of({""}) == "unknown");
  CHECK(program_of({std::string(1000, 'x')}) == std::string(64, 'x'));
  CHECK(user_agent("p", "(\n") == fmt::format("kiln/{} (p on __)", kiln_version()));
}

}  // namespace
}  // namespace kiln::test
