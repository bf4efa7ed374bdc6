#include "service/api/tokens.hpp"

#include <openssl/crypto.h>

#include <sstream>

#include "core/base/text.hpp"
#include "core/source/source_text.hpp"

namespace kiln::api {
namespace {

constexpr std::size_t shortest_token = 16;
constexpr std::size_t longest_tenant = 64;

std::vector<std::string> words_before_comment(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream{line};
  for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
  return words;
}

Result<Caller> parse_entry(const std::vector<std::string>& words) {
  const auto wrong = [](std::string reason) {
    return Error{ErrorCode::bad_input, std::move(reason)};
  };
  if (words.size() != 3) return wrong("expected TOKEN TENANT ROLE");

  const std::string& token = words[0];
  if (token.size() < shortest_token ||
      !std::ranges::all_of(token, [](unsigned char c) { return std::isgraph(c); })) {
    return wrong(fmt::format("a token is at least {} printable ASCII characters", shortest_token));
  }
  const std::string& tenant = words[1];
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (tenant.size() > longest_tenant || !std::ranges::all_of(tenant, fits)) {
    return wrong(
        fmt::format("a tenant is at most {} letters, digits, '-', '_' or '.'", longest_tenant));
  }
  for (const Role role : {Role::read, Role::compile, Role::publish, Role::admin}) {
    if (words[2] == name_of(role)) return Caller{{tenant}, role};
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
    const auto caller = parse_entry(words);
    if (caller && tokens.callers_.emplace(TokenDigest{sha256(words[0])}, *caller).second) continue;
    return Error{ErrorCode::bad_input, fmt::format("line {}: {}", number,
                                                   caller ? "this token is already in the file"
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
