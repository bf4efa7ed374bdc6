#include "kiln/messages.hpp"

#include <unistd.h>

#include "client/transport/messages.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {
namespace {

struct Messages {
  ~Messages() { set_message_handler({}); }

  /// What `tell_user` writes on standard error.
  static std::string printed(std::string_view text) {
    const Descriptor file = memory_file();
    const Descriptor before{::dup(STDERR_FILENO)};
    ::dup2(file.get(), STDERR_FILENO);
    tell_user(text);
    ::dup2(before.get(), STDERR_FILENO);
    return read(path_for_children(file));
  }

  std::vector<std::string> received;
};

TEST_CASE_METHOD(Messages, "A handler gets the messages in place of standard error", "[messages]") {
  set_message_handler([&](std::string_view text) {
    set_message_handler({});
    received.emplace_back(text);
    tell_user("from a call of the handler");
  });
  CHECK(printed("one") == "");
  CHECK(printed("two") == "kiln: two\n");
  CHECK(received == std::vector<std::string>{"one"});

  set_message_handler([](std::string_view) { throw Failure{Error{}}; });
  CHECK(printed("three") == "kiln: three\n");
}

TEST_CASE_METHOD(Messages, "A handler may repeat the very call that it interrupts", "[messages]") {
  const Service service;
  std::atomic<bool> is_busy = true;
  const Relay relay{service, [&](const HttpRequest& request, const Relay::Forward& forward) {
                      const HttpResponse busy{503, {{"retry-after", "30"}}};
                      return std::vector{to_string(is_busy ? busy : forward(request))};
                    }};
  ClientSettings settings = relay.settings();
  settings.retries = 1;
  const Client client = Client{settings}.with({.timeout = patience});
  const CompileRequest request{.source = "__global__ void k() {}", .options = {"-arch=sm_90"}};
  const Cancellation cancellation;
  Result<Artifact> repeated;
  set_message_handler([&](std::string_view text) {
    received.emplace_back(text);
    is_busy = false;
    cancellation.cancel();
    repeated = client.compile_async(request).get();
  });

  const auto interrupted = client.with({.cancellation = cancellation}).compile(request);

  CHECK(error_of(interrupted).code == ErrorCode::cancelled);
  CHECK(repeated.has_value());
  REQUIRE(received.size() == 1);
  CHECK_THAT(received[0], ContainsSubstring("HTTP 503") && ContainsSubstring("trying again"));
}

}  // namespace
}  // namespace kiln::test
