#pragma once

#include <boost/json/value.hpp>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// Parses a request's body within the limits, however it was saved. The body's memory is freed
/// as the value grows. Throws `Failure`.
boost::json::value parse_json(std::string body);

/// The members of a JSON object from a caller. One that is null counts as absent. Whatever is not
/// as it should be throws a `Failure` that names it.
class JsonFields {
 public:
  /// `what` is for messages. A member that is not `known` is refused, since it is likely misspelt.
  JsonFields(const boost::json::value& object, std::string what,
             std::initializer_list<std::string_view> known);

  std::string_view required_text(std::string_view name) const;
  std::optional<std::string> text(std::string_view name) const;
  std::optional<bool> flag(std::string_view name) const;
  std::optional<std::vector<std::string>> texts(std::string_view name) const;
  /// The views last as long as the object.
  std::map<std::string_view, std::string_view> text_map(std::string_view name) const;
  const boost::json::array& required_array(std::string_view name) const;

 private:
  const boost::json::value* find(std::string_view name) const;
  [[noreturn]] void refuse(std::string_view name, std::string_view expected) const;

  const boost::json::object* object_;  // Outlives this.
  std::string what_;
};

}  // namespace kiln
