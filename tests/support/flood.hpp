#pragma once

#include <random>

#include "kiln/client.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

/// Makes a service evict all that it may, by uploading twice its --cache-size in files that do not
/// compress. No link takes them, so no job runs.
inline void flood(const Service& service) {
  const std::uint64_t capacity = service.stat("capacity_bytes");
  std::mt19937 random{std::random_device{}()};
  const Client client{service.settings()};
  for (int file = 0; file < 32; ++file) {
    std::string bytes(capacity / 16, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const auto linked = client.link({.inputs = {std::move(bytes)}, .options = {"-arch=sm_90"}});
    if (linked.error().code != ErrorCode::bad_input) throw Failure{linked.error()};
  }
}

}  // namespace kiln::test
