#include "client/cli/commands.hpp"
#include "client/cli/parser.hpp"
#include "client/cli/print.hpp"

namespace kiln::cli {
namespace {

Result<int> run(const Command& root, const Words& words) {
  try {
    const auto command = parse(root, words);
    if (!command) return command.error();
    return *command ? (*command)->run() : 0;
  } catch (const Failure& failure) {
    return failure.error();
  } catch (const std::exception& fault) {
    return Error{ErrorCode::internal, fault.what()};
  }
}

}  // namespace
}  // namespace kiln::cli

int main(int argc, char** argv) {
  using namespace kiln::cli;
  const Words words(argv + 1, argv + argc);
  const Command root = root_command();
  const auto status = run(root, words);
  if (!status) return report(status.error(), asks_for_json(root, words));
  if (const auto flushed = flush_output(); !flushed) return report(flushed.error(), false);
  return *status;
}
