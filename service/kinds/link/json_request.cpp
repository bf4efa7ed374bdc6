#include "service/kinds/link/json_request.hpp"

#include "core/base/text.hpp"
#include "service/encoding/base64.hpp"

namespace kiln {
namespace {

protocol::LinkInput link_input(const boost::json::value& input, std::size_t number,
                               protocol::Envelope& envelope) {
  if (input.is_string()) {
    const Handle handle = parse_handle(input.get_string()).value();
    return {handle, to_string(handle)};
  }
  const std::string what = fmt::format("input {}", number);
  const JsonFields fields{input, what, {"base64", "label"}};
  auto bytes = from_base64(fields.required_text("base64"));
  if (!bytes) throw Failure{{ErrorCode::bad_request, what + " is not valid base64"}};
  return {add_upload(std::move(*bytes), envelope), fields.text("label").value_or(what)};
}

}  // namespace

protocol::LinkRequest link_from_json(std::string body) {
  const auto document = parse_json(std::move(body));
  const JsonFields fields{
      document,
      "the request",
      {"inputs", "options", "emit", "toolkit", "keep_kernels", "keep_globals", "set", "recache"}};

  protocol::LinkRequest request;
  for (const auto& input : fields.required_array("inputs")) {
    request.inputs.push_back(link_input(input, request.inputs.size() + 1, request.envelope));
  }
  request.options = fields.texts("options").value_or(std::vector<std::string>{});
  request.emit = read_emit(fields);
  request.toolkit.name = fields.text("toolkit").value_or("");
  request.keep = {fields.texts("keep_kernels"), fields.texts("keep_globals")};
  read_envelope(fields, request.envelope);
  return request;
}

}  // namespace kiln
