#include "service/daemon/home_store.hpp"

#include <unistd.h>

#include <filesystem>

#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

/// Each store may grow to --cache-size, so a thousand machines must not each make one in the home.
constexpr unsigned stores_in_home = 4;

[[noreturn]] void end_without_store() {
  write_all(STDERR_FILENO,
            "kilnd: ending, as the store was deleted or another machine has taken it over\n");
  ::_exit(EXIT_FAILURE);
}

Result<HomeStore> take_store(const Home& home, unsigned number) {
  const std::string suffix = number == 1 ? "" : fmt::format("-{}", number);
  auto lease = KILN_TRY(StoreLease::take(home.data() + suffix, end_without_store));
  return HomeStore{.lease = std::move(lease),
                   .directory = home.data() + suffix,
                   .log = fmt::format("{}/kilnd{}.log", home.directory, suffix)};
}

Result<HomeStore> take_free_store(const Home& home) {
  KILN_TRY(make_private_directory(home.directory));
  std::optional<Error> fault;
  for (unsigned number = 1; number <= stores_in_home; ++number) {
    auto store = take_store(home, number);
    if (store) return store;
    if (!fault && store.error().code != ErrorCode::busy) fault = store.error();
  }
  return fault.value_or(Error{.message = fmt::format("other services are using all {} stores in {}",
                                                     stores_in_home, quote(home.directory))});
}

}  // namespace

Result<HomeStore> take_first_store(const Home& home) {
  return take_store(home, 1);
}

HomeStore take_any_store(const Home& home) {
  auto in_home = take_free_store(home);
  if (in_home) return *std::move(in_home);

  const Home spare = LocalFiles::of(home).value().spare_home();
  const bool is_new = !std::filesystem::exists(spare.directory);
  auto local = take_free_store(spare);
  if (!local) {
    throw Failure{
        {.message = fmt::format("{}; and {}; set KILN_HOME to a directory that you can write",
                                in_home.error().message, local.error().message)}};
  }
  if (is_new) {
    local->notice = fmt::format(
        "{}; this machine keeps its kernels in {} instead (KILN_HOME chooses another place)",
        in_home.error().message, quote(spare.directory));
  }
  return *std::move(local);
}

}  // namespace kiln
