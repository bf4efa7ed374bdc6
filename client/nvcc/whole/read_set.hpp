#pragma once

#include "client/nvcc/whole/facts.hpp"
#include "client/nvcc/whole/observations.hpp"

namespace kiln::nvcc {

/// The facts that a command's observations amount to, as they are now that it has ended.
/// They are added to `facts`. Fails if anything has changed since the command saw it.
Result<ReadSet> make_read_set(const Observations& seen, std::set<std::string> facts,
                              const Roots& roots, FactFinder& finder);

}  // namespace kiln::nvcc
