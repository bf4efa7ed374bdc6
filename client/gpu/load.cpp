#include "client/gpu/diagnosis.hpp"
#include "client/gpu/state.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"

namespace kiln {

LoadResult load_product(const Driver& driver, std::shared_ptr<const Product> product) {
  auto state = std::make_shared<Library::State>(driver, std::move(product));
  KILN_TRY(state->load());
  return state;
}

LoadResult load_product(std::shared_ptr<const Product> product) {
  KILN_TRY(check_loadable(product->record));
  const auto& driver = system_driver();
  if (!driver) return driver.error();
  return load_product(*driver, std::move(product));
}

Result<Library> load(std::string_view bytes, LoweredNames names) {
  // The driver is given no size, and would read past the end of a truncated file.
  auto record = KILN_TRY(inspect_binary(bytes));
  record.names = std::move(names);
  auto state = KILN_TRY(
      load_product(std::make_shared<Product>(Product{std::move(record), std::string{bytes}})));
  return Library{std::move(state)};
}

Result<Library> load(const Embedded& code) {
  LoweredNames names;
  for (const auto& [expression, symbol] : std::span{code.names, code.name_count}) {
    names.emplace(expression, symbol);
  }
  return load(std::string_view{code.bytes, code.size}, std::move(names));
}

}  // namespace kiln
