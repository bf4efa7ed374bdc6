#pragma once

#include <memory>

#include "core/protocol/record.hpp"
#include "kiln/library.hpp"

namespace kiln {

/// Loads a product that the caller has verified with `is_intact`. The library shares its bytes.
Result<Library> load_product(std::shared_ptr<const Product> product);
/// The same, for a caller that needs a weak reference.
Result<std::shared_ptr<const Library::State>> load_state(std::shared_ptr<const Product> product);

}  // namespace kiln
