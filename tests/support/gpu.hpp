#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstdlib>

#include "device_array.hpp"

namespace kiln::test {

using example::DeviceArray;
using example::read_from_device;

/// Skips the test on a machine without a GPU. With `KILN_TEST_NEEDS_GPU` set, fails it instead.
inline void require_gpu() {
  if (example::has_gpu()) return;
  if (std::getenv("KILN_TEST_NEEDS_GPU")) FAIL("there is no GPU");
  SKIP("there is no GPU");
}

}  // namespace kiln::test
