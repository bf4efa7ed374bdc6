#pragma once

#include "core/base/digest.hpp"
#include "service/http/body_memory.hpp"
#include "service/http/request_handler.hpp"
#include "service/http/server_settings.hpp"
#include "service/http/weak_map.hpp"
#include "service/metrics/histogram.hpp"

namespace kiln::http {

struct SharedBody {
  SharedBody(const std::string& account, std::string body, BodyMemory& memory)
      : room{memory, account, BodyMemory::Direction::reply}, bytes{std::move(body)} {
    room.set(bytes.size());
  }

  BodyMemory::Hold room;
  const std::string bytes;
};

/// What all connections of a server share with each other and with the application.
struct ServerState {
  /// Moves a body of more than 64 KiB to `Response::shared_body`, and counts it in `body_memory`.
  /// Equal bodies of one account, as when a thousand processes ask at once, are kept once.
  void share_body(const std::string& account, Response& response) {
    if (response.body.size() <= limits::progress_bytes) return;
    std::string body = std::exchange(response.body, {});
    const std::string key = std::string{digest_of(body).view()} + account;
    const auto shared = shared_bodies.find_or_make(key, account, std::move(body), body_memory);
    response.shared_body = {shared, &shared->bytes};
  }

  const ServerSettings settings;
  HandlerFactory new_handler;
  BodyMemory body_memory{settings.limits.body_memory};
  WeakMap<SharedBody> shared_bodies;
  Gauge connections;
  Gauge requests;  ///< From their head's arrival to their reply's last byte.
  /// By route, and filled by the application. While they stand still, the server is idle.
  std::map<std::string_view, Histogram> latencies;
  std::array<Counter, UINT8_MAX + 1> errors;  ///< By `ErrorCode`.
  std::atomic<bool> stopping = false;
};

}  // namespace kiln::http
