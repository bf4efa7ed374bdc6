#include "service/http/json_fields.hpp"

#include <boost/json/parse.hpp>

#include "core/limits.hpp"
#include "core/source_text.hpp"
#include "core/text.hpp"
#include "kiln/error.hpp"

namespace kiln::http {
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

}  // namespace

json::value parse_json(std::string_view body) {
  std::string decoded;
  if (!body.starts_with('{')) body = decoded = decode_text(body);
  if (body.size() > limits::message_elements && count_values(body) > limits::message_elements) {
    fail(ErrorCode::too_large,
         concat("the JSON has more than the limit of ", limits::message_elements, " values"));
  }

  json::parse_options options;
  options.max_depth = limits::json_depth;
  options.allow_invalid_utf8 = true;  // A source in Latin-1 is the compiler's business.
  boost::system::error_code error;
  json::value value = json::parse(body, error, {}, options);
  if (error == json::error::too_deep) {
    fail(ErrorCode::too_large,
         concat("the JSON is nested deeper than the limit of ", limits::json_depth));
  }
  if (error) fail(ErrorCode::bad_request, "the body is not JSON: " + error.message());
  return value;
}

JsonFields::JsonFields(const json::value& object, std::string what,
                       std::initializer_list<std::string_view> known)
    : object_{object.if_object()}, what_{std::move(what)} {
  if (!object_) fail(ErrorCode::bad_request, what_ + " must be a JSON object");
  for (const auto& member : *object_) {
    if (contains(known, std::string_view{member.key()})) continue;
    fail(ErrorCode::bad_request,
         concat(what_, " has the unknown field ", quote(member.key()),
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

std::map<std::string, std::string> JsonFields::text_map(std::string_view name) const {
  const json::value* value = find(name);
  if (!value) return {};
  if (!value->is_object()) refuse(name, "an object of strings");
  std::map<std::string, std::string> texts;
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
  fail(ErrorCode::bad_request, concat(what_, " needs \"", name, "\" to be ", expected));
}

}  // namespace kiln::http
