#include "client/session/origins.hpp"

#include <utility>

#include "client/headers/header_content.hpp"

namespace kiln {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t entry_bytes = 1024;
constexpr std::size_t word_overhead_bytes = sizeof(std::string);

std::size_t bytes_of(const Words& words) {
  std::size_t bytes = 0;
  for (const std::string& word : words) bytes += word_overhead_bytes + word.size();
  return bytes;
}

std::size_t bytes_of(const Headers::Content& headers) {
  std::size_t bytes = headers.encoded.size();
  for (const auto& [name, directives] : headers.directives) {
    bytes += name.size() + directives.memory_bytes();
  }
  return bytes;
}

}  // namespace

void Origins::remember(const Handle& handle, CompileRequest request) {
  const Headers headers = std::exchange(request.headers, {});
  const Headers::Content* content = headers.content();
  const std::size_t bytes = entry_bytes + request.source.size() + request.path.size() +
                            bytes_of(request.names) + bytes_of(request.options) +
                            bytes_of(request.prefix_map);
  Origin origin{std::move(request)};
  if (content) {
    origin.headers = content->digest;
    if (!entries_.find(content->digest)) entries_.put(content->digest, headers, bytes_of(*content));
  }
  entries_.put(handle, std::make_shared<const Origin>(std::move(origin)), bytes);
}

void Origins::remember(const Handle& handle, LinkRequest request) {
  std::size_t bytes = entry_bytes + bytes_of(request.options) +
                      bytes_of(request.keep_kernels.value_or(Words{})) +
                      bytes_of(request.keep_globals.value_or(Words{}));
  for (const LinkInput& input : request.inputs) {
    const auto* content = std::get_if<std::string>(&input.content);
    bytes += sizeof input + input.label.size() + (content ? content->size() : 0);
  }
  entries_.put(handle, std::make_shared<const Origin>(Origin{std::move(request)}), bytes);
}

std::optional<Origins::Request> Origins::recall(const Handle& handle) {
  const auto entry = entries_.find(handle);
  if (!entry) return std::nullopt;
  Origin origin = *std::get<SharedOrigin>(*entry);
  if (origin.headers) {
    const auto headers = entries_.find(*origin.headers);
    if (!headers) return std::nullopt;
    std::get<CompileRequest>(origin.request).headers = std::get<Headers>(*headers);
  }
  return std::move(origin.request);
}

}  // namespace kiln
