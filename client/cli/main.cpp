#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

Result<int> run(const char* own_name, const Words& words) {
  try {
    if (auto status = run_as_compiler(own_name, words)) return *std::move(status);
    const auto root = make_kiln_command();
    const auto command = KILN_TRY(parse(*root, words));
    return command ? command->run() : 0;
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
  const auto status = run(argv[0], words);
  if (!status) return print_error(status.error(), asks_for_json(*make_kiln_command(), words));
  if (const auto flushed = flush_output(); !flushed) return print_error(flushed.error(), false);
  return *status;
}
