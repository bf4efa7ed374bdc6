#pragma once

#include <sys/resource.h>

#include "tests/service/calls.hpp"

namespace kiln::test {

/// Lets kilnd, though not its workers, take only so much more memory than it has.
inline void cap_memory(const Service& service, std::size_t more) {
  if (std::getenv("KILN_TEST_SANITIZER")) return;  // Its runtime would die of it.
  const std::string status = read(fmt::format("/proc/{}/status", service.pid()));
  const std::size_t cap = (std::stoul(status.substr(status.find("VmData:") + 7)) << 10U) + more;
  const rlimit limit{cap, cap};
  REQUIRE(::prlimit(service.pid(), RLIMIT_DATA, &limit, nullptr) == 0);
}

}  // namespace kiln::test
