#pragma once

// The replies that carry products, in the encoding of core/base/codec.hpp. Each has the same bytes
// as `encode` would give, but refers to the products instead of copying them.

#include "service/api/router.hpp"
#include "service/resolve/reply_products.hpp"

namespace kiln::api {

/// A `protocol::Reply` that holds `answer`, with `products` in place of `answer.products`.
Response binary_answer(protocol::Answer answer, const SharedProducts& products);
/// The first of `products`, as a `Product`.
Response binary_product(const SharedProducts& products);

}  // namespace kiln::api
