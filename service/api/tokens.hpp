#pragma once

#include <string_view>
#include <unordered_map>

#include "cache/store/entries.hpp"
#include "core/base/digest.hpp"
#include "kiln/result.hpp"

namespace kiln::api {

/// Each role may do what the roles before it may.
enum class Role : std::uint8_t { anyone, read, compile, publish, admin };

constexpr std::string_view name_of(Role role) {
  return std::array{"anyone", "read", "compile", "publish", "admin"}.at(
      static_cast<std::size_t>(role));
}

struct Caller {
  Tenant tenant;
  Role role = Role::anyone;
  std::string token_name{};  ///< Its NAME in the token file, or else such as "line 3".
};

/// Who each bearer token stands for. Only the tokens' digests are kept.
class Tokens {
 public:
  /// Reads lines of "TOKEN TENANT ROLE [NAME]". An error names the line and quotes none of it.
  static Result<Tokens> parse(std::string_view text);

  /// Null if unknown. The time that it takes says nothing of how near the token is to a real one.
  const Caller* find(std::string_view token) const;
  std::size_t size() const { return callers_.size(); }

 private:
  using TokenDigest = Digest<struct OfToken>;
  struct EqualInConstantTime {
    bool operator()(const TokenDigest& a, const TokenDigest& b) const;
  };

  std::unordered_map<TokenDigest, Caller, std::hash<TokenDigest>, EqualInConstantTime> callers_;
};

}  // namespace kiln::api
