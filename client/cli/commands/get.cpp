#include "client/cli/commands/commands.hpp"
#include "client/cli/output.hpp"
#include "core/base/try.hpp"
#include "core/binary/inspect.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  std::string handle;
  std::string output;
};

Result<int> get(const Arguments& arguments) {
  const auto handle = KILN_TRY(parse_handle(arguments.handle));
  const auto bytes = KILN_TRY(Client{}.bytes(handle));
  KILN_TRY(write_output(arguments.output, bytes));
  if (const auto record = inspect_binary(bytes))
    warn_of_wrong_suffix(arguments.output, record->kind);
  return 0;
}

}  // namespace

void add_get(Command& kiln) {
  Command& command = kiln.add_command("get", "Write a handle's bytes to a file");
  auto& arguments = command.set_handler(get);
  command.add_value("HANDLE", "", arguments.handle, "As compile or link printed it")->required();
  command.add_value("-o,--output", "FILE", arguments.output, "Where to write them; - is stdout")
      ->required();
}

}  // namespace kiln::cli
