#pragma once

#include <memory>
#include <string>

#include "cache/store/store_lease.hpp"
#include "core/system/home.hpp"

namespace kiln {

/// A store in KILN_HOME, leased to this process. Machines that share a home directory each need
/// their own. If the lease is lost, the process ends at once, and its clients start a new service.
struct HomeStore {
  std::unique_ptr<StoreLease> lease;
  std::string directory;
  std::string log;     ///< The log file of the private service that uses this store.
  std::string notice;  ///< What the user should be told, if anything.
};

/// Takes `data`, the only store that a service started by hand uses.
Result<HomeStore> take_first_store(const Home& home);

/// Takes the first of `data`, `data-2`, … that no other machine or release is using. If none can
/// be had, takes a store on this machine's own disk. Throws `Failure`.
HomeStore take_any_store(const Home& home);

}  // namespace kiln
