#pragma once

#include "common.hpp"

namespace operations {

template <class T>
OPERATION T distance(T x) {
  return static_cast<T>(x > 2 ? x - 2 : 2 - x);
}

}  // namespace operations
