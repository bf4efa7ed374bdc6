#include "service/api/json_replies.hpp"

#include <boost/json/serialize.hpp>

#include "core/base/text.hpp"

namespace kiln::api {
namespace {

namespace json = boost::json;

json::value library_json(const protocol::LibraryInfo& library) {
  if (!library.version) return nullptr;
  return json::object{{"version", to_string(library.version)}, {"build_id", library.build_id}};
}

}  // namespace

json::object to_json(const protocol::Answer& answer) {
  Artifact artifact = to_artifact(answer.products.at(0).record);
  artifact.cached = answer.cached;
  artifact.log = answer.log;
  artifact.options = answer.options;
  return to_json(artifact, answer.precompiled_header);
}

json::object to_json(const Record& record) {
  json::object object = to_json(to_artifact(record));
  for (const char* of_a_request : {"cached", "log", "options"}) object.stable_erase(of_a_request);
  object["sha256"] = to_hex(record.blob);
  return object;
}

json::object to_json(const protocol::ToolkitInfo& toolkit) {
  json::array architectures;
  for (const auto number : toolkit.architectures) {
    architectures.emplace_back(fmt::format("sm_{}", number));
  }
  return {{"version", to_string(toolkit.version)},
          {"fingerprint", to_hex(toolkit.fingerprint)},
          {"directory", json_text(toolkit.directory)},
          {"nvrtc", library_json(toolkit.nvrtc)},
          {"nvjitlink", library_json(toolkit.nvjitlink)},
          {"nvfatbin", library_json(toolkit.nvfatbin)},
          {"architectures", std::move(architectures)},
          {"problems", json_list(toolkit.problems)},
          {"sandbox_gaps", json_list(toolkit.sandbox_gaps)}};
}

json::object to_json(const std::vector<protocol::ToolkitInfo>& toolkits) {
  json::array list;
  for (const auto& toolkit : toolkits) list.emplace_back(to_json(toolkit));
  return {{"toolkits", std::move(list)}};
}

json::object to_json(const Error& error, unsigned status) {
  json::object object = to_json(error);
  object["status"] = status;
  object["type"] = fmt::format("urn:kiln:error:{}", name_of(error.code));
  return object;
}

std::string json_body(const json::object& object) {
  return json::serialize(object) + '\n';
}

}  // namespace kiln::api
