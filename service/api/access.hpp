#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "service/api/tokens.hpp"
#include "service/http/message.hpp"

namespace kiln::api {

struct AccessSettings {
  std::string tokens_file;                 ///< Empty: callers need no token.
  std::vector<std::string> allowed_hosts;  ///< Names that a service without tokens answers to.
};

/// Decides who is calling and whether they may. Safe to share between threads.
class Access {
 public:
  /// Throws `Failure` if the tokens cannot be read.
  explicit Access(AccessSettings settings);

  /// Reads the tokens again. After a failure the old ones still hold.
  Result<void> reload();

  /// The caller, if it has at least the role `needed`.
  Result<Caller> admit(const http::RequestHead& head, http::Exposure exposure, Role needed) const;

 private:
  Result<Caller> identify(const http::RequestHead& head, http::Exposure exposure) const;

  AccessSettings settings_;
  std::atomic<std::shared_ptr<const Tokens>> tokens_;
};

}  // namespace kiln::api
