#include <boost/json/serialize.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/output.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_calls.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/protocol/working_set.hpp"

namespace kiln::cli {
namespace {

namespace json = boost::json;

constexpr std::string_view file_type = "application/octet-stream";

struct Arguments {
  std::string name;
  std::string file;
  bool json = false;
};

std::string count_of(const json::value& results) {
  const auto count = results.to_number<std::uint64_t>();
  return fmt::format("{} {}", count, count == 1 ? "result" : "results");
}

void print_set(const json::value& set) {
  print_line(fmt::format("{}: {}{}", printable(set.at("name").as_string()),
                         count_of(set.at("results")),
                         set.at("pinned").as_bool() ? ", pinned" : ""));
}

void print_sets(const json::value& reply) {
  const json::array& sets = reply.at("sets").as_array();
  if (sets.empty()) print_note("there are no working sets; run a program with KILN_SET=NAME");
  for (const json::value& set : sets) print_set(set);
}

void print_import(const json::value& reply) {
  print_set(reply);
  if (const json::value& unusable = reply.at("without_toolkit"); unusable != 0) {
    print_note(
        fmt::format("the service does not run the toolkit build that made {}, and no request finds "
                    "those until it does",
                    count_of(unusable)));
  }
  if (const json::value* other = reply.as_object().if_contains("of_other_release");
      other && *other != 0) {
    print_note(fmt::format(
        "another release of Kiln made {}; their handles work, but their compiles may run again",
        count_of(*other)));
  }
}

void print_json(const json::value& reply) {
  print_line(json::serialize(reply));
}

Result<int> list(const Arguments& arguments) {
  return call_and_print({.target = "/v1/sets", .media_type = "application/json"},
                        arguments.json ? print_json : print_sets);
}

Result<int> post(std::string_view action, const Arguments& arguments) {
  KILN_TRY(check_set_name(arguments.name));
  return call_and_print({Method::post, set_route(arguments.name, action), "", "application/json"},
                        arguments.json ? print_json : print_set);
}

Result<int> export_set(const Arguments& arguments) {
  KILN_TRY(check_set_name(arguments.name));
  const auto file = KILN_TRY(Connection{without_fallback()}.call(
      {.target = set_route(arguments.name, "export"), .media_type = file_type}));
  KILN_TRY(write_output(arguments.file, file));
  return 0;
}

Result<int> import_set(const Arguments& arguments) {
  const auto file = KILN_TRY(
      read_file(arguments.file == "-" ? "/dev/stdin" : arguments.file, limits::request_bytes));
  return call_and_print({Method::post, "/v1/sets", file, file_type},
                        arguments.json ? print_json : print_import);
}

}  // namespace

void add_set(Command& kiln) {
  Command& set = kiln.add_command(
      "set", "List, pin, export and import working sets",
      R"(A working set holds the results that programs used while KILN_SET named it.
Their next start fetches all of them in one request.)");
  const auto arguments = std::make_shared<Arguments>();
  const auto add_name = [&](Command& command) {
    command.add_value("NAME", "", arguments->name, "As in KILN_SET")->required();
  };

  Command& lists = set.add_command("list", "Show the sets");
  lists.add_json_flag(arguments->json);
  lists.run = [arguments] { return list(*arguments); };

  const auto add_action = [&](const char* action, const char* summary) {
    Command& pins = set.add_command(action, summary);
    add_name(pins);
    pins.add_json_flag(arguments->json);
    pins.run = [arguments, action] { return post(action, *arguments); };
  };
  add_action("pin", "Keep a set's results from eviction, on the node that is asked");
  add_action("unpin", "Let a set's results be evicted again");

  Command& exports = set.add_command("export", "Write a set's results to one checksummed file");
  add_name(exports);
  exports.add_value("-o,--output", "FILE", arguments->file, "Where to write it; - is stdout")
      ->required();
  exports.run = [arguments] { return export_set(*arguments); };

  Command& imports = set.add_command("import", "Store the results of an exported set");
  imports.add_value("FILE", "", arguments->file, "As export wrote it; - is stdin")->required();
  imports.add_json_flag(arguments->json);
  imports.run = [arguments] { return import_set(*arguments); };
}

}  // namespace kiln::cli
