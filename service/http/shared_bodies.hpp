#pragma once

#include "service/http/memory/body_memory.hpp"
#include "service/http/message.hpp"
#include "service/resolve/weak_map.hpp"

namespace kiln::http {

/// Counts the bodies that routes have built against `--body-memory`. Equal bodies of one tenant,
/// such as a working set that a thousand processes prefetch, are kept once. Safe to share between
/// threads.
class SharedBodies {
 public:
  /// `memory` must outlive this, and this the responses.
  explicit SharedBodies(BodyMemory& memory) : memory_{memory} {}

  /// Moves a body of more than 64 KiB to `Response::shared_body`.
  void share(const Tenant& tenant, Response& response) {
    if (response.body.size() <= limits::progress_bytes) return;
    std::string body = std::exchange(response.body, {});
    const std::string key = entry_key(EntryKind::blob, tenant, digest_of(body));
    const auto entry = entries_.find_or_make(key, tenant, std::move(body), memory_);
    response.shared_body = {entry, &entry->body};
  }

 private:
  struct Entry {
    Entry(Tenant owner, std::string bytes, BodyMemory& memory)
        : tenant{std::move(owner)},
          room{memory, tenant, BodyMemory::Direction::reply},
          body{std::move(bytes)} {
      room.set(body.size());
    }

    const Tenant tenant;
    BodyMemory::Hold room;
    const std::string body;
  };

  BodyMemory& memory_;
  WeakMap<Entry> entries_;
};

}  // namespace kiln::http
