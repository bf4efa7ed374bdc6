#pragma once

#include <atomic>
#include <csignal>

#include "core/base/text.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {

inline CompileRequest tiny(std::size_t number = 0) {
  return {.source = fmt::format("__global__ void k{}() {{}}", number), .options = {"-arch=sm_90"}};
}

inline CompileRequest endless() {
  return {.source = read_case("never_ends.cu"), .options = {"-arch=sm_90"}};
}

/// Throws if the future is not ready in time.
inline Result<Artifact> result_of(std::future<Result<Artifact>>& call) {
  REQUIRE(call.wait_for(patience) == std::future_status::ready);
  return call.get();
}

/// Checks that a compile is ended by its timeout while it waits for `awaited`. A slow machine may
/// need a longer timeout to get that far.
inline void check_times_out(const Client& client, const CompileRequest& request,
                            const std::string& awaited) {
  Error error;
  for (std::chrono::milliseconds timeout{30}; timeout < patience; timeout *= 2) {
    error = error_of(client.with({.timeout = timeout}).compile(request));
    if (error.code != ErrorCode::timed_out || error.message.find(awaited) != std::string::npos)
      break;
  }
  CHECK(error.code == ErrorCode::timed_out);
  CHECK_THAT(error.message, ContainsSubstring(awaited) && ContainsSubstring("CallOptions"));
}

/// A service whose requests wait until the gate is opened.
struct Gate {
  ~Gate() { is_open = true; }

  bool is_reached() const {
    return eventually([&] { return requests > 0; });
  }

  Service service;
  std::atomic<bool> is_open = false;
  std::atomic<int> requests = 0;
  std::atomic<int> prefetches = 0;
  Relay relay{service, [this](const HttpRequest& request, const Relay::Forward& forward) {
                ++requests;
                if (request.target.ends_with("/results")) ++prefetches;
                eventually([&] { return is_open.load(); });
                HttpResponse response = forward(request);
                response.headers["connection"] = "close";  // The relay takes one at a time.
                return std::vector{to_string(std::move(response))};
              }};
};

}  // namespace kiln::test
