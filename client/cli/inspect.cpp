#include "core/binary/inspect.hpp"

#include <boost/json/serialize.hpp>
#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/json/objects.hpp"
#include "kiln/client.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  std::string subject;
  bool json = false;
};

Result<Artifact> look_up(const std::string& subject) {
  if (subject.starts_with("kiln:")) {
    const auto handle = parse_handle(subject);
    if (!handle) return handle.error();
    return Client{}.inspect(*handle);
  }
  const auto bytes = read_file(subject);
  if (!bytes) return bytes.error();
  const auto record = describe(*bytes);
  if (!record) {
    return Error{record.error().code,
                 fmt::format("{}: {}", quote(subject), record.error().message)};
  }
  return to_artifact(*record);
}

Words with_meanings(Words symbols) {
  for (std::string& symbol : symbols) {
    const std::string meaning = demangle(symbol);
    if (meaning != symbol) symbol += "  " + meaning;
  }
  return symbols;
}

Result<int> inspect(const Arguments& arguments) {
  const auto artifact = look_up(arguments.subject);
  if (!artifact) return artifact.error();
  if (arguments.json) {
    auto object = to_json(*artifact);
    for (const char* of_a_request : {"cached", "log", "options"}) object.stable_erase(of_a_request);
    print_line(boost::json::serialize(object));
    return 0;
  }
  Words names;
  for (const auto& [expression, symbol] : artifact->names) {
    names.push_back(fmt::format("{} = {}", expression, symbol));
  }
  print_field("handle", {to_string(artifact->handle)});
  print_field("kind", {std::string{name_of(artifact->kind)}});
  print_field("arch", {artifact->arch});
  print_field("toolkit", {artifact->toolkit.empty() ? "unknown" : artifact->toolkit});
  print_field("kernels", with_meanings(artifact->kernels));
  print_field("names", names);
  print_field("unresolved", with_meanings(artifact->unresolved));
  return 0;
}

}  // namespace

Command inspect_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "inspect",
      .summary = "Show the kind, target, kernels and unresolved symbols of code",
      .options = {{.names = "HANDLE_OR_FILE",
                   .value = "FILE",
                   .help = "A file needs no service",
                   .target = &arguments->subject,
                   .required = true},
                  json_option(arguments->json)},
      .run = [arguments] { return inspect(*arguments); },
  };
}

}  // namespace kiln::cli
