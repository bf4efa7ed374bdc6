#pragma once

#include <string_view>
#include <unordered_map>

#include "core/base/digest.hpp"
#include "service/http/message.hpp"

namespace kiln::http {

/// Who each bearer token stands for. It holds only their digests.
class Tokens {
 public:
  /// Reads lines of "TOKEN TENANT ROLE". An error names the line and quotes none of it.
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

}  // namespace kiln::http
