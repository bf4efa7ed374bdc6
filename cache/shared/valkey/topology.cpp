#include "cache/shared/valkey/topology.hpp"

#include <array>
#include <boost/crc.hpp>

#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr auto npos = std::string_view::npos;

/// An empty host means the sender's. A cluster sends "?" for an unknown host, which is refused.
std::optional<HostPort> server_at(std::string_view host, std::string_view port,
                                  const HostPort& sender) {
  const auto number = parse_number<std::uint16_t>(port);
  if (!number || *number == 0) return std::nullopt;
  return parse_host_port(to_string({host.empty() ? sender.host : std::string{host}, *number}));
}

void add_once(std::vector<HostPort>& servers, const HostPort& server) {
  if (!contains(servers, server)) servers.push_back(server);
}

}  // namespace

unsigned slot_of(std::string_view key) {
  // A hash tag, the text in the first pair of braces, stands for the whole key.
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  boost::crc_xmodem_t crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % slot_count;
}

const std::string& key_in(const resp::Command& command) {
  return command.at(command.at(0) == "EVAL" ? 3 : 1);
}

SlotMap::SlotMap(const HostPort& only_server)
    : ranges_{{0, slot_count - 1, only_server}}, primaries_{only_server}, servers_{only_server} {}

SlotMap::SlotMap(const resp::Value& cluster_slots, const HostPort& sender) {
  std::vector<Range> listed;
  for (const resp::Value& range : cluster_slots.items) {
    const auto& fields = range.items;  // First slot, last slot, primary, replicas.
    if (fields.size() < 3) continue;
    const auto first = parse_number<unsigned>(fields[0].text);
    const auto last = parse_number<unsigned>(fields[1].text);
    const auto primary = server_in(fields[2], sender);
    if (!first || !last || !primary || *first > *last || *last >= slot_count) continue;
    listed.push_back({*first, *last, *primary});
    for (std::size_t i = 2; i < fields.size(); ++i) {
      if (const auto server = server_in(fields[i], sender)) add_once(servers_, *server);
    }
  }
  std::ranges::sort(listed, {}, &Range::first);
  for (Range& range : listed) {
    if (!ranges_.empty() && range.first <= ranges_.back().last) continue;
    add_once(primaries_, range.primary);
    ranges_.push_back(std::move(range));
  }
}

const HostPort* SlotMap::primary_of(std::string_view key) const {
  const unsigned slot = slot_of(key);
  const auto range = std::ranges::lower_bound(ranges_, slot, {}, &Range::last);
  return range != ranges_.end() && range->first <= slot ? &range->primary : nullptr;
}

unsigned SlotMap::unserved_slots() const {
  unsigned unserved = slot_count;
  for (const Range& range : ranges_) unserved -= range.last - range.first + 1;
  return unserved;
}

std::vector<std::string> SlotMap::key_on_each_primary(std::string_view prefix) const {
  std::vector<std::string> keys;
  std::vector<HostPort> remaining = primaries_;
  // This ends: the numbers below a million hash to every slot.
  for (unsigned number = 0; !remaining.empty(); ++number) {
    std::string key = fmt::format("{}{}", prefix, number);
    const HostPort* primary = primary_of(key);
    if (primary && std::erase(remaining, *primary) > 0) keys.push_back(std::move(key));
  }
  return keys;
}

std::optional<Redirect> redirect_in(const resp::Value& reply, const HostPort& sender) {
  if (!reply.is_error()) return std::nullopt;
  const auto words = split(reply.text, ' ');  // MOVED 3999 ::1:6381
  if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK")) return std::nullopt;
  const std::size_t colon = words[2].rfind(':');
  if (colon == npos) return std::nullopt;
  const auto server = server_at(words[2].substr(0, colon), words[2].substr(colon + 1), sender);
  if (!server) return std::nullopt;
  return Redirect{*server, words[0] == "ASK"};
}

std::optional<HostPort> server_in(const resp::Value& pair, const HostPort& sender) {
  if (pair.items.size() < 2) return std::nullopt;
  return server_at(pair.items[0].text, pair.items[1].text, sender);
}

ErrorScope scope_of(std::string_view error) {
  const std::string_view code = error.substr(0, error.find(' '));
  if (code == "WRONGTYPE") return ErrorScope::key;
  if (contains(std::array{"READONLY", "MASTERDOWN", "LOADING", "NOAUTH"}, code))
    return ErrorScope::connection;
  if (contains(std::array{"CLUSTERDOWN", "CROSSSLOT", "MOVED", "ASK", "TRYAGAIN"}, code)) {
    return ErrorScope::cluster;
  }
  return ErrorScope::command;
}

}  // namespace kiln
