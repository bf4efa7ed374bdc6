#include "service/api/json_requests.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/source/header_tree.hpp"
#include "core/source/source_text.hpp"
#include "service/api/base64.hpp"
#include "service/api/frames.hpp"
#include "service/api/json_fields.hpp"

namespace kiln::http {
namespace {

using Texts = std::vector<std::string>;

std::optional<Kind> emit_of(const JsonFields& fields) {
  const auto name = fields.text("emit");
  return name ? std::optional{parse_kind(*name).value()} : std::nullopt;
}

void read_envelope(const JsonFields& fields, protocol::Envelope& envelope) {
  envelope.set = fields.text("set").value_or("");
  envelope.recache = fields.flag("recache").value_or(false);
}

BlobDigest enclose(std::string bytes, protocol::Envelope& envelope) {
  return digest_of(envelope.blobs.emplace_back(std::move(bytes)));
}

void check_size(std::string_view what, std::size_t size, std::size_t limit) {
  if (size <= limit) return;
  throw Failure{{ErrorCode::too_large,
                 fmt::format("{} larger than the limit of {} MiB", what, limit / limits::mib)}};
}

/// The encoding of their `HeaderTree`, made with one copy of the texts.
std::string encode_header_tree(const std::map<std::string_view, std::string_view>& headers) {
  HeaderTree::Files given_names;
  for (const auto& [name, text] : headers) given_names.emplace(name, name);
  const HeaderTree names = HeaderTree::make(given_names).value();
  const auto file_size = [](std::string_view name, std::string_view text) {
    return framed_size(name.size()) + framed_size(text.size());
  };
  std::size_t size = 0;
  for (const auto& [name, given] : names.files)
    size += framed_size(file_size(name, headers.at(given)));
  check_size("the headers are", framed_size(size), limits::blob_bytes);

  std::string encoded;
  encoded.reserve(framed_size(size));
  append_length(encoded, size);
  for (const auto& [name, given] : names.files) {
    const std::string_view text = headers.at(given);
    append_length(encoded, file_size(name, text));
    for (const std::string_view field : {std::string_view{name}, text}) {
      append_length(encoded, field.size());
      encoded += field;
    }
  }
  return encoded;
}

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
  return {enclose(std::move(*bytes), envelope), fields.text("label").value_or(what)};
}

}  // namespace

protocol::CompileRequest compile_from_json(std::string body) {
  const auto document = parse_json(std::move(body));
  const JsonFields fields{document,
                          "the request",
                          {"source", "program", "options", "names", "headers", "emit", "toolkit",
                           "stand_ins", "set", "recache"}};

  protocol::CompileRequest request;
  protocol::CompileInputs& inputs = request.inputs;
  const std::string_view source = fields.required_text("source");
  check_size("the source is", source.size(), limits::source_bytes);
  inputs.source = decode_text(source);
  inputs.program = fields.text("program").value_or("kernel.cu");
  inputs.options = fields.texts("options").value_or(Texts{});
  inputs.names = fields.texts("names").value_or(Texts{});
  inputs.emit = emit_of(fields);
  inputs.toolkit.name = fields.text("toolkit").value_or("");
  if (!fields.flag("stand_ins").value_or(true)) {
    inputs.builtin_headers = protocol::BuiltinHeaders::without_stand_ins;
  }
  if (const auto headers = fields.text_map("headers"); !headers.empty()) {
    inputs.header_tree = enclose(encode_header_tree(headers), request.envelope);
  }
  read_envelope(fields, request.envelope);
  return request;
}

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
  request.options = fields.texts("options").value_or(Texts{});
  request.emit = emit_of(fields);
  request.toolkit.name = fields.text("toolkit").value_or("");
  request.keep = {fields.texts("keep_kernels"), fields.texts("keep_globals")};
  read_envelope(fields, request.envelope);
  return request;
}

std::string toolkit_path_from_json(std::string body) {
  const auto document = parse_json(std::move(body));
  return std::string{JsonFields{document, "the request", {"path"}}.required_text("path")};
}

}  // namespace kiln::http
