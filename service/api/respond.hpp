#pragma once

#include "core/base/codec.hpp"
#include "service/api/json_replies.hpp"
#include "service/api/router.hpp"

namespace kiln::api {

template <class Wanted>
boost::json::object to_json(const std::variant<Wanted, protocol::Need>& reply) {
  if (const Wanted* wanted = std::get_if<Wanted>(&reply)) return to_json(*wanted);
  throw Failure{{ErrorCode::header_withheld,
                 "the service needs further files, which only the binary encoding can ask for; "
                 "send them in \"headers\", or use `kiln compile`"}};
}

/// The value in binary or in JSON, as the request prefers.
template <class T>
Response respond(const Request& request, const T& value) {
  if (!request.wants_binary()) return {.body = json_body(to_json(value))};
  return {.media_type = protocol::media_type, .body = encode(value)};
}

template <class T>
Response respond(const Request& request, const Result<T>& result) {
  return result ? respond(request, *result) : problem(request, result.error());
}

}  // namespace kiln::api
