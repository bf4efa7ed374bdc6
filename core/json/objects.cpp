#include "core/json/objects.hpp"

#include "core/base/text.hpp"

namespace kiln {

namespace json = boost::json;

json::string json_text(std::string_view bytes) {
  return json::string{to_valid_utf8(bytes)};
}

json::array json_list(const std::vector<std::string>& texts) {
  json::array list;
  for (const std::string& text : texts) list.emplace_back(json_text(text));
  return list;
}

json::object to_json(const Artifact& artifact) {
  json::object names;
  for (const auto& [expression, symbol] : artifact.names) {
    names[to_valid_utf8(expression)] = json_text(symbol);
  }
  return {
      {"handle", to_string(artifact.handle)},
      {"kind", name_of(artifact.kind)},
      {"arch", json_text(artifact.arch)},
      {"toolkit", json_text(artifact.toolkit)},
      {"cached", artifact.cached},
      {"log", json_text(artifact.log)},
      {"kernels", json_list(artifact.kernels)},
      {"names", std::move(names)},
      {"options", json_list(artifact.options)},
      {"unresolved", json_list(artifact.unresolved)},
  };
}

json::value to_json(const std::optional<PrecompiledHeaderUse>& use) {
  if (!use) return nullptr;
  return json::object{
      {"used", use->used}, {"lines", use->lines}, {"reason", json_text(use->reason)}};
}

json::object to_json(const Artifact& artifact, const std::optional<PrecompiledHeaderUse>& use) {
  json::object object = to_json(artifact);
  object["precompiled_header"] = to_json(use);
  return object;
}

json::object to_json(const protocol::Explained& explanation) {
  json::array differences;
  for (const Difference& difference : explanation.differences) {
    differences.emplace_back(json::object{{"what", json_text(difference.what)},
                                          {"subject", json_text(difference.subject)},
                                          {"before", json_text(difference.before)},
                                          {"now", json_text(difference.now)}});
  }
  return {{"would_hit", explanation.would_hit},
          {"differences", std::move(differences)},
          {"precompiled_header", to_json(explanation.precompiled_header)}};
}

json::object to_json(const Error& error) {
  return {{"code", name_of(error.code)},
          {"detail", json_text(error.message)},
          {"log", json_text(error.log)}};
}

}  // namespace kiln
