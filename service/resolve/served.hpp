#pragma once

#include "core/protocol/protocol.hpp"
#include "service/resolve/reply_products.hpp"

namespace kiln {

/// The reply to a compile or link, with its bytes apart so that callers can share them.
struct Served {
  protocol::Reply reply;      ///< An answer's products have only their records.
  SharedProducts products{};  ///< The same with their bytes. Null if those were not wanted.
};

}  // namespace kiln
