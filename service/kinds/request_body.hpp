#pragma once

// What the readers of request bodies have in common. All of these throw `Failure`.

#include "core/base/codec.hpp"
#include "service/encoding/json_fields.hpp"
#include "service/kinds/job_kind.hpp"

namespace kiln {

template <class Message>
Message read_body(std::string body, Encoding encoding, Message (*from_json)(std::string)) {
  if (encoding == Encoding::json) return from_json(std::move(body));
  return decode_in_full<Message>(body, "the request").value();
}

/// For the kinds that only `kiln nvcc` sends.
template <class Message>
Message read_binary_body(const JobKind& kind, std::string body, Encoding encoding) {
  if (encoding == Encoding::binary) return read_body<Message>(std::move(body), encoding, nullptr);
  throw Failure{{ErrorCode::bad_request, fmt::format("a {} has no JSON form; `kiln nvcc` sends {}",
                                                     kind.name, kind.plural)}};
}

inline std::optional<Kind> read_emit(const JsonFields& fields) {
  const auto name = fields.text("emit");
  return name ? std::optional{parse_kind(*name).value()} : std::nullopt;
}

inline void read_envelope(const JsonFields& fields, protocol::Envelope& envelope) {
  envelope.set = fields.text("set").value_or("");
  envelope.recache = fields.flag("recache").value_or(false);
}

/// Adds the bytes to the request's uploads, and gives the digest by which it can name them.
inline BlobDigest add_upload(std::string bytes, protocol::Envelope& envelope) {
  return digest_of(envelope.blobs.emplace_back(std::move(bytes)));
}

}  // namespace kiln
