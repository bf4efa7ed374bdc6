#include "core/options/link_options.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

enum class Value : std::uint8_t {
  none,
  number,
  boolean,
  optional_boolean,
  text,
  list,  ///< Text, and every use counts.
};

struct Option {
  std::string_view name;
  Value value;
  std::string_view alias{};
};

constexpr auto known_options = std::to_array<Option>({
    {"arch", Value::list, "gpu-architecture"},
    {"device-stack-protector", Value::optional_boolean},
    {"fma", Value::boolean, "fmad"},
    {"ftz", Value::boolean},
    {"g", Value::none, "G"},
    {"jump-table-density", Value::number, "jtd"},
    {"kernels-used", Value::list},
    {"lineinfo", Value::none, "generate-line-info"},
    {"lto", Value::none, "dlto"},
    {"maxrregcount", Value::number},
    {"no-cache", Value::none},
    {"nvvm-latest", Value::none},
    {"O", Value::number},
    {"Ofc", Value::text, "Ofast-compile"},
    {"optimize-unused-variables", Value::none},
    {"prec-div", Value::boolean},
    {"prec-sqrt", Value::boolean},
    {"ptx", Value::none},
    {"r", Value::none, "relocatable-link"},
    {"split-compile", Value::number},
    {"split-compile-extended", Value::number},
    {"time", Value::none},
    {"variables-used", Value::list},
    {"verbose", Value::none, "v"},
    {"Xnvvm", Value::list},
    {"Xptxas", Value::list, "ptxas-options"},
});

struct Word {
  const Option* option = nullptr;  ///< Null if it is unknown.
  std::optional<std::string_view> value;

  bool lacks_value() const {
    return option && !value && option->value != Value::none &&
           option->value != Value::optional_boolean;
  }
};

Word read_word(std::string_view text) {
  if (!text.starts_with('-')) return {};
  text.remove_prefix(text.starts_with("--") ? 2 : 1);
  std::string_view name = text.substr(0, text.find('='));
  Word word;
  if (name.size() < text.size()) word.value = text.substr(name.size() + 1);
  if (name.starts_with('O') && parse_number<unsigned>(name.substr(1))) {
    word.value = text.substr(1);
    name = "O";
  }
  for (const Option& option : known_options) {
    if (!name.empty() && (name == option.name || name == option.alias)) word.option = &option;
  }
  return word;
}

Error bad_value(const Option& option, std::string_view value, std::string_view expected) {
  return {ErrorCode::bad_option,
          fmt::format("the link option -{} takes {}, not {}", option.name, expected, quote(value))};
}

/// The value as nvJitLink wants it.
Result<std::string> normalise(const Option& option, std::optional<std::string_view> given) {
  const std::string_view value = given.value_or("");
  switch (option.value) {
    case Value::none:
      if (given) return bad_value(option, value, "no value");
      return "";
    case Value::number: {
      const auto number = parse_number<std::uint32_t>(value);
      if (!number) return bad_value(option, value, "a number");
      return std::to_string(*number);
    }
    case Value::boolean:
    case Value::optional_boolean:
      if (!given || value == "1" || value == "true") return "1";
      if (value == "0" || value == "false") return "0";
      return bad_value(option, value, "0, 1, false or true");
    default:
      if (value.empty()) return bad_value(option, value, "a value");
      return std::string{value};
  }
}

std::string spell(const Option& option, std::string_view value) {
  if (option.name == "O") return fmt::format("-O{}", value);
  // The library refuses the spelling that its header documents.
  if (option.name == "device-stack-protector") {
    return fmt::format("--{}{}", option.name, value == "1" ? "=true" : "=false");
  }
  return fmt::format("-{}{}{}", option.name, value.empty() ? "" : "=", value);
}

class Parser {
 public:
  Result<void> add(const Option& option, const std::string& value) {
    if (option.name == "arch") {
      const auto architecture = parse_architecture(value);
      if (!architecture) return architecture.error();
      if (!contains(options_.architectures, *architecture)) {
        options_.architectures.push_back(*architecture);
      }
    } else if (option.name == "lto") {
      options_.lto = true;
    } else if (option.name == "ptx") {
      options_.ptx = true;
    } else if (option.name == "r") {
      options_.relocatable = true;
    } else if (option.name == "optimize-unused-variables") {
      options_.optimize_unused_variables = true;
    } else if (option.name == "kernels-used") {
      options_.kernels_used.push_back(value);
    } else if (option.name == "variables-used") {
      options_.variables_used.push_back(value);
    } else {
      if (option.value != Value::list) by_name_[option.name].clear();
      by_name_[option.name].push_back(spell(option, value));
    }
    return {};
  }

  LinkOptions finish(const std::vector<std::string>& unknown) {
    for (const auto& [name, spelled] : by_name_) {
      options_.flags.insert(options_.flags.end(), spelled.begin(), spelled.end());
    }
    options_.flags.insert(options_.flags.end(), unknown.begin(), unknown.end());
    return std::move(options_);
  }

 private:
  LinkOptions options_;
  std::map<std::string_view, std::vector<std::string>> by_name_;
};

}  // namespace

Result<LinkOptions> parse_link_options(std::span<const std::string> words) {
  if (words.size() > limits::options) {
    return Error{ErrorCode::too_large,
                 fmt::format("a link takes at most {} options", limits::options)};
  }
  for (const std::string& word : words) {
    if (word.find('\0') != std::string::npos) {
      return Error{ErrorCode::bad_option, fmt::format("the link option {} has a NUL", quote(word))};
    }
  }

  Parser parser;
  std::vector<std::string> unknown;
  for (auto next = words.begin(); next != words.end();) {
    const std::string_view text = trim(*next++);
    if (text.empty()) continue;
    if (!text.starts_with('-')) {
      return Error{ErrorCode::bad_option, fmt::format("{} is not a link option", quote(text))};
    }
    Word word = read_word(text);
    if (!word.option) {
      unknown.emplace_back(text);
      continue;
    }
    if (word.lacks_value()) {
      if (next == words.end()) {
        return Error{ErrorCode::bad_option, fmt::format("the link option {} needs a value", text)};
      }
      word.value = trim(*next++);
    }
    const auto value = normalise(*word.option, word.value);
    if (!value) return value.error();
    if (const auto added = parser.add(*word.option, *value); !added) return added.error();
  }
  return parser.finish(unknown);
}

bool is_spelled_for_nvjitlink(std::span<const std::string> words) {
  std::set<const Option*> seen;
  return std::ranges::all_of(words, [&](const std::string& text) {
    if (text.empty() || trim(text) != text) return false;
    const auto [option, given] = read_word(text);
    if (!option) return true;
    const auto value = normalise(*option, given);
    if (!value || spell(*option, *value) != text) return false;
    if (option->name != "arch") return option->value == Value::list || seen.insert(option).second;
    const auto architecture = parse_architecture(*value);
    return architecture && to_string(*architecture) == *value && seen.insert(option).second;
  });
}

bool link_option_takes_next(std::string_view word) {
  return read_word(trim(word)).lacks_value();
}

}  // namespace kiln
