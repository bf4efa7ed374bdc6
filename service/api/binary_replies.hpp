#pragma once

// The replies that carry products, in the encoding of core/base/codec.hpp. Each has the same bytes
// as `encode` would give, but refers to the products instead of copying them.

#include "service/http/message.hpp"
#include "service/resolve/reply_products.hpp"

namespace kiln::http {

/// A `protocol::Reply` that is the answer with these products in place of its own.
Response binary_answer(protocol::Answer answer, const SharedProducts& products);
/// A `Product`: the first of these.
Response binary_product(const SharedProducts& products);

}  // namespace kiln::http
