#pragma once

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cache/store/store.hpp"
#include "core/protocol/protocol.hpp"
#include "linker/linker.hpp"
#include "linker/policy/input_names.hpp"
#include "service/kinds/request_blobs.hpp"

namespace kiln {

/// A link that the policy allows.
struct LinkTask {
  const protocol::ToolkitInfo* toolkit = nullptr;
  ResultKey key;
  std::string label;  ///< For the list of running jobs.
  /// Fetches the inputs' bytes, so it is for a miss, on a thread that may block. Needs the store.
  std::function<Result<LinkJob>()> make_job;
};

/// What this caller calls the inputs. Pass an outcome's error and log through `with_labels`.
std::vector<std::string> labels_of(const protocol::LinkRequest& request);

/// Turns files into records, chooses the toolkit, applies the policy and makes the key. Blocks on
/// the store.
Result<std::variant<LinkTask, protocol::Need>> plan_link(
    const std::shared_ptr<const RequestBlobs>& blobs, const protocol::LinkRequest& request,
    std::span<const protocol::ToolkitInfo> toolkits);

}  // namespace kiln
