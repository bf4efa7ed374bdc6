#pragma once

#include <cstddef>
#include <mutex>

#include "kiln/artifact.hpp"

namespace kiln::cli {

/// A bar on stderr, if that is a terminal. Safe to share between threads.
class Progress {
 public:
  explicit Progress(std::size_t total);
  /// Leaves the final counts standing.
  ~Progress();

  void count(const Result<Artifact>& result);

 private:
  void draw() const;

  const std::size_t total_;
  const bool visible_;
  std::mutex mutex_;
  std::size_t done_ = 0;
  std::size_t cached_ = 0;
  std::size_t failed_ = 0;
};

}  // namespace kiln::cli
