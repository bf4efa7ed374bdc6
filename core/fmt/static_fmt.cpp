// The compiled part of fmt, for KILN_STATIC_RUNTIME. Packages have it only as a shared library,
// which Kiln must not bring into other people's processes, and header-only fmt slows every file's
// build.
#include <fmt/format-inl.h>

// <fmt/format.h> declares these two as extern templates.
template auto fmt::detail::thousands_sep_impl<char>(fmt::locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(fmt::locale_ref) -> char;
