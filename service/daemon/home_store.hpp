#pragma once

#include <memory>
#include <string>

#include "cache/store/store_lease.hpp"
#include "core/system/home.hpp"

namespace kiln {

/// One of the stores of a home, held for this process. If it is lost, the process ends at once:
/// its clients then start a successor.
struct HomeStore {
  std::unique_ptr<StoreLease> lease;
  std::string directory;
  std::string log;     ///< The file for the private service that has this store.
  std::string notice;  ///< What the user should be told, if anything.
};

/// `data`, which is all that a service started by hand uses. Throws `Failure`.
HomeStore take_first_store(const Home& home);

/// The first of `data`, `data-2`, … that no other machine or release is using. If the home has
/// none to give, one on this machine's own disk. Throws `Failure`.
HomeStore take_any_store(const Home& home);

}  // namespace kiln
