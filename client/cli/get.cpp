#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/output.hpp"
#include "client/cli/print.hpp"
#include "client/cli/surprises.hpp"
#include "core/binary/inspect.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  std::string handle;
  std::string output;
};

Result<int> get(const Arguments& arguments) {
  const auto handle = parse_handle(arguments.handle);
  if (!handle) return handle.error();
  const auto bytes = Client{}.bytes(*handle);
  if (!bytes) return bytes.error();
  if (auto written = write_output(arguments.output, *bytes); !written) return written.error();
  const auto record = describe(*bytes);
  if (const auto suffix =
          record ? misleading_suffix(arguments.output, record->kind) : std::nullopt) {
    print_note("warning: " + *suffix);
  }
  return 0;
}

}  // namespace

Command get_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "get",
      .summary = "Write a handle's bytes to a file",
      .options = {{.names = "HANDLE",
                   .help = "As compile or link printed it",
                   .target = &arguments->handle,
                   .required = true},
                  {.names = "-o,--output",
                   .value = "FILE",
                   .help = "Where to write them; - is stdout",
                   .target = &arguments->output,
                   .required = true}},
      .run = [arguments] { return get(*arguments); },
  };
}

}  // namespace kiln::cli
