#include "cache/store/store.hpp"
#include "probe.hpp"

namespace kiln::probe {

/// Adds small synthetic results, each with a record and a blob, until the store has RESULTS.
void fill_store(const Arguments& arguments) {
  const auto store = Store::open({.directory = arguments.at(0)}).value();
  const std::uint64_t wanted = std::stoull(arguments.at(1));
  for (std::uint64_t serial = store->stats().results; serial < wanted; ++serial) {
    const std::string bytes = to_hex(digest_of(std::to_string(serial)));
    JobOutput output{{.options = {"--gpu-architecture=sm_90"}}};
    output.add({{.arch = "sm_90", .blob = digest_of(bytes), .kernels = {"kernel"}}, bytes});
    store->put({"default"}, {sha256(bytes)}, std::move(output));
  }
}

}  // namespace kiln::probe
