#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/files.hpp"

namespace kiln::worker {

struct Message {
  std::string bytes;
  std::vector<Descriptor> descriptors;
};

/// Polled while a call waits for the other end. False gives up.
using KeepWaiting = std::function<bool()>;

/// One end of a Unix stream socket that carries whole messages and descriptors. It uses sendmsg
/// directly, since Asio cannot pass descriptors.
class MessageSocket {
 public:
  MessageSocket() = default;
  explicit MessageSocket(Descriptor socket) : socket_{std::move(socket)} {}
  static std::pair<MessageSocket, MessageSocket> pair();

  /// False if the other end is gone, or the wait was given up. The socket is then unusable.
  bool send(std::string_view bytes, std::span<const int> descriptors = {},
            const KeepWaiting& keep_waiting = {}) const;
  /// Empty for the same reasons, or for a message past `limits::job_bytes`.
  std::optional<Message> receive(const KeepWaiting& keep_waiting = {}) const;

  /// Whether `receive` has something to start on: a message, or end of file.
  bool is_readable() const;
  int descriptor() const { return socket_.get(); }

 private:
  bool wait(short event, const KeepWaiting& keep_waiting) const;
  bool send_bytes(std::string_view bytes, std::span<const int> descriptors,
                  const KeepWaiting& keep_waiting) const;
  bool receive_bytes(std::span<char> buffer, std::vector<Descriptor>& descriptors,
                     const KeepWaiting& keep_waiting) const;

  Descriptor socket_;
};

/// The end of what a job's process has printed into `file`.
std::string tail_of(const Descriptor& file);

}  // namespace kiln::worker
