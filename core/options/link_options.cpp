#include "core/options/link_options.hpp"

#include <array>
#include <set>

#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/options/option_grammar.hpp"

namespace kiln {
namespace {

using enum OptionSpec::Value;

constexpr auto specs = std::to_array<OptionSpec>({
    {"arch", "gpu-architecture", list},
    {"device-stack-protector", "", optional_boolean},
    {"fma", "fmad", boolean},
    {"ftz", "", boolean},
    {"g", "G"},
    {"jump-table-density", "jtd", number},
    {"kernels-used", "", list},
    {"lineinfo", "generate-line-info"},
    {"lto", "dlto"},
    {"maxrregcount", "", number},
    {"no-cache"},
    {"nvvm-latest"},
    {"O", "O", number},
    {"Ofc", "Ofast-compile", text},
    {"optimize-unused-variables"},
    {"prec-div", "", boolean},
    {"prec-sqrt", "", boolean},
    {"ptx"},
    {"r", "relocatable-link"},
    {"split-compile", "", number},
    {"split-compile-extended", "", number},
    {"time"},
    {"variables-used", "", list},
    {"verbose", "v"},
    {"Xnvvm", "", list},
    {"Xptxas", "ptxas-options", list},
});

constexpr OptionGrammar grammar{.specs = specs,
                                .separators = "=",
                                .too_many_message = "a link takes at most {} options",
                                .nul_message = "the link option {} has a NUL"};

/// The value of a known option, as nvJitLink wants it.
Result<std::string> normal_value(const GivenOption& option) {
  const std::string_view value = option.value.value_or("");
  const auto expected = [&](std::string_view what) {
    return Error{ErrorCode::bad_option, fmt::format("the link option -{} takes {}, not {}",
                                                    option.spec->name, what, quote(value))};
  };
  switch (option.spec->value) {
    case none:
      if (option.value) return expected("no value");
      return "";
    case number:
      if (const auto parsed = parse_number<std::uint32_t>(value)) return std::to_string(*parsed);
      return expected("a number");
    case boolean:
    case optional_boolean:
      if (!option.value || value == "1" || value == "true") return "1";
      if (value == "0" || value == "false") return "0";
      return expected("0, 1, false or true");
    default:
      if (value.empty()) return expected("a value");
      return std::string{value};
  }
}

std::string spell(std::string_view name, std::string_view value) {
  if (name == "O") return fmt::format("-O{}", value);
  // nvJitLink refuses the spelling that its header documents.
  if (name == "device-stack-protector") return fmt::format("--{}={}", name, value == "1");
  return fmt::format("-{}{}{}", name, value.empty() ? "" : "=", value);
}

Result<void> add_known(const GivenOption& option, LinkOptions& options, FlagsByGroup& flags) {
  if (option.lacks_value()) {
    return Error{ErrorCode::bad_option,
                 fmt::format("the link option {} needs a value", option.word)};
  }
  const auto value = KILN_TRY(normal_value(option));
  const std::string_view name = option.spec->name;
  if (name == "arch") return add_architecture(options.architectures, value);
  if (name == "lto") {
    options.lto = true;
  } else if (name == "ptx") {
    options.ptx = true;
  } else if (name == "r") {
    options.relocatable = true;
  } else if (name == "optimize-unused-variables") {
    options.optimize_unused_variables = true;
  } else if (name == "kernels-used") {
    options.kernels_used.push_back(value);
  } else if (name == "variables-used") {
    options.variables_used.push_back(value);
  } else {
    if (option.spec->value != list) flags.erase(name);
    flags.emplace(name, spell(name, value));
  }
  return {};
}

}  // namespace

Result<LinkOptions> parse_link_options(std::span<const std::string> words) {
  KILN_TRY(grammar.check(words));
  LinkOptions options;
  FlagsByGroup flags;
  while (!words.empty()) {
    const GivenOption option = grammar.take(words);
    if (option.spec) {
      KILN_TRY(add_known(option, options, flags));
    } else if (option.word.starts_with('-')) {
      flags.emplace(unknown_group, option.word);
    } else if (!option.word.empty()) {
      return Error{ErrorCode::bad_option, quote(option.word) + " is not a link option"};
    }
  }
  options.flags = flatten(std::move(flags));
  return options;
}

bool is_spelled_for_nvjitlink(std::span<const std::string> words) {
  std::set<const OptionSpec*> seen;
  return std::ranges::all_of(words, [&](const std::string& word) {
    const GivenOption option = grammar.read(word);
    if (word.empty() || option.word != word) return false;
    const OptionSpec* spec = option.spec;
    if (!spec) return true;
    const auto value = normal_value(option);
    if (!value || spell(spec->name, *value) != word) return false;
    if (spec->name != "arch") return spec->value == list || seen.insert(spec).second;
    return is_nvidia_spelling(*value) && seen.insert(spec).second;
  });
}

bool link_option_takes_next(std::string_view word) {
  return grammar.read(word).lacks_value();
}

}  // namespace kiln
