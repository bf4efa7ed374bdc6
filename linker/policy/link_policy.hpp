#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/binary/fatbin.hpp"
#include "core/options/link_options.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

/// What a caller asks of a link, apart from the inputs.
struct LinkSpec {
  LinkOptions options;
  std::optional<Kind> emit;
  protocol::Keep keep;
  std::optional<Architecture> gpu;  ///< The caller's GPU, if it is known.
};

/// The versions that were loaded. 0.0 for a library that is absent.
struct LinkerVersions {
  Version nvjitlink;
  Version nvfatbin;
};

/// One run of nvJitLink over all the inputs.
struct LinkStep {
  Architecture target;
  Kind output = Kind::cubin;
  bool lto = false;
  bool packs = false;  ///< The output is an `LtoPack`, so the run only checks the inputs.
  std::vector<std::string> options;  ///< Exactly what nvJitLink is given.
};

/// With the inputs and the toolkit's build, this decides a link's outcome.
struct LinkPlan {
  Kind output = Kind::cubin;
  bool partial = false;  ///< Symbols may stay unresolved.
  /// One step, or one for each entry of a fatbin. With none, the inputs are the entries.
  std::vector<LinkStep> steps;
  LoweredNames names;
  protocol::Keep keep;                    ///< As symbols. Each must be in the output.
  std::vector<std::string> kernels_used;  ///< The caller's patterns. Each must match a kernel.
  std::string remarks;                    ///< Lines for the log.
};

/// 13.2 and 13.3 have `nvJitLinkGetLinkedLTOIR` too, but there it always fails.
constexpr Version first_with_ltoir_output{13, 4};

/// Makes NVVM keep and export device functions, called or not.
constexpr std::string_view keep_functions_option = "-Xnvvm=--force-device-c";

/// Refuses code that does not fit the step's target, or that its output would leave out.
Result<void> check_usable(std::string_view name, std::span<const CodeForm> forms,
                          const LinkStep& step);

/// The targets of a link, which are the same for every toolkit. Never empty.
Result<std::vector<Architecture>> link_targets(const LinkSpec& spec,
                                               std::span<const Record> inputs);

/// The link policy: what to run, or why not. Its messages name inputs as `input_name` does.
Result<LinkPlan> decide_link(const LinkSpec& spec, std::span<const Record> inputs,
                             LinkerVersions versions);

}  // namespace kiln
