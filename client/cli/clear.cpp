#include <boost/json/parse.hpp>
#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_stats.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

Result<int> clear(bool json) {
  Connection connection{without_fallback()};
  const auto body = connection.call({Method::post, "/v1/clear", "", "application/json"});
  if (!body) return body.error();
  try {
    const boost::json::value reply = boost::json::parse(*body);
    const auto nodes = reply.at("nodes").to_number<std::uint64_t>();
    print_line(json ? std::string{trim(*body)}
                    : fmt::format("cleared the results of {} on {}{}",
                                  quote(reply.at("tenant").as_string()), nodes,
                                  nodes == 1 ? " node" : " nodes"));
    return 0;
  } catch (const boost::system::system_error&) {
    return not_a_kiln_service(connection);
  }
}

}  // namespace

Command clear_command() {
  const auto json = std::make_shared<bool>();
  return {
      .name = "clear",
      .summary = "Forget the tenant's results, on every node of a fleet",
      .details = R"(Every compile and link then runs again. Handles, pins and working sets stay.
It takes the admin role, and ends once every node has confirmed.)",
      .options = {json_option(*json)},
      .run = [json] { return clear(*json); },
  };
}

}  // namespace kiln::cli
