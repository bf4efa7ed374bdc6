#pragma once

#include <random>

#include "kiln/client.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

/// Uploads files that do not compress, each a sixteenth of the service's --cache-size. By default
/// that makes it evict all that it may. No link takes them, so no job runs.
inline void flood(const Service& service, int files = 32) {
  const std::uint64_t capacity = service.stat("capacity_bytes");
  std::mt19937 random{std::random_device{}()};
  const Client client{service.settings()};
  for (int file = 0; file < files; ++file) {
    std::string bytes(capacity / 16, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const auto linked = client.link({.inputs = {std::move(bytes)}, .options = {"-arch=sm_90"}});
    if (linked.error().code != ErrorCode::bad_input) throw Failure{linked.error()};
  }
}

}  // namespace kiln::test
