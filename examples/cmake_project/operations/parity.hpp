#pragma once

#include "common.hpp"

namespace operations {

template <class T>
OPERATION T parity(T x) {
  return static_cast<T>(static_cast<int>(x) % 2);
}

}  // namespace operations
