#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "kiln/artifact.hpp"
#include "kiln/result.hpp"

namespace kiln::test {

using Catch::Matchers::ContainsSubstring;

/// The error of a call that must have failed.
template <class T>
Error error_of(const Result<T>& result) {
  REQUIRE_FALSE(result.has_value());
  return result.error();
}

}  // namespace kiln::test

template <>
struct Catch::StringMaker<kiln::ErrorCode> {
  static std::string convert(kiln::ErrorCode code) { return std::string{name_of(code)}; }
};

template <>
struct Catch::StringMaker<kiln::Kind> {
  static std::string convert(kiln::Kind kind) { return std::string{name_of(kind)}; }
};

template <>
struct Catch::StringMaker<kiln::Handle> {
  static std::string convert(const kiln::Handle& handle) { return to_string(handle); }
};
