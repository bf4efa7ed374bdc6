#include "service/kinds/compile/pch_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace kiln {

using namespace std::chrono_literals;

Descriptor PrecompiledHeader::open() const {
  return Descriptor{
      ::open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDONLY | O_CLOEXEC)};
}

PchStore::PchStore(std::uint64_t memory_bytes)
    : headers_{memory_bytes}, sweeper_{[this, memory_bytes](const std::stop_token& stop) {
        while (memory_bytes > 0 && sleep_unless_stopped(1s, stop)) sweep();
      }} {}

void PchStore::put(const Header& header, const std::shared_ptr<ForkServer>& server) {
  const std::scoped_lock lock{mutex_};
  prepared_.reset();  // Its room may be needed.
  headers_.put(header->key, header, ::lseek(header->file.get(), 0, SEEK_END));
  owners_.emplace_back(header, server);
}

void PchStore::prepare_child(const Header& header, ForkServer& server) {
  const std::scoped_lock lock{mutex_};
  if (prepared_ && prepared_->header.lock() == header) return;
  if (header->plan.heap_bytes > headers_.room()) return;
  prepared_ = {header, server.prepare_child(header->file, header->plan)};
}

std::optional<ForkServer::Child> PchStore::take_child(const Header& header) {
  const std::scoped_lock lock{mutex_};
  if (!prepared_ || prepared_->header.lock() != header) return std::nullopt;
  return std::move(std::exchange(prepared_, std::nullopt)->child);
}

void PchStore::sweep() {
  const std::scoped_lock lock{mutex_};
  for (const auto& [header, server] : owners_) {
    if (const auto kept = header.lock(); kept && server.expired()) headers_.erase(kept->key);
  }
  std::erase_if(owners_, [](const auto& entry) { return entry.first.expired(); });
  if (prepared_ && (prepared_->header.expired() || Clock::now() - prepared_->since > 1min)) {
    prepared_.reset();
  }
}

}  // namespace kiln
