#pragma once

#include "common.hpp"

namespace operations {

template <class T>
OPERATION T clamp(T x) {
  return x > 3 ? T{3} : x;
}

}  // namespace operations
