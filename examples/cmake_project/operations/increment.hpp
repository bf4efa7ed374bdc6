#pragma once

#include "common.hpp"

namespace operations {

template <class T>
OPERATION T increment(T x) {
  return static_cast<T>(x + 1);
}

}  // namespace operations
