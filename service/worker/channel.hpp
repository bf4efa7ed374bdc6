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

/// One end of a Unix stream socket that carries whole messages, with descriptors if need be.
class Channel {
 public:
  /// Asked a few times a second while the other end keeps a call waiting. False gives up.
  using Patience = std::function<bool()>;

  Channel() = default;
  explicit Channel(Descriptor socket) : socket_{std::move(socket)} {}
  static std::pair<Channel, Channel> pair();

  /// False if the other end is gone, or patience ran out. The channel is then of no more use.
  bool send(std::string_view bytes, std::span<const int> descriptors = {},
            const Patience& patience = {}) const;
  /// Empty for the same reasons, or for a message past `limits::job_bytes`.
  std::optional<Message> receive(const Patience& patience = {}) const;

  /// Whether `receive` has something to start on: a message, or the end.
  bool is_readable() const;
  int descriptor() const { return socket_.get(); }

 private:
  bool wait(short event, const Patience& patience) const;
  bool send_bytes(std::string_view bytes, std::span<const int> descriptors,
                  const Patience& patience) const;
  bool receive_bytes(std::span<char> buffer, std::vector<Descriptor>& descriptors,
                     const Patience& patience) const;

  Descriptor socket_;
};

}  // namespace kiln::worker
