#include "service/http/body_memory.hpp"

#include "core/limits.hpp"

namespace kiln::http {

bool BodyMemory::Hold::resize(std::size_t bytes) {
  if (bytes <= limits::progress_bytes) bytes = 0;
  if (bytes == bytes_) return true;

  const std::scoped_lock lock{memory_.mutex_};
  std::size_t& total = memory_.total_;
  std::size_t& own = memory_.by_tenant_[tenant_];
  total -= bytes_;
  own -= bytes_;
  const bool fits =
      bytes < bytes_ || total == 0 || (own + bytes) + (total + bytes) <= memory_.limit_;
  bytes_ = fits ? bytes : 0;
  total += bytes_;
  own += bytes_;
  return fits;
}

std::size_t BodyMemory::bytes() const {
  const std::scoped_lock lock{mutex_};
  return total_;
}

}  // namespace kiln::http
