#pragma once

#include <cstdlib>

#include "core/base/text.hpp"

namespace kiln::test {

/// How long a seeded test runs, or where it starts.
inline unsigned from_environment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text ? parse_number<unsigned>(text).value() : otherwise;
}

}  // namespace kiln::test
