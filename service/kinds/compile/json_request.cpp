#include "service/kinds/compile/json_request.hpp"

#include "core/base/text.hpp"
#include "core/source/header_tree.hpp"
#include "core/source/source_text.hpp"
#include "service/encoding/frames.hpp"

namespace kiln {
namespace {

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
  inputs.options = fields.texts("options").value_or(std::vector<std::string>{});
  inputs.names = fields.texts("names").value_or(std::vector<std::string>{});
  inputs.emit = read_emit(fields);
  inputs.toolkit.name = fields.text("toolkit").value_or("");
  if (!fields.flag("stand_ins").value_or(true)) {
    inputs.builtin_headers = protocol::BuiltinHeaders::without_stand_ins;
  }
  if (const auto headers = fields.text_map("headers"); !headers.empty()) {
    inputs.header_tree = add_upload(encode_header_tree(headers), request.envelope);
  }
  read_envelope(fields, request.envelope);
  return request;
}

}  // namespace kiln
