#pragma once

#include <rocksdb/options.h>

#include <cstdint>
#include <functional>

namespace kiln {

/// RocksDB as a cache of this size wants it. `failed` hears of errors in flushes and compactions.
rocksdb::Options database_options(std::uint64_t capacity_bytes,
                                  std::function<void(const rocksdb::Status&)> failed);

}  // namespace kiln
