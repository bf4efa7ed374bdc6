#include "service/encoding/json_fields.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <boost/json/stream_parser.hpp>
#include <span>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/source/source_text.hpp"
#include "kiln/error.hpp"

namespace kiln {
namespace {

namespace json = boost::json;

[[noreturn]] void fail(ErrorCode code, std::string message) {
  throw Failure{{code, std::move(message)}};
}

/// A parsed value takes many times the room of its text, so they are counted beforehand.
std::size_t count_values(std::string_view text) {
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == ',' || c == '[' || c == '{')) ++values;
  }
  return values;
}

/// Gives the whole pages among these bytes back to the system. They read as zeros afterwards.
void free_pages(std::span<char> bytes) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  void* start = bytes.data();
  std::size_t size = bytes.size();
  if (std::align(page, page, start, size)) ::madvise(start, size - size % page, MADV_DONTNEED);
}

}  // namespace

json::value parse_json(std::string body) {
  if (!body.starts_with('{')) body = decode_text(body);
  if (body.size() > limits::message_elements && count_values(body) > limits::message_elements) {
    fail(ErrorCode::too_large,
         fmt::format("the JSON has more than the limit of {} values", limits::message_elements));
  }

  json::parse_options options;
  options.max_depth = limits::json_depth;
  options.allow_invalid_utf8 = true;  // A source in Latin-1 is the compiler's business.
  boost::system::error_code error;
  json::stream_parser parser{{}, options};
  for (std::span<char> rest{body}; !rest.empty() && !error;) {
    const std::span<char> piece = rest.first(std::min(rest.size(), limits::mib));
    parser.write(piece.data(), piece.size(), error);
    rest = rest.subspan(piece.size());
    if (!rest.empty()) free_pages(piece);
  }
  if (!error) parser.finish(error);
  if (error == json::error::too_deep) {
    fail(ErrorCode::too_large,
         fmt::format("the JSON is nested deeper than the limit of {}", limits::json_depth));
  }
  if (error) fail(ErrorCode::bad_request, "the body is not JSON: " + error.message());
  return parser.release();
}

JsonFields::JsonFields(const json::value& object, std::string what,
                       std::initializer_list<std::string_view> known)
    : object_{object.if_object()}, what_{std::move(what)} {
  if (!object_) fail(ErrorCode::bad_request, what_ + " must be a JSON object");
  for (const auto& member : *object_) {
    if (contains(known, std::string_view{member.key()})) continue;
    fail(ErrorCode::bad_request,
         fmt::format("{} has the unknown field {}{}{}", what_, quote(member.key()),
                     known.size() == 0 ? "; it has none" : "; its fields are ", join(known, ", ")));
  }
}

std::string_view JsonFields::required_text(std::string_view name) const {
  const json::value* value = find(name);
  if (!value || !value->is_string()) refuse(name, "a string");
  return value->get_string();
}

std::optional<std::string> JsonFields::text(std::string_view name) const {
  if (!find(name)) return std::nullopt;
  return std::string{required_text(name)};
}

std::optional<bool> JsonFields::flag(std::string_view name) const {
  const json::value* value = find(name);
  if (!value) return std::nullopt;
  if (!value->is_bool()) refuse(name, "true or false");
  return value->get_bool();
}

std::optional<std::vector<std::string>> JsonFields::texts(std::string_view name) const {
  if (!find(name)) return std::nullopt;
  std::vector<std::string> texts;
  for (const json::value& element : required_array(name)) {
    if (!element.is_string()) refuse(name, "an array of strings");
    texts.emplace_back(element.get_string());
  }
  return texts;
}

std::map<std::string_view, std::string_view> JsonFields::text_map(std::string_view name) const {
  const json::value* value = find(name);
  if (!value) return {};
  if (!value->is_object()) refuse(name, "an object of strings");
  std::map<std::string_view, std::string_view> texts;
  for (const auto& member : value->get_object()) {
    if (!member.value().is_string()) refuse(name, "an object of strings");
    texts.emplace(member.key(), member.value().get_string());
  }
  return texts;
}

const json::array& JsonFields::required_array(std::string_view name) const {
  const json::value* value = find(name);
  if (!value || !value->is_array()) refuse(name, "an array");
  return value->get_array();
}

const json::value* JsonFields::find(std::string_view name) const {
  const json::value* value = object_->if_contains(name);
  return value && !value->is_null() ? value : nullptr;
}

void JsonFields::refuse(std::string_view name, std::string_view expected) const {
  fail(ErrorCode::bad_request, fmt::format(R"({} needs "{}" to be {})", what_, name, expected));
}

}  // namespace kiln
