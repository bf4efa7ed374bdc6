#pragma once

#include <array>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"

namespace kiln::fuzz {

using Seeds = std::vector<std::string>;

/// Puts any bytes through a family of parsers. Whatever `feed` throws is a finding.
struct Harness {
  std::string_view name;
  void (*feed)(std::string_view bytes);
  Seeds (*seeds)();  ///< Inputs that the parsers accept, to start from.
};

extern const Harness options;
extern const Harness includes;
extern const Harness device_code;
extern const Harness records;
extern const Harness file_tables;
extern const Harness exports;
extern const Harness requests;
extern const Harness valkey_replies;

constexpr std::array all_harnesses{&options,     &includes, &device_code, &records,
                                   &file_tables, &exports,  &requests,    &valkey_replies};

/// For what must hold of any input.
inline void expect(bool holds, std::source_location at = std::source_location::current()) {
  if (!holds) throw std::logic_error{fmt::format("broken at {}:{}", at.file_name(), at.line())};
}

}  // namespace kiln::fuzz
