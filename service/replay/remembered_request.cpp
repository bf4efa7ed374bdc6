#include "service/replay/remembered_request.hpp"

#include "core/base/codec.hpp"
#include "core/options/compile_options.hpp"
#include "core/protocol/working_set.hpp"

namespace kiln {
namespace {

struct Target {
  std::string architecture;
  protocol::ToolkitChoice toolkit;
};

}  // namespace

std::optional<RememberedRequest> RememberedRequest::of(protocol::CompileInputs inputs) {
  auto options = parse_compile_options(inputs.options);
  if (!options || options->architectures.size() != 1) return std::nullopt;
  const Target target{to_string(options->architectures.front()), std::exchange(inputs.toolkit, {})};
  options->architectures.clear();
  inputs.options = to_words(*options);
  std::string bytes = encode(inputs);
  if (bytes.size() > limits::remembered_request_bytes) return std::nullopt;
  const BlobDigest digest = digest_of(bytes);
  return RememberedRequest{std::move(bytes), digest, encode(target)};
}

std::optional<protocol::CompileInputs> inputs_for(std::string_view request,
                                                  std::string_view target) {
  auto inputs = decode<protocol::CompileInputs>(request, codec::OnUnknownField::refuse);
  auto place = decode<Target>(target);
  if (!inputs || !place) return std::nullopt;
  inputs->options.push_back("-arch=" + place->architecture);
  inputs->toolkit = std::move(place->toolkit);
  return inputs;
}

}  // namespace kiln
