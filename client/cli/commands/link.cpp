#include "client/cli/advice.hpp"
#include "client/cli/commands/commands.hpp"
#include "client/cli/output.hpp"
#include "core/base/try.hpp"
#include "core/options/link_options.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  Words inputs;
  Words options;
  OutputArguments output;
};

Result<LinkInput> read_input(const std::string& word) {
  if (!word.starts_with("kiln:")) return LinkInput::file(word);
  const auto handle = KILN_TRY(parse_handle(word));
  LinkInput input{handle};
  input.label = word;
  return input;
}

Result<int> link(const Arguments& arguments) {
  KILN_TRY(arguments.output.check());
  LinkRequest request = arguments.output.link_request();
  request.options = arguments.options;
  for (const std::string& word : arguments.inputs) {
    request.inputs.push_back(KILN_TRY(read_input(word)));
  }

  const Client client;
  const auto artifact = client.link(request);
  if (!artifact) return with_link_advice(artifact.error(), request.options, request.toolkit);
  KILN_TRY(arguments.output.save(client, *artifact));
  arguments.output.print(client, *artifact);
  return 0;
}

}  // namespace

void add_link(Command& kiln) {
  Command& command = kiln.add_command(
      "link", "Link handles and files, and print the result's handle",
      R"(Every other option is nvJitLink's: -arch=sm_90 -r -O3 -lineinfo -Xptxas -v ...
-lto follows from the inputs.

Examples:
  kiln link $(kiln compile main.cu --emit ltoir) lib.ltoir -arch=sm_90 -o k.cubin
  kiln link a.cubin b.cubin -r -arch=sm_90)");
  auto& arguments = command.set_handler(link);
  arguments.output.add_options(command);
  command
      .add_list("INPUT", "FILE", arguments.inputs,
                "A handle, or a cubin, PTX, LTO-IR, fatbin, host object or static library")
      ->required();
  command.library_options = &arguments.options;
  command.library_option_takes_next = link_option_takes_next;
}

}  // namespace kiln::cli
