#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/output.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_stats.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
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
  return fmt::format("{}{}", count, count == 1 ? " result" : " results");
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

Result<int> call_and_print(const HttpCall& call, const Arguments& arguments,
                           void (*print)(const json::value&)) {
  Connection connection{without_fallback()};
  const auto body = connection.call(call);
  if (!body) return body.error();
  try {
    const json::value reply = json::parse(*body);
    if (arguments.json) {
      print_line(json::serialize(reply));
    } else {
      print(reply);
    }
    return 0;
  } catch (const boost::system::system_error&) {
    return not_a_kiln_service(connection);
  }
}

Result<int> list(const Arguments& arguments) {
  return call_and_print({.target = "/v1/sets", .media_type = "application/json"}, arguments,
                        print_sets);
}

Result<int> post(std::string_view action, const Arguments& arguments) {
  if (auto named = check_set_name(arguments.name); !named) return named.error();
  return call_and_print({Method::post, set_route(arguments.name, action), "", "application/json"},
                        arguments, print_set);
}

Result<int> export_set(const Arguments& arguments) {
  if (auto named = check_set_name(arguments.name); !named) return named.error();
  const auto file = Connection{without_fallback()}.call(
      {.target = set_route(arguments.name, "export"), .media_type = file_type});
  if (!file) return file.error();
  if (auto written = write_output(arguments.file, *file); !written) return written.error();
  return 0;
}

Result<int> import_set(const Arguments& arguments) {
  const auto file =
      read_file(arguments.file == "-" ? "/dev/stdin" : arguments.file, limits::request_bytes);
  if (!file) return file.error();
  return call_and_print({Method::post, "/v1/sets", *file, file_type}, arguments, print_import);
}

}  // namespace

Command set_command() {
  const auto arguments = std::make_shared<Arguments>();
  const Option json = json_option(arguments->json);
  const Option name{
      .names = "NAME", .help = "As in KILN_SET", .target = &arguments->name, .required = true};
  const Option output{.names = "-o,--output",
                      .value = "FILE",
                      .help = "Where to write it; - is stdout",
                      .target = &arguments->file,
                      .required = true};
  const Option input{.names = "FILE",
                     .help = "As export wrote it; - is stdin",
                     .target = &arguments->file,
                     .required = true};
  return {
      .name = "set",
      .summary = "List, pin, export and import working sets",
      .details = R"(A working set holds the results that programs used while KILN_SET named it.
Their next start fetches all of them in one request.)",
      .subcommands =
          {
              {.name = "list",
               .summary = "Show the sets",
               .options = {json},
               .run = [arguments] { return list(*arguments); }},
              {.name = "pin",
               .summary = "Keep a set's results from eviction, on the node that is asked",
               .options = {name, json},
               .run = [arguments] { return post("pin", *arguments); }},
              {.name = "unpin",
               .summary = "Let a set's results be evicted again",
               .options = {name, json},
               .run = [arguments] { return post("unpin", *arguments); }},
              {.name = "export",
               .summary = "Write a set's results to one checksummed file",
               .options = {name, output},
               .run = [arguments] { return export_set(*arguments); }},
              {.name = "import",
               .summary = "Store the results of an exported set",
               .options = {input, json},
               .run = [arguments] { return import_set(*arguments); }},
          },
  };
}

}  // namespace kiln::cli
