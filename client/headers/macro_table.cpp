#include "client/headers/macro_table.hpp"

#include <utility>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t most_alternatives = 64;

void add_alternative(Texts& texts, std::string text) {
  if (texts.size() < most_alternatives && text.size() <= limits::path_bytes &&
      !contains(texts, text)) {
    texts.push_back(std::move(text));
  }
}

Texts each_followed_by_each(const Texts& heads, const Texts& tails) {
  Texts joined;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) add_alternative(joined, head + tail);
  }
  return joined;
}

/// Takes a word, a string, or else one character off the front.
std::string_view take_token(std::string_view& text) {
  std::size_t length = std::max<std::size_t>(leading_word(text).size(), 1);
  if (text.starts_with('"')) length = std::min(text.find('"', 1), text.size() - 1) + 1;
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(length);
  return token;
}

/// Takes "(a, b)" off the front, if it is there.
std::optional<Texts> take_arguments(std::string_view& text) {
  std::string_view rest = trim(text);
  if (!rest.starts_with('(')) return std::nullopt;
  rest.remove_prefix(1);
  Texts arguments(1);
  for (int depth = 0; !rest.empty();) {
    const std::string_view token = take_token(rest);
    if (token == "(") ++depth;
    if (token == ")" && depth-- == 0) {
      text = rest;
      return arguments;
    }
    if (token == "," && depth == 0) {
      arguments.emplace_back();
    } else {
      arguments.back() += token;
    }
  }
  return std::nullopt;
}

}  // namespace

/// Every way to expand a text. A macro may be undefined, so leaving it unexpanded is one of them.
// NOLINTBEGIN(misc-no-recursion): bounded by `steps_left_` and `deepest`.
class MacroTable::Expansion {
 public:
  explicit Expansion(MacroTable& table) : table_{table} {}

  Texts of(std::string_view text) {
    Texts results{""};
    while (!text.empty() && !results.empty()) {
      const std::string_view token = take_token(text);
      results = each_followed_by_each(results, of_token(token, text));
    }
    return results;
  }

 private:
  static constexpr std::size_t deepest = 16;

  Texts of_token(std::string_view token, std::string_view& rest) {
    if (!table_.consulted_.contains(token)) table_.consulted_.emplace(token);
    const auto found = table_.definitions_.find(token);
    if (found == table_.definitions_.end() || contains(active_, token)) return {std::string{token}};
    const bool is_call = found->second.front()->parameters.has_value();
    const auto arguments = is_call ? take_arguments(rest) : std::nullopt;

    Texts results;
    if (!arguments) results.emplace_back(token);
    for (const Macro* macro : found->second) {
      if (macro->parameters.has_value() != arguments.has_value()) continue;
      if (depth_ == deepest || !spend_step()) break;
      ++depth_;
      const Texts bodies = substituted(*macro, arguments.value_or(Texts{}));
      active_.push_back(macro->name);
      for (const std::string& body : bodies) {
        if (!spend_step()) break;
        for (std::string& text : of(body)) add_alternative(results, std::move(text));
      }
      active_.pop_back();
      --depth_;
    }
    return results;
  }

  /// The body with its parameters replaced, and `#` and `##` applied.
  Texts substituted(const Macro& macro, const Texts& arguments) {
    const Texts parameters = macro.parameters.value_or(Texts{});
    Texts results{""};
    bool stringify = false;
    for (std::string_view body = macro.body; !body.empty();) {
      if (trim(body).starts_with("##")) {
        body = trim(trim(body).substr(2));
        continue;
      }
      const std::string_view token = take_token(body);
      if (token == "#") {
        stringify = true;
        body = trim(body);
        continue;
      }
      const auto index =
          static_cast<std::size_t>(std::ranges::find(parameters, token) - parameters.begin());
      Texts values{std::string{token}};
      if (index < std::min(parameters.size(), arguments.size()) && spend_step()) {
        values = of(trim(arguments[index]));
      }
      if (std::exchange(stringify, false)) {
        for (std::string& value : values) value = fmt::format(R"("{}")", value);
      }
      results = each_followed_by_each(results, values);
    }
    return results;
  }

  bool spend_step() {
    if (steps_left_ > 0) --steps_left_;
    return steps_left_ > 0;
  }

  MacroTable& table_;
  std::vector<std::string_view> active_;  // A macro does not expand inside itself.
  std::size_t depth_ = 0;
  std::size_t steps_left_ = 512;
};
// NOLINTEND(misc-no-recursion)

void MacroTable::add(const Macro& macro) {
  auto& known = definitions_[macro.name];
  const auto is_same = [&](const Macro* other) { return *other == macro; };
  if (known.size() < most_alternatives && std::ranges::none_of(known, is_same)) {
    known.push_back(&macro);
  }
}

std::vector<Include> MacroTable::headers_named_by(std::string_view operand) {
  std::vector<Include> headers;
  for (const std::string& text : Expansion{*this}.of(operand)) {
    if (auto header = parse_header_name(trim(text))) headers.push_back(*std::move(header));
  }
  return headers;
}

std::vector<Include> MacroTable::headers_tested_by(std::string_view conditions) {
  std::vector<Include> headers;
  // Macro by macro, since the alternatives of a whole condition would multiply past their bound.
  for (std::string_view line : split(conditions, '\n')) {
    while (!line.empty()) {
      const std::string_view name = take_token(line);
      if (!definitions_.contains(name)) continue;
      std::string_view rest = line.substr(0, limits::path_bytes);
      take_arguments(rest);
      const std::string_view call{name.begin(), rest.begin()};
      for (const std::string& text : Expansion{*this}.of(call)) {
        std::ranges::move(has_include_operands(text), std::back_inserter(headers));
      }
    }
  }
  return headers;
}

}  // namespace kiln
