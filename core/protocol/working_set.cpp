#include "core/protocol/working_set.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln {

InputsDigest digest_of(const protocol::CompileInputs& inputs) {
  return KeyBuilder{}.add("compile", encode(inputs)).finish<InputsDigest>();
}

InputsDigest digest_of(protocol::LinkRequest request) {
  request.envelope = {};
  for (protocol::LinkInput& input : request.inputs) input.label.clear();
  return KeyBuilder{}.add("link", encode(request)).finish<InputsDigest>();
}

Result<void> check_set_name(std::string_view name) {
  if (!name.empty() && name.size() <= limits::set_name_bytes && printable(name) == name) return {};
  return Error{
      ErrorCode::bad_request,
      fmt::format("{} cannot name a working set: that takes 1 to {} bytes of printable UTF-8",
                  quote(name), limits::set_name_bytes)};
}

std::string set_route(std::string_view name, std::string_view action) {
  std::string route = "/v1/sets/";
  for (const unsigned char byte : name) {
    const bool is_plain = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                          (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
    route += is_plain ? std::string{static_cast<char>(byte)} : fmt::format("%{:02x}", byte);
  }
  return fmt::format("{}/{}", route, action);
}

}  // namespace kiln
