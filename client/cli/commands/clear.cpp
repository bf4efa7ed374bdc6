#include <boost/json/serialize.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_calls.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

Result<int> clear(const bool& json) {
  const auto print = [json](const boost::json::value& reply) {
    const auto nodes = reply.at("nodes").to_number<std::uint64_t>();
    print_line(json ? boost::json::serialize(reply)
                    : fmt::format("cleared the results of {} on {} {}",
                                  quote(reply.at("tenant").as_string()), nodes,
                                  nodes == 1 ? "node" : "nodes"));
  };
  return call_and_print({Method::post, "/v1/clear", "", "application/json"}, print);
}

}  // namespace

void add_clear(Command& kiln) {
  Command& command = kiln.add_command(
      "clear", "Forget the tenant's results, on every node of a fleet",
      R"(Every compile and link then runs again. Handles, pins and working sets stay.
It takes the admin role, and ends once every node has confirmed.)");
  command.add_json_flag(command.set_handler(clear));
}

}  // namespace kiln::cli
