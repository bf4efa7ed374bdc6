#include "core/options/option_grammar.hpp"

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {

Result<void> OptionGrammar::check(std::span<const std::string> words) const {
  if (words.size() > limits::options) {
    return Error{ErrorCode::too_large,
                 fmt::format(fmt::runtime(too_many_message), limits::options)};
  }
  for (const std::string& word : words) {
    if (contains(word, '\0')) {
      return Error{ErrorCode::bad_option, fmt::format(fmt::runtime(nul_message), quote(word))};
    }
  }
  return {};
}

GivenOption OptionGrammar::read(std::string_view word) const {
  word = trim(word);
  if (!word.starts_with('-')) return {word};
  const std::string_view text = word.substr(word.starts_with("--") ? 2 : 1);
  const std::string_view name = text.substr(0, text.find_first_of(separators));
  if (name.empty()) return {word};
  const auto value_after = [&](std::size_t name_length) -> std::optional<std::string_view> {
    const std::string_view rest = text.substr(name_length);
    if (rest.empty()) return std::nullopt;
    return rest.substr(rest.starts_with('=') ? 1 : rest.find_first_not_of(' '));
  };

  for (const OptionSpec& spec : specs) {
    if (name == spec.name || name == spec.alias) return {word, &spec, value_after(name.size())};
  }
  for (const OptionSpec& spec : specs) {
    if (!spec.may_run_on() || !name.starts_with(spec.alias)) continue;
    // A number runs on after one dash or two, and other text only after one.
    const bool runs_on = spec.value == OptionSpec::Value::number
                             ? parse_number<unsigned>(name.substr(1)).has_value()
                             : !word.starts_with("--");
    if (runs_on) return {word, &spec, value_after(1)};
  }
  return {word};
}

GivenOption OptionGrammar::take(std::span<const std::string>& words) const {
  GivenOption option = read(words[0]);
  option.is_two_words = option.lacks_value() && words.size() > 1;
  if (option.is_two_words) option.value = trim(words[1]);
  words = words.subspan(option.is_two_words ? 2 : 1);
  return option;
}

std::vector<std::string> flatten(FlagsByGroup flags) {
  std::vector<std::string> words;
  words.reserve(flags.size());
  for (auto& [group, flag] : flags) words.push_back(std::move(flag));
  return words;
}

Result<void> add_architecture(std::vector<Architecture>& list, std::string_view name) {
  const auto architecture = KILN_TRY(parse_architecture(name));
  if (!contains(list, architecture)) list.push_back(architecture);
  return {};
}

}  // namespace kiln
