#pragma once

// Arguments of `instantiate`, each with the text that every compiler must give it. This is C++17
// without Catch2, so that other compilers can build it.

#include <array>
#include <cstdint>
#include <kiln/instantiate.hpp>
#include <type_traits>

/// Declares on the host what `shared_types` declares in a kernel.
#define SHARED(...) \
  __VA_ARGS__       \
  inline constexpr const char* shared_types = #__VA_ARGS__;

// NOLINTBEGIN: odd declarations are the point.
// clang-format off
SHARED(
  enum Plain { first, second };
  namespace geo {
  struct Point { struct Tag {}; enum class Axis : short { x = -1 }; };
  enum class Wide : unsigned long long { top = ~0ULL };
  enum class Switch : bool { off, on };
  template <class T, class U = long> struct Pair { struct Inner {}; template <class V> struct Of {}; };
  template <class... Ts> struct List {};
  template <class T, int N = 4> struct Vec {};
  template <auto... Vs> struct Values {};
  template <char C, class T> struct Tagged {};
  template <class T, int N, class U> struct Mixed {};
  }
)
// clang-format on

struct __half;  // The kernel has the real one.

namespace geo {
inline namespace _V_300000_SM_750 {
struct Versioned {};
}  // namespace _V_300000_SM_750
}  // namespace geo

namespace {
struct HostHalf {};
template <class T>
struct HostVec {};
}  // namespace

template <>
struct kiln::TypeName<HostHalf> {
  static std::string get() { return "__half"; }
};

template <class T>
struct kiln::TypeName<HostVec<T>> {
  static std::string get() { return kiln::instantiate("geo::Vec", kiln::type<T>, 2); }
};

inline constexpr const char* kernel_only_types = R"(
#include <cuda_fp16.h>
namespace geo { inline namespace _V_300200_SM_900 { struct Versioned {}; } }
using HostHalf = __half;
template <class T> using HostVec = geo::Vec<T, 2>;
)";

struct Spelled {
  std::string kernel;   ///< `of_type` or `of_value`.
  std::string written;  ///< The argument as this file has it.
  std::string given;
  std::string expected;
};

#define TYPE(expected, ...)                                                             \
  Spelled {                                                                             \
    "of_type", #__VA_ARGS__, kiln::template_argument(kiln::type<__VA_ARGS__>), expected \
  }
#define VALUE(expected, ...)                                                 \
  Spelled {                                                                  \
    "of_value", #__VA_ARGS__, kiln::template_argument(__VA_ARGS__), expected \
  }

inline std::vector<Spelled> spellings() {
  return {
      TYPE("void", void),
      TYPE("bool", bool),
      TYPE("char", char),
      TYPE("wchar_t", wchar_t),
      TYPE("char16_t", char16_t),
      TYPE("float", float),
      TYPE("double", double),
      TYPE("long double", long double),
      TYPE("signed char", std::int8_t),
      TYPE("unsigned char", std::uint8_t),
      TYPE("short", std::int16_t),
      TYPE("unsigned short", std::uint16_t),
      TYPE("int", std::int32_t),
      TYPE("unsigned int", std::uint32_t),
      TYPE("long", long),
      TYPE("unsigned long", std::size_t),
      TYPE("long long", long long),
      TYPE("unsigned long long", unsigned long long),
      TYPE("decltype(nullptr)", decltype(nullptr)),
      TYPE("float const*", const float*),
      TYPE("float* const", float* const),
      TYPE("int const volatile* const*&", const volatile int* const*&),
      TYPE("long&&", long&&),
      TYPE("int const[2][3]", const int[2][3]),
      TYPE("int*[]", int*[]),
      TYPE("short const(* const)[3]", const short (*const)[3]),
      TYPE("float(&)[3]", float (&)[3]),
      TYPE("long(*)(unsigned long, const float*)", long (*)(unsigned long, const float*)),
      TYPE("long geo::Point::*", long geo::Point::*),
      TYPE("__half", __half),
      TYPE("Plain", Plain),
      TYPE("geo::Point::Tag", geo::Point::Tag),
      TYPE("geo::Versioned", geo::Versioned),
      TYPE("geo::List<>", geo::List<>),
      TYPE("geo::Pair<geo::List<short, __half*>, long>", geo::Pair<geo::List<short, __half*>>),
      TYPE("geo::Pair<short, unsigned long>::Inner", geo::Pair<short, unsigned long>::Inner),
      TYPE("geo::Pair<int, int>::Of<long>", geo::Pair<int, int>::Of<long>),
      TYPE("geo::Vec<geo::Vec<float, -2>, 4>", geo::Vec<geo::Vec<float, -2>>),
      TYPE("geo::Values<1U, true, (Plain)1U>", geo::Values<1U, true, second>),
      TYPE("geo::Values<>", geo::Values<>),
      TYPE("geo::Tagged<(char)62, long>", geo::Tagged<'>', long>),
      TYPE("geo::Mixed<long long, 3, geo::List<const char*>>",
           geo::Mixed<long long, 3, geo::List<const char*>>),
      TYPE("std::array<unsigned long, 3UL>", std::array<std::size_t, 3>),
      TYPE("std::integral_constant<short, (short)3>", std::integral_constant<short, 3>),
      TYPE("geo::Pair<__half const*, long>", geo::Pair<const HostHalf*>),
      TYPE("geo::Vec<__half, 2>[2]", HostVec<HostHalf>[2]),

      VALUE("256", 256),
      VALUE("-1", -1),
      VALUE("(-2147483647 - 1)", -2147483647 - 1),
      VALUE("2147483647", 2147483647),
      VALUE("0U", 0U),
      VALUE("4294967295U", ~0U),
      VALUE("7L", 7L),
      VALUE("(-9223372036854775807L - 1)", -9223372036854775807L - 1),
      VALUE("(-9223372036854775807LL - 1)", -9223372036854775807LL - 1),
      VALUE("8UL", sizeof(double)),
      VALUE("18446744073709551615ULL", ~0ULL),
      VALUE("true", true),
      VALUE("false", false),
      VALUE("(char)39", '\''),
      VALUE("(char)-1", '\xff'),
      VALUE("(signed char)-128", std::int8_t{-128}),
      VALUE("(unsigned char)255", std::uint8_t{255}),
      VALUE("(short)-32768", short{-32768}),
      VALUE("(unsigned short)65535", std::uint16_t{65535}),
      VALUE("(wchar_t)120", L'x'),
      VALUE("(char32_t)120U", U'x'),
      VALUE("(Plain)1U", second),
      VALUE("(geo::Point::Axis)-1", geo::Point::Axis::x),
      VALUE("(geo::Wide)18446744073709551615ULL", geo::Wide::top),
      VALUE("(geo::Switch)1", geo::Switch::on),
      VALUE("nullptr", nullptr),
  };
}
// NOLINTEND

#undef SHARED
#undef TYPE
#undef VALUE
