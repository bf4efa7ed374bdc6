#pragma once

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "kiln/error.hpp"

namespace kiln {
namespace detail {

[[noreturn]] inline void fail(const Error& error) {
#ifdef __cpp_exceptions
  throw Failure{error};
#else
  std::fprintf(stderr, "kiln: %s\n", to_string(error).c_str());
  std::abort();
#endif
}

}  // namespace detail

/// A value, or the reason why there is none. Reads like C++23's `std::expected<T, Error>`.
/// Under `-fno-exceptions`, what would throw prints the error and aborts.
template <class T>
class [[nodiscard]] Result {
 public:
  /// Holds an `internal` error, so that containers and coroutines can make one ahead of time.
  Result() : state_{std::in_place_index<1>} {}
  Result(Error error) : state_{std::in_place_index<1>, std::move(error)} {}
  template <
      class From = T,
      class = std::enable_if_t<std::conjunction_v<
          std::negation<std::is_same<std::decay_t<From>, Result>>,
          std::negation<std::is_same<std::decay_t<From>, Error>>, std::is_convertible<From, T>>>>
  Result(From&& value) : state_{std::in_place_index<0>, std::forward<From>(value)} {}

  bool has_value() const noexcept { return state_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  /// Throws `Failure` if there is no value.
  T& value() & { return check(), std::get<0>(state_); }
  const T& value() const& { return check(), std::get<0>(state_); }
  T value() && { return check(), std::get<0>(std::move(state_)); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(*this).value(); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

  /// Only for a result without a value.
  const Error& error() const { return std::get<1>(state_); }

 private:
  void check() const {
    if (!has_value()) detail::fail(error());
  }

  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_{std::move(error)} {}

  bool has_value() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return has_value(); }

  /// Throws `Failure` if the call failed.
  void value() const {
    if (error_) detail::fail(*error_);
  }
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace kiln
