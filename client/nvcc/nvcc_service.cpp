#include "client/nvcc/nvcc_service.hpp"

#include <filesystem>

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// For this long after a command or a step could not reach its service, the others do not try.
constexpr auto outage_period = 30s;

/// Running locally is better than a long wait.
ClientSettings nvcc_settings() {
  ClientSettings settings = with_environment({});
  settings.retries = settings.retries.value_or(1);
  return settings;
}

bool was_written_within(const std::string& path, std::chrono::seconds period) {
  std::error_code absent;
  const auto written = fs::last_write_time(path, absent);
  return !absent && std::chrono::abs(fs::file_time_type::clock::now() - written) < period;
}

template <class Output>
Result<Served<Output>> unpack(protocol::Answer answer) {
  const auto bytes =
      decompress(std::exchange(answer.products, {}).front().bytes, limits::blob_bytes);
  auto output = bytes ? decode<Output>(*bytes) : std::nullopt;
  if (!output) return Error{.message = "the service's result cannot be read"};
  return Served<Output>{*std::move(output), std::move(answer)};
}

Session::AnswerPaths answer_with(FactFinder& finder) {
  return [&](const std::vector<std::string>& names, FileTable& table) {
    for (const std::string& name : names) finder.add(name, table);
  };
}

}  // namespace

void count(dropin::RunEvent event, std::string_view detail) {
  dropin::log_event(environment_variable(dropin::event_log_variable), event, detail);
}

void count_answer(const protocol::Answer& answer, std::chrono::steady_clock::time_point asked) {
  const auto waited = (std::chrono::steady_clock::now() - asked) / 1ms;
  count(answer.cached ? dropin::RunEvent::hit : dropin::RunEvent::compiled,
        answer.cached ? std::to_string(answer.job_milliseconds - waited) : "");
}

NvccService::NvccService()
    : session_{nvcc_settings()}, local_files_{LocalFiles::of(Home{session_.settings().home})} {}

auto NvccService::unless_out(const auto& call) -> decltype(call()) {
  Connection& connection = session_.connection();
  const std::string& server = session_.settings().server;
  const std::string outage =
      server.empty() ? "" : note_path("outage-" + to_hex(digest_of(server)).substr(0, 16));
  const bool is_out = was_written_within(outage, outage_period);
  if (is_out && !connection.fall_back()) {
    return Error{ErrorCode::unreachable, KILN_TRY(read_file(outage))};
  }
  auto reply = call();
  const bool is_unanswered = !reply && (reply.error().code == ErrorCode::unreachable ||
                                        reply.error().code == ErrorCode::timed_out);
  if (!is_out && !outage.empty() && (is_unanswered || connection.is_private())) {
    std::ignore = write_file(outage, reply ? "the service is down or busy" : reply.error().message);
  }
  return reply;
}

template <class Reply>
Result<Reply> NvccService::ask(const Program& tool, const Step& step, const auto& call) {
  const BlobDigest digest = KILN_TRY(digests_.digest_of_file(tool.file, Stamp::of(tool.file)));
  const protocol::StepRequest request{
      .tool = {std::string{base_name(tool.file)}, digest, tool.file}, .setting = step.setting()};
  Result<Reply> reply = unless_out([&] { return call(request); });
  Connection& connection = session_.connection();
  const bool lacks_tool = !reply && reply.error().code == ErrorCode::no_toolkit;
  if (lacks_tool && !connection.is_private() && connection.fall_back()) return call(request);
  return reply;
}

Result<Served<protocol::StepOutput>> NvccService::run(const Program& tool, const Step& step) {
  const auto compress_inputs = [&] {
    std::map<std::string, std::string> frames;
    for (const auto& [name, bytes] : step.inputs()) frames.emplace(name, compress(bytes));
    return frames;
  };
  const auto call = [&](const auto& request) { return session_.step(request, compress_inputs); };
  return unpack<protocol::StepOutput>(KILN_TRY(ask<protocol::Answer>(tool, step, call)));
}

Result<Explanation> NvccService::explain(const Program& tool, const Step& step) {
  return ask<Explanation>(tool, step,
                          [&](const auto& request) { return session_.explain(request); });
}

Result<CommandLookup> NvccService::look_up(const WholeCommand& command) {
  FactFinder finder = command.fact_finder();
  auto reply =
      KILN_TRY(unless_out([&] { return session_.look_up(command.inputs(), answer_with(finder)); }));
  if (const auto* need = std::get_if<protocol::Need>(&reply)) {
    return CommandLookup{.may_publish = need->wants_result};
  }
  auto hit =
      KILN_TRY(unpack<protocol::CommandOutput>(std::get<protocol::Answer>(std::move(reply))));
  return CommandLookup{std::move(hit)};
}

Result<void> NvccService::publish(const WholeCommand& command, protocol::CommandResult result) {
  return unless_out([&] { return session_.publish(command.inputs(), std::move(result)); });
}

Result<Explanation> NvccService::explain(const WholeCommand& command) {
  FactFinder finder = command.fact_finder();
  auto explanation =
      KILN_TRY(unless_out([&] { return session_.explain(command.inputs(), answer_with(finder)); }));
  for (Difference& difference : explanation.differences) {
    difference = for_caller(std::move(difference), command.roots());
  }
  return explanation;
}

std::string NvccService::note_path(const std::string& name) const {
  return local_files_ ? local_files_->note(name) : "";
}

}  // namespace kiln::nvcc
