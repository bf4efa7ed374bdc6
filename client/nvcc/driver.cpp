#include "client/nvcc/driver.hpp"

#include "client/nvcc/nvcc_service.hpp"
#include "client/nvcc/step_setup.hpp"
#include "client/nvcc/whole/recording.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::nvcc {
namespace {

using dropin::RunEvent;

/// Makes a value of an exception too: no fault of Kiln's may fail a build.
auto caught(const auto& call) -> decltype(call()) {
  try {
    return call();
  } catch (const std::exception& fault) {
    return Error{.message = printable(fault.what())};
  }
}

Result<int> record(const Program& nvcc, const WholeCommand& whole, const StepContext& context,
                   NvccService& service) {
  Recording recording{whole};
  const int status = recording.run(nvcc);
  if (status != 0) return status;
  const auto published = caught([&]() -> Result<void> {
    std::set<std::string> facts;
    // The host compiler could not rename, so the outputs have the real paths.
    if (context.renames.empty() && !whole.roots().is_empty()) facts.insert(name_of(Fact::place));
    return service.publish(whole, KILN_TRY(recording.result(std::move(facts))));
  });
  if (!published) count(RunEvent::not_whole, published.error().message);
  return 0;
}

/// An error means that nvcc has not run.
Result<int> serve(Program nvcc, const CommandLine& command, const Renames& renames) {
  const auto started = std::chrono::steady_clock::now();
  NvccService service;
  const auto whole = WholeCommand::make(nvcc, command, renames, service.digests());
  const auto lookup = whole ? service.look_up(*whole) : whole.error();
  // If an output cannot be written, nvcc says why in its own words.
  if (lookup && lookup->hit && whole->restore(lookup->hit->output)) {
    count_answer(lookup->hit->answer, started);
    return 0;
  }

  const StepContext context = KILN_TRY(set_up_steps(nvcc, command, renames));
  context.put_into_environment();
  if (lookup && lookup->may_publish) {
    const auto status = caught([&] { return record(nvcc, *whole, context, service); });
    if (status) return status;
    count(RunEvent::not_whole, status.error().message);
  }
  return nvcc.exec();
}

}  // namespace

Result<int> run_nvcc(Program nvcc) {
  const CommandLine command = CommandLine::read(nvcc.arguments);
  leave_steps_alone();
  if (command.is_dry_run) return nvcc.exec();  // Others run what it prints, without this process.

  auto status = caught(
      [&]() -> Result<int> { return serve(nvcc, command, KILN_TRY(choose_renames(command))); });
  if (status || status.error().code == ErrorCode::bad_option) return status;
  count(RunEvent::local_step, status.error().message);
  leave_steps_alone();
  return nvcc.exec();
}

}  // namespace kiln::nvcc
