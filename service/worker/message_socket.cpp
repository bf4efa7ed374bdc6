#include "service/worker/message_socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace kiln::worker {
namespace {

using Length = std::array<char, sizeof(std::uint64_t)>;

constexpr std::size_t most_descriptors = 2;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> bytes{};
};

bool must_wait() {
  return errno == EAGAIN || errno == EINTR;
}

}  // namespace

std::pair<MessageSocket, MessageSocket> MessageSocket::pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_system_error("socketpair");
  }
  return {MessageSocket{Descriptor{ends[0]}}, MessageSocket{Descriptor{ends[1]}}};
}

bool MessageSocket::send(std::string_view bytes, std::span<const int> descriptors,
                         const KeepWaiting& keep_waiting) const {
  const auto length = std::bit_cast<Length>(std::uint64_t{bytes.size()});
  return send_bytes({length.data(), length.size()}, descriptors, keep_waiting) &&
         send_bytes(bytes, {}, keep_waiting);
}

std::optional<Message> MessageSocket::receive(const KeepWaiting& keep_waiting) const {
  Message message;
  Length length{};
  if (!receive_bytes(length, message.descriptors, keep_waiting)) return std::nullopt;
  const auto size = std::bit_cast<std::uint64_t>(length);
  if (size > limits::job_bytes) return std::nullopt;
  message.bytes.resize(size);
  if (!receive_bytes(message.bytes, message.descriptors, keep_waiting)) return std::nullopt;
  return message;
}

bool MessageSocket::is_readable() const {
  pollfd watched{.fd = socket_.get(), .events = POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

bool MessageSocket::wait(short event, const KeepWaiting& keep_waiting) const {
  constexpr int tick_milliseconds = 10;  // An audit overlaps a caller's job by at most this.
  if (keep_waiting && !keep_waiting()) return false;
  pollfd watched{.fd = socket_.get(), .events = event};
  return ::poll(&watched, 1, keep_waiting ? tick_milliseconds : -1) >= 0 || errno == EINTR;
}

bool MessageSocket::send_bytes(std::string_view bytes, std::span<const int> descriptors,
                               const KeepWaiting& keep_waiting) const {
  while (!bytes.empty()) {
    iovec data{const_cast<char*>(bytes.data()), bytes.size()};
    msghdr header{.msg_iov = &data, .msg_iovlen = 1};
    ControlBuffer control;
    if (!descriptors.empty()) {
      header.msg_control = control.bytes.data();
      header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
      cmsghdr* rights = CMSG_FIRSTHDR(&header);
      *rights = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
    }
    const ssize_t count = ::sendmsg(socket_.get(), &header, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      bytes.remove_prefix(count);
      descriptors = {};
    } else if (!must_wait() || !wait(POLLOUT, keep_waiting)) {
      return false;
    }
  }
  return true;
}

bool MessageSocket::receive_bytes(std::span<char> buffer, std::vector<Descriptor>& descriptors,
                                  const KeepWaiting& keep_waiting) const {
  while (!buffer.empty()) {
    iovec data{buffer.data(), buffer.size()};
    ControlBuffer control;
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.bytes.data(),
                  .msg_controllen = control.bytes.size()};
    const ssize_t count = ::recvmsg(socket_.get(), &header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    if (count < 0 && must_wait() && wait(POLLIN, keep_waiting)) continue;
    if (count <= 0) return false;
    buffer = buffer.subspan(count);

    const cmsghdr* rights = CMSG_FIRSTHDR(&header);
    if (!rights || rights->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int received = -1;
      std::memcpy(&received, CMSG_DATA(rights) + at, sizeof received);
      descriptors.emplace_back(received);
    }
    if (descriptors.size() > most_descriptors) return false;
  }
  return true;
}

std::string tail_of(const Descriptor& file) {
  constexpr off_t longest = 4096;
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  std::string tail(std::clamp<off_t>(size, 0, longest), '\0');
  const ssize_t count = ::pread(file.get(), tail.data(), tail.size(), size - std::ssize(tail));
  tail.resize(std::max<ssize_t>(count, 0));
  return tail;
}

}  // namespace kiln::worker
