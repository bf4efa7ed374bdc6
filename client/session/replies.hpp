#pragma once

// Decoding and checking what the service sends.

#include "client/transport/connection.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {

template <class Reply>
Result<Reply> fetch(Connection& connection, const HttpCall& http) {
  const auto body = KILN_TRY(connection.call(http));
  if (auto reply = decode<Reply>(body)) return *std::move(reply);
  return Error{ErrorCode::unreachable,
               fmt::format("the reply from {} cannot be read{}; check KILN_SERVER with kiln doctor",
                           quote(connection.address()), connection.age_difference())};
}

inline Error damaged(const Connection& connection) {
  return {ErrorCode::unreachable, fmt::format("the bytes from {} do not match their digest; try "
                                              "again, and check any proxy in front of the service",
                                              quote(connection.address()))};
}

inline bool has_intact_bytes(const protocol::Answer& answer) {
  return !answer.products.empty() && std::ranges::all_of(answer.products, [](const Product& each) {
    return each.bytes.empty() || digest_of(each.bytes) == each.record.blob;
  });
}

}  // namespace kiln
