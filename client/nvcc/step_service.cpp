#include "client/nvcc/step_service.hpp"

#include <filesystem>

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"
#include "core/source/paths.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// For this long after a step could not reach its service, the others do not try.
constexpr auto outage_period = 30s;

/// Running the step locally is better than a long wait.
ClientSettings step_settings() {
  ClientSettings settings = with_environment({});
  settings.retries = settings.retries.value_or(1);
  return settings;
}

bool was_written_within(const std::string& path, std::chrono::seconds period) {
  std::error_code absent;
  const auto written = fs::last_write_time(path, absent);
  return !absent && std::chrono::abs(fs::file_time_type::clock::now() - written) < period;
}

}  // namespace

StepService::StepService()
    : session_{step_settings()}, local_files_{LocalFiles::of(Home{session_.settings().home})} {}

template <class Reply>
Result<Reply> StepService::ask(const Program& tool, const Step& step, const auto& call) {
  Connection& connection = session_.connection();
  const std::string& server = session_.settings().server;
  const std::string outage = server.empty() ? "" : note_path("outage", server);
  const bool is_out = was_written_within(outage, outage_period);
  if (is_out && !connection.fall_back()) {
    return Error{ErrorCode::unreachable, KILN_TRY(read_file(outage))};
  }

  const BlobDigest digest = KILN_TRY(digest_of_tool(tool.file));
  const protocol::StepRequest request{
      .tool = {std::string{base_name(tool.file)}, digest, tool.file}, .setting = step.setting()};
  Result<Reply> reply = call(request);
  const bool is_unreachable = !reply && reply.error().code == ErrorCode::unreachable;
  if (!is_out && !outage.empty() && (is_unreachable || connection.is_private())) {
    std::ignore = write_file(outage, reply ? "the service is down or busy" : reply.error().message);
  }
  const bool lacks_tool = !reply && reply.error().code == ErrorCode::no_toolkit;
  if (lacks_tool && !connection.is_private() && connection.fall_back()) return call(request);
  return reply;
}

Result<ServedStep> StepService::run(const Program& tool, const Step& step) {
  const auto compress_inputs = [&] {
    std::map<std::string, std::string> frames;
    for (const auto& [name, bytes] : step.inputs()) frames.emplace(name, compress(bytes));
    return frames;
  };
  const auto call = [&](const auto& request) { return session_.step(request, compress_inputs); };
  auto answer = KILN_TRY(ask<protocol::Answer>(tool, step, call));
  const auto bytes =
      decompress(std::exchange(answer.products, {}).front().bytes, limits::blob_bytes);
  auto output = bytes ? decode<protocol::StepOutput>(*bytes) : std::nullopt;
  if (!output) return Error{.message = "the service's result cannot be read"};
  return ServedStep{*std::move(output), std::move(answer)};
}

Result<Explanation> StepService::explain(const Program& tool, const Step& step) {
  return ask<Explanation>(tool, step,
                          [&](const auto& request) { return session_.explain(request); });
}

/// cicc has 80 MB, and reading them takes longer than the rest of a hit.
Result<BlobDigest> StepService::digest_of_tool(const std::string& file) const {
  using Note = std::pair<std::string, BlobDigest>;
  const std::string path = note_path("tool", file);
  const std::string stamp = stamp_of(file);
  if (const auto bytes = read_file(path)) {
    if (const auto note = decode<Note>(*bytes); note && note->first == stamp) return note->second;
  }
  const BlobDigest digest = digest_of(KILN_TRY(read_file(file)));
  // A second write within one tick of the file system's clock would leave the stamp as it is.
  if (!path.empty() && !was_written_within(file, 2s) && stamp_of(file) == stamp) {
    std::ignore = write_file(path, encode(Note{stamp, digest}));
  }
  return digest;
}

std::string StepService::note_path(std::string_view kind, std::string_view subject) const {
  if (!local_files_) return {};
  return local_files_->note(fmt::format("{}-{}", kind, to_hex(digest_of(subject)).substr(0, 16)));
}

}  // namespace kiln::nvcc
