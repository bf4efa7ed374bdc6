#include "service/api/tokens.hpp"

#include <openssl/crypto.h>

#include <sstream>

#include "core/base/text.hpp"
#include "core/source/source_text.hpp"

namespace kiln::api {
namespace {

constexpr std::size_t shortest_token = 16;
constexpr std::size_t longest_name = 64;

std::vector<std::string> words_before_comment(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream{line};
  for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
  return words;
}

bool is_name(std::string_view word) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  return word.size() <= longest_name && std::ranges::all_of(word, fits);
}

Result<Caller> parse_entry(const std::vector<std::string>& words, std::size_t line) {
  const auto wrong = [](std::string reason) {
    return Error{ErrorCode::bad_input, std::move(reason)};
  };
  if (words.size() != 3 && words.size() != 4) return wrong("expected TOKEN TENANT ROLE [NAME]");

  const std::string& token = words[0];
  if (token.size() < shortest_token ||
      !std::ranges::all_of(token, [](unsigned char c) { return std::isgraph(c); })) {
    return wrong(fmt::format(
        "a token is at least {} printable ASCII characters; make one with `openssl rand -hex 32`",
        shortest_token));
  }
  const std::string& tenant = words[1];
  const bool is_named = words.size() == 4;
  if (!is_name(tenant) || (is_named && !is_name(words[3]))) {
    return wrong(fmt::format("a {} is at most {} letters, digits, '-', '_' or '.'",
                             is_name(tenant) ? "name" : "tenant", longest_name));
  }
  if (is_named && words[3] == token) {
    return wrong("a name is shown to others, so it cannot be the token");
  }
  const std::string name = is_named ? words[3] : fmt::format("line {}", line);
  for (const Role role : {Role::read, Role::compile, Role::publish, Role::admin}) {
    if (words[2] == name_of(role)) return Caller{{tenant}, role, name};
  }
  return wrong("the role must be read, compile, publish or admin");
}

}  // namespace

Result<Tokens> Tokens::parse(std::string_view text) {
  Tokens tokens;
  std::istringstream lines{decode_text(text)};
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const auto words = words_before_comment(line);
    if (words.empty()) continue;
    const auto caller = parse_entry(words, number);
    if (caller && tokens.callers_.emplace(TokenDigest{sha256(words[0])}, *caller).second) continue;
    return Error{ErrorCode::bad_input,
                 fmt::format("line {}: {}", number,
                             caller ? "this token is already in the file; remove one of its lines"
                                    : caller.error().message)};
  }
  return tokens;
}

const Caller* Tokens::find(std::string_view token) const {
  const auto found = callers_.find({sha256(token)});
  return found == callers_.end() ? nullptr : &found->second;
}

bool Tokens::EqualInConstantTime::operator()(const TokenDigest& a, const TokenDigest& b) const {
  return CRYPTO_memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0;
}

}  // namespace kiln::api
