#include "core/binary/ptx.hpp"

#include <algorithm>
#include <optional>

#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || c == '%' || c == '.';
}

/// Splits PTX into words, strings and punctuation marks, and skips comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_{text} {}

  /// Empty at the end.
  std::string_view next() {
    skip_blanks();
    std::size_t size = std::min<std::size_t>(rest_.size(), 1);
    if (rest_.starts_with('"')) {
      size = std::min(rest_.find_first_of("\"\n", 1), rest_.size() - 1) + 1;
    } else if (size != 0 && is_word_character(rest_[0])) {
      size = std::ranges::find_if_not(rest_, is_word_character) - rest_.begin();
    }
    const std::string_view token = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return token;
  }

  /// Moves past the mark that matches an `open` just read. False if the text ends first.
  bool skip_group(char open, char close) {
    for (std::size_t depth = 1; depth != 0;) {
      const std::string_view token = next();
      if (token.empty()) return false;
      if (token[0] == open) ++depth;
      if (token[0] == close) --depth;
    }
    return true;
  }

 private:
  void skip_blanks() {
    while (!rest_.empty()) {
      if (rest_.starts_with("//")) {
        skip_past("\n");
      } else if (rest_.starts_with("/*")) {
        skip_past("*/");
      } else if (rest_[0] == ' ' || (rest_[0] >= '\t' && rest_[0] <= '\r')) {
        rest_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  void skip_past(std::string_view end) {
    const std::size_t at = rest_.find(end, 2);
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
  }

  std::string_view rest_;
};

/// Gathers one top-level declaration, word by word.
class Declaration {
 public:
  void add(std::string_view word) {
    if (word == ".visible") {
      linkage_ = Symbol::Linkage::global;
    } else if (word == ".weak" || word == ".common") {
      linkage_ = Symbol::Linkage::weak;
    } else if (word == ".extern") {
      linkage_ = Symbol::Linkage::global;
      external_ = true;
    } else if (word == ".entry") {
      type_ = Symbol::Type::kernel;
    } else if (word == ".func") {
      type_ = Symbol::Type::function;
    } else if (word == ".global" || word == ".const") {
      type_ = Symbol::Type::variable;
    } else if (type_ && name_.empty() && word[0] != '.' && (word[0] < '0' || word[0] > '9')) {
      name_ = word;
    }
  }

  bool is_open() const { return type_ || linkage_ != Symbol::Linkage::local; }

  /// `end` is a semicolon, or the brace of a body or an initialiser.
  void finish(char end, Symbols& symbols) {
    const bool defined = !external_ && (end == '{' || type_ == Symbol::Type::variable);
    if (!name_.empty() && (defined || external_)) {
      symbols.push_back({std::string{name_}, *type_, linkage_, defined});
    }
    *this = {};
  }

 private:
  std::string_view name_;
  std::optional<Symbol::Type> type_;
  Symbol::Linkage linkage_ = Symbol::Linkage::local;
  bool external_ = false;
};

Version banner_version(std::string_view text) {
  constexpr std::string_view marker = "tools, release ";
  text = text.substr(0, text.find(".version"));
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + marker.size());
  return parse_version(text.substr(0, text.find(','))).value_or(Version{});
}

Error damaged(std::string_view why) {
  return {ErrorCode::bad_input, fmt::format("the PTX is damaged or cut short: {}", why)};
}

}  // namespace

bool is_ptx(std::string_view bytes) {
  return Tokens{bytes}.next() == ".version";
}

Result<PtxModule> read_ptx(std::string_view bytes) {
  // NVIDIA's libraries count a final NUL, and stop reading at the first.
  const std::string_view text = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  if (text.find('\0') != std::string_view::npos) return damaged("it has a NUL byte inside");

  Tokens tokens{text};
  if (tokens.next() != ".version" || !parse_version(tokens.next()) || tokens.next() != ".target") {
    return damaged("it does not start with .version and .target");
  }
  const auto target = parse_architecture(tokens.next());
  if (!target) return damaged("its .target is not an architecture");
  PtxModule module{.architecture = {target->number, target->reach, Architecture::Code::ptx},
                   .toolkit = banner_version(text)};

  Declaration declaration;
  for (auto token = tokens.next(); !token.empty(); token = tokens.next()) {
    const char mark = token[0];
    if (mark == '}' || mark == ')' || (mark == '(' && !tokens.skip_group('(', ')')) ||
        (mark == '{' && !tokens.skip_group('{', '}'))) {
      return damaged("its brackets do not match");
    }
    if (mark == ';' || mark == '{') declaration.finish(mark, module.symbols);
    if (is_word_character(mark)) declaration.add(token);
  }
  if (declaration.is_open()) return damaged("it ends inside a declaration");
  return module;
}

}  // namespace kiln
