#pragma once

#include "common.hpp"

namespace operations {

template <class T>
OPERATION T cube(T x) {
  return static_cast<T>(x * x * x);
}

}  // namespace operations
