#include "client/nvcc/step_context.hpp"

#include <fcntl.h>

#include "client/dropin/preload/nvcc_handover.hpp"
#include "core/base/codec.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"

namespace kiln::nvcc {

std::optional<StepContext> StepContext::from_environment() {
  const char* value = std::getenv(context_variable);
  const auto bytes = value ? from_hex(value) : std::nullopt;
  return bytes ? decode<StepContext>(*bytes) : std::nullopt;
}

void StepContext::put_into_environment() const {
  ::setenv(context_variable, to_hex(encode(*this)).c_str(), 1);
}

void send_report(const StepContext& context, const StepReport& report) {
  const Descriptor file{::open(context.report_file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)};
  write_all(file.get(), to_hex(encode(report)) + '\n');
}

std::vector<StepReport> read_reports(std::string_view sent) {
  std::vector<StepReport> reports;
  for (const std::string_view line : split(sent, '\n')) {
    reports.push_back(decode<StepReport>(from_hex(line).value()).value());
  }
  return reports;
}

void leave_steps_alone() {
  ::setenv(context_variable, no_context, 1);
}

}  // namespace kiln::nvcc
