#pragma once

#include <string>
#include <vector>

#include "core/limits.hpp"
#include "core/protocol.hpp"

namespace kiln {

/// The blobs that the rounds of one request carry.
///
/// What was asked for stays in until the service asks for something other than blobs: behind a
/// load balancer each round may reach a node that has seen none of the earlier ones.
class Uploads {
 public:
  explicit Uploads(protocol::Envelope& envelope) : blobs_{envelope.blobs} {}

  /// False if this round is full. The service will ask again for what is left out.
  bool add(std::string bytes) {
    constexpr std::size_t round_bytes = limits::request_bytes - limits::source_bytes;
    if (total_ + bytes.size() > round_bytes) {
      if (added_ > 0) return false;
      clear();
    }
    total_ += bytes.size();
    ++added_;
    blobs_.push_back(std::move(bytes));
    return true;
  }

  void next_round(const protocol::Need& need) {
    added_ = 0;
    if (need.blobs.empty()) clear();
  }

 private:
  void clear() {
    blobs_.clear();
    total_ = 0;
  }

  std::vector<std::string>& blobs_;
  std::size_t total_ = 0;
  std::size_t added_ = 0;  // In this round.
};

}  // namespace kiln
