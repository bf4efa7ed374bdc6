#include "core/binary/inspect.hpp"

#include <boost/json/serialize.hpp>

#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/json/objects.hpp"
#include "kiln/client.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  std::string handle_or_file;
  bool json = false;
};

Result<Artifact> look_up(const std::string& handle_or_file) {
  if (handle_or_file.starts_with("kiln:")) {
    const auto handle = KILN_TRY(parse_handle(handle_or_file));
    return Client{}.inspect(handle);
  }
  const auto bytes = KILN_TRY(read_file(handle_or_file));
  const auto record = inspect_binary(bytes);
  if (!record) {
    return Error{record.error().code,
                 fmt::format("{}: {}", quote(handle_or_file), record.error().message)};
  }
  return to_artifact(*record);
}

Words with_demangled(Words symbols) {
  for (std::string& symbol : symbols) {
    const std::string demangled = demangle(symbol);
    if (demangled != symbol) symbol += "  " + demangled;
  }
  return symbols;
}

Result<int> inspect(const Arguments& arguments) {
  const auto artifact = KILN_TRY(look_up(arguments.handle_or_file));
  if (arguments.json) {
    auto object = to_json(artifact);
    // These fields describe a compile or link, not the code.
    for (const char* field : {"cached", "log", "options"}) object.stable_erase(field);
    print_line(boost::json::serialize(object));
    return 0;
  }
  Words names;
  for (const auto& [expression, symbol] : artifact.names) {
    names.push_back(fmt::format("{} = {}", expression, symbol));
  }
  print_field("handle", {to_string(artifact.handle)});
  print_field("kind", {std::string{name_of(artifact.kind)}});
  print_field("arch", {artifact.arch});
  print_field("toolkit", {artifact.toolkit.empty() ? "unknown" : artifact.toolkit});
  print_field("kernels", with_demangled(artifact.kernels));
  print_field("names", names);
  print_field("unresolved", with_demangled(artifact.unresolved));
  return 0;
}

}  // namespace

void add_inspect(Command& kiln) {
  Command& command =
      kiln.add_command("inspect", "Show the kind, target, kernels and unresolved symbols of code");
  auto& arguments = command.set_handler(inspect);
  command.add_value("HANDLE_OR_FILE", "FILE", arguments.handle_or_file, "A file needs no service")
      ->required();
  command.add_json_flag(arguments.json);
}

}  // namespace kiln::cli
