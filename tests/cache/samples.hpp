#pragma once

#include <mutex>
#include <random>

#include "cache/store/store.hpp"
#include "core/base/limits.hpp"

namespace kiln::test {

inline const Tenant alice{"alice"};
inline const Tenant bob{"bob"};

/// Bytes that do not compress.
inline std::string noise(std::uint64_t seed, std::size_t size) {
  std::mt19937_64 random{seed};
  std::string bytes(size + 8, '\0');
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

inline ResultKey key_of(unsigned number) {
  return {sha256(std::to_string(number))};
}

/// A compile that read one header, of the given version.
inline JobOutput output_of(unsigned number, std::size_t size = 2000, unsigned version = 0) {
  JobOutput output;
  output.outcome.reads.files["/src/gain.h"] = {FileState::Status::found,
                                               digest_of(std::to_string(version)), 1};
  output.outcome.log = fmt::format("log of {}", number);
  std::string bytes = noise(std::uint64_t{version} << 32U | number, size);
  output.add({{.arch = "sm_90", .blob = digest_of(bytes), .kernels = {"scale"}}, bytes});
  return output;
}

/// Collects what would go to the operator.
class Reports {
 public:
  Report sink() {
    return [this](const std::string& sentence) {
      const std::scoped_lock lock{mutex_};
      text_ += sentence + '\n';
    };
  }

  std::string text() {
    const std::scoped_lock lock{mutex_};
    return text_;
  }

 private:
  std::mutex mutex_;
  std::string text_;
};

}  // namespace kiln::test
