#include "compiler/stand_ins.hpp"

#include <array>
#include <string_view>

#include "core/text.hpp"

namespace kiln {
namespace {

/// `<name>` is `<cuda/std/name>`, seen from namespace std.
constexpr auto from_cccl = std::to_array<std::string_view>(
    {"array",       "atomic",   "bit",         "bitset",           "cassert",  "cfloat",
     "chrono",      "climits",  "complex",     "concepts",         "cstddef",  "cstdint",
     "cstdlib",     "expected", "functional",  "initializer_list", "iterator", "limits",
     "mdspan",      "numbers",  "numeric",     "optional",         "ratio",    "span",
     "string_view", "tuple",    "type_traits", "utility",          "variant"});

constexpr std::string_view opened_namespace = "namespace std { using namespace ::cuda::std; }\n";

// NVRTC has the functions of <math.h> built in, but none of its constants.
constexpr std::string_view math_constants = R"(
#ifndef INFINITY
#define INFINITY (__builtin_huge_valf())
#endif
#ifndef NAN
#define NAN (__builtin_nanf(""))
#endif
#ifndef HUGE_VAL
#define HUGE_VAL (__builtin_huge_val())
#endif
#ifndef HUGE_VALF
#define HUGE_VALF (__builtin_huge_valf())
#endif
#ifndef M_PI
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif
)";

// Where CCCL has no public <algorithm> yet, it still has these.
constexpr std::string_view algorithms = R"(
#if __has_include(<cuda/std/algorithm>)
#include <cuda/std/algorithm>
#else
#include <cuda/std/utility>
#include <cuda/std/__algorithm/clamp.h>
#include <cuda/std/__algorithm/copy.h>
#include <cuda/std/__algorithm/fill.h>
#include <cuda/std/__algorithm/lower_bound.h>
#include <cuda/std/__algorithm/max.h>
#include <cuda/std/__algorithm/min.h>
#include <cuda/std/__algorithm/upper_bound.h>
#endif
)";

// Nor has it a <cstring> in CUDA 12, but NVRTC has these built in.
constexpr std::string_view c_strings = R"(
#if __has_include(<cuda/std/cstring>)
#include <cuda/std/cstring>
#else
#include <cuda/std/cstddef>
namespace std { using ::memcpy; using ::memset; }
#endif
)";

}  // namespace

std::map<std::string, std::string> stand_in_headers() {
  std::map<std::string, std::string> headers{
      {"algorithm", concat(algorithms, opened_namespace)},
      {"cmath", concat("#include <cuda/std/cmath>\n#include <math.h>\n", opened_namespace)},
      {"cstdio", "namespace std { using ::printf; }\n"},
      {"cstring", concat(c_strings, opened_namespace)},
      {"assert.h", ""},
      {"float.h", "#include <cuda/std/cfloat>\n"},
      {"limits.h", "#include <cuda/std/climits>\n"},
      {"math.h", std::string{math_constants}},
      {"stdbool.h", ""},
      {"stddef.h", "#include <cuda/std/cstddef>\nusing ::cuda::std::ptrdiff_t;\n"},
      {"stdint.h", "#include <cuda/std/cstdint>\n"},
      {"stdio.h", ""},
      {"stdlib.h", ""},
      {"string.h", ""},
  };
  for (const std::string_view name : from_cccl) {
    headers.emplace(name, concat("#include <cuda/std/", name, ">\n", opened_namespace));
  }
  for (auto& [name, text] : headers) text.insert(0, "#pragma once\n");
  return headers;
}

}  // namespace kiln
