#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kiln/result.hpp"

/// Commands describe themselves as plain data, from which come parsing, help and completion.
namespace kiln::cli {

using Words = std::vector<std::string>;

/// An option such as "-o,--output", or without dashes an operand such as "SOURCE".
struct Option {
  std::string names;
  std::string value{};  ///< What the help calls its value.
  std::string help{};
  std::variant<bool*, std::string*, Words*> target;  ///< `Words` is added to by each use.
  Words choices{};
  bool required = false;

  bool is_operand() const { return !names.starts_with('-'); }
};

/// Options that belong to an NVIDIA library, and go to it as they were written.
struct ForeignOptions {
  Words* target = nullptr;
  bool (*takes_next)(std::string_view word) = nullptr;
};

struct Command {
  std::string name;
  std::string summary;
  std::string details{};  ///< Follows the options in the help.
  std::vector<Option> options{};
  ForeignOptions foreign{};
  Words* program = nullptr;  ///< If set, takes all from the first operand or `--` on, untouched.
  /// Gives the exit status, and owns what the options point to. An error is printed by the caller.
  std::function<Result<int>()> run{};
  std::vector<Command> subcommands{};
};

inline Option json_option(bool& json) {
  return {"--json", "", "Print one JSON object, also on failure", &json};
}

inline Error usage_error(std::string message) {
  return {ErrorCode::bad_request, std::move(message)};
}

}  // namespace kiln::cli
