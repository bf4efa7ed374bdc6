#pragma once

// What the host compiler calls a type, and how that becomes text that all compilers agree on.

#include <array>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "kiln/requirements.hpp"

namespace kiln::detail {

template <class T>
constexpr const char* signature_with() {
  return __PRETTY_FUNCTION__;  // Ends in "[with T = NAME]" or "[T = NAME]".
}

template <class T>
constexpr std::string_view compiler_text() {
  const std::string_view signature = signature_with<T>();
  const std::size_t start = signature.find("T = ") + 4;
  return signature.substr(start, signature.size() - 1 - start);
}

/// "ns::Pair" for "ns::Pair<int, ns::Box<int>>".
constexpr std::string_view without_arguments(std::string_view text) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 1;) {
    if (text[at - 1] == '\'' && at + 1 < text.size() && text[at + 1] == '\'') continue;
    if (text[at] == '>') ++depth;
    if (text[at] == '<') --depth;
    if (depth == 0) return text.substr(0, text[at] == '<' ? at : text.size());
  }
  return text;
}

/// False if the text has a compiler's mark for an unnamed scope or type, or for a function's scope.
constexpr bool is_source_text(std::string_view text) {
  for (const std::string_view mark :
       {"{anonymous}", "_GLOBAL__N_", "(anonymous ", "<unnamed ", "<unnamed>", "(unnamed ",
        "<lambda(", "(lambda at ", "lambda [", ")::", " const::", " volatile::", "&::"}) {
    if (text.find(mark) != std::string_view::npos) return false;
  }
  return true;
}

constexpr bool has_prefix(std::string_view text, std::string_view prefix) {
  // NOLINTNEXTLINE(modernize-use-starts-ends-with): that is C++20.
  return text.substr(0, prefix.size()) == prefix;
}

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) > 127;
}

/// The inline namespaces of libstdc++ and CCCL. GCC prints them and Clang does not, and they name
/// the host's versions and targets, which need not be the kernel's.
constexpr bool is_version_namespace(std::string_view word) {
  for (const std::string_view start : {"__", "__cxx", "_V_", "THRUST_", "CUB_"}) {
    const std::size_t size = start.size();
    if (word.size() > size && has_prefix(word, start) && is_digit(word[size])) return true;
  }
  return false;
}

/// Takes the first word, character literal or other character off `text`, and gives its spelling.
constexpr std::string_view take_token(std::string_view& text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> integers_of_gcc{{
      {"short int", "short"},
      {"long int", "long"},
      {"short unsigned int", "unsigned short"},
      {"long unsigned int", "unsigned long"},
      {"long long int", "long long"},
      {"long long unsigned int", "unsigned long long"},
      {"__int128 unsigned", "unsigned __int128"},
  }};
  for (const auto& [theirs, usual] : integers_of_gcc) {
    if (!has_prefix(text, theirs)) continue;
    text.remove_prefix(theirs.size());
    return usual;
  }
  std::size_t size = 1;
  if (text[0] == '\'') size = text.find('\'', text[1] == '\\' ? 3 : 2) + 1;
  while (is_in_word(text[0]) && size < text.size() && is_in_word(text[size])) ++size;
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  return token;
}

/// With the usual names of integers, no version namespaces, and a space only between two words and
/// after a comma.
inline std::string normalised(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view token = take_token(text);
    if (token == " ") continue;
    if (is_version_namespace(token) && has_prefix(text, "::")) {
      text.remove_prefix(2);
      continue;
    }
    const char last = result.empty() ? ' ' : result.back();
    if (last == ',' || (is_in_word(last) && is_in_word(token[0]))) result += ' ';
    result += token;
  }
  return result;
}

}  // namespace kiln::detail
