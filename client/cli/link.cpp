#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/output.hpp"
#include "core/options/link_options.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  Words inputs;
  Words options;
  Output output;
};

Result<LinkInput> read_input(const std::string& word) {
  if (!word.starts_with("kiln:")) return LinkInput::file(word);
  const auto handle = parse_handle(word);
  if (!handle) return handle.error();
  LinkInput input{*handle};
  input.label = word;
  return input;
}

Result<int> link(const Arguments& arguments) {
  if (auto sound = arguments.output.check(); !sound) return sound.error();
  LinkRequest request = arguments.output.link_request();
  request.options = arguments.options;
  for (const std::string& word : arguments.inputs) {
    auto input = read_input(word);
    if (!input) return input.error();
    request.inputs.push_back(std::move(*input));
  }

  const Client client;
  const auto artifact = client.link(request);
  if (!artifact) return artifact.error();
  if (auto saved = arguments.output.save(client, *artifact); !saved) return saved.error();
  arguments.output.print(*artifact);
  return 0;
}

}  // namespace

Command link_command() {
  const auto arguments = std::make_shared<Arguments>();
  Command command{
      .name = "link",
      .summary = "Link handles and files, and print the result's handle",
      .details = R"(Every other option is nvJitLink's: -arch=sm_90 -r -O3 -lineinfo -Xptxas -v ...
-lto follows from the inputs.

Examples:
  kiln link $(kiln compile main.cu --emit ltoir) lib.ltoir -arch=sm_90 -o k.cubin
  kiln link a.cubin b.cubin -r -arch=sm_90)",
      .options = arguments->output.options(),
      .foreign = {&arguments->options, link_option_takes_next},
      .run = [arguments] { return link(*arguments); },
  };
  command.options.push_back(
      {.names = "INPUT",
       .value = "FILE",
       .help = "A handle, or a cubin, PTX, LTO-IR, fatbin, host object or static library",
       .target = &arguments->inputs,
       .required = true});
  return command;
}

}  // namespace kiln::cli
