#pragma once

#include <string>
#include <vector>

#include "core/base/limits.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

/// The blobs that the rounds of one request carry.
///
/// A blob stays in the request until the service asks for something other than blobs: behind a
/// load balancer each round may reach a node that has seen none of the earlier ones.
class Uploads {
 public:
  explicit Uploads(protocol::Envelope& envelope) : blobs_{envelope.blobs} {}

  /// False if this round is full. The service will ask again for what is left out.
  bool add(std::string bytes) {
    if (total_ + bytes.size() > round_bytes_) {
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

  /// Halves this round and the later ones, for a proxy that refused it. False if it is one blob.
  bool shrink() {
    if (blobs_.size() < 2) return false;
    round_bytes_ = total_ / 2;
    auto kept = blobs_.begin();  // The newest stay: the service may have the others already.
    do {
      total_ -= kept++->size();
    } while (total_ > round_bytes_ && kept + 1 != blobs_.end());
    blobs_.erase(blobs_.begin(), kept);
    return true;
  }

 private:
  void clear() {
    blobs_.clear();
    total_ = 0;
  }

  std::vector<std::string>& blobs_;
  std::size_t round_bytes_ = limits::request_bytes - limits::source_bytes;
  std::size_t total_ = 0;
  std::size_t added_ = 0;  // In this round.
};

}  // namespace kiln
