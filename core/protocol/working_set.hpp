#pragma once

// The messages, names and limits of working sets, which libkiln and kilnd share.

#include "core/base/limits.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

/// Names a request without the caller's files and the toolkit's build. A client can compute this
/// digest, though not the result's key.
using InputsDigest = Digest<struct OfRequestInputs>;

InputsDigest digest_of(const protocol::CompileInputs& inputs);
InputsDigest digest_of(protocol::LinkRequest request);

Result<void> check_set_name(std::string_view name);
/// Such as "/v1/sets/NAME/pin".
std::string set_route(std::string_view name, std::string_view action);

namespace limits {
constexpr std::size_t set_name_bytes = 200;
constexpr std::size_t set_members = 10'000;            ///< Past this the oldest members leave.
constexpr std::size_t remembered_request_bytes = mib;  ///< A larger one is not replayed.
constexpr std::size_t prefetch_bytes = 64 * mib;  ///< The rest of a set is asked for one by one.
}  // namespace limits

namespace protocol {

struct PrefetchedResult {
  InputsDigest inputs;
  std::uint32_t reads = 0;  ///< Which of `Prefetch::read_sets` the caller's files must agree with.
  Answer answer;            ///< With bytes, and without dependencies.
};

/// GET /v1/sets/NAME/results gives this: the current answers to the set's requests.
struct Prefetch {
  std::vector<std::string> read_sets;  ///< Each an encoded `ReadSet`. Many results share one.
  std::vector<PrefetchedResult> results;
};

}  // namespace protocol
}  // namespace kiln
