#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/protocol/outcome.hpp"
#include "core/protocol/protocol.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln {

struct NvJitLinkApi;

/// Where a toolkit keeps what a link needs. A path is empty if the toolkit lacks the file.
struct LinkerFiles {
  std::string nvjitlink;
  std::string nvfatbin;
  std::string device_runtime;  ///< libcudadevrt.a
};

/// All that a worker needs for one link. An aggregate that `encode` can take.
struct LinkJob {
  std::vector<Product> inputs;
  LinkPlan plan;  ///< From `decide_link`, for these inputs and this toolkit.
};

/// One toolkit's nvJitLink and nvFatbin.
class Linker {
 public:
  /// Reads and warms all that a link needs, without starting a thread or the driver: links run in
  /// forked children that can open no file. A file that is unusable shows in `problems`.
  static Result<Linker> load(const LinkerFiles& files);
  /// A linker that calls these functions, and has neither nvFatbin nor the device runtime.
  explicit Linker(const NvJitLinkApi& api);

  protocol::LibraryInfo nvjitlink() const;
  protocol::LibraryInfo nvfatbin() const;
  /// Covers the libraries' builds and the device runtime.
  Fingerprint fingerprint() const;
  /// One sentence for each file that is there, but unusable.
  std::vector<std::string> problems() const;

  /// A failed link has its error in the outcome. Takes over the process's stderr meanwhile.
  JobOutput link(const LinkJob& job) const;

 private:
  struct Toolkit;
  explicit Linker(std::shared_ptr<const Toolkit> toolkit) : toolkit_{std::move(toolkit)} {}
  Result<Product> make_product(const LinkJob& job, std::string& log) const;

  std::shared_ptr<const Toolkit> toolkit_;
};

}  // namespace kiln
