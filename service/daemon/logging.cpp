#include "service/daemon/logging.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <boost/json/serialize.hpp>
#include <cstdio>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/json/objects.hpp"

namespace kiln {
namespace {

constexpr std::size_t queued_lines = 4096;

std::string timestamp(std::chrono::system_clock::time_point time) {
  const auto milliseconds = time.time_since_epoch() / std::chrono::milliseconds{1} % 1000;
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(time), milliseconds);
}

class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(LogFormat format) : format_{format} {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto view = [](spdlog::string_view_t text) {
      return std::string_view{text.data(), text.size()};
    };
    // Only the log of requests has a name. It is the message, and the payload has the fields.
    const bool has_fields = entry.logger_name.size() != 0;
    const std::string_view message = view(has_fields ? entry.logger_name : entry.payload);
    const std::string_view level = view(spdlog::level::to_string_view(entry.level));
    const std::string time = timestamp(entry.time);

    const std::string_view fields = has_fields ? view(entry.payload) : "";
    const std::string line =
        format_ == LogFormat::json
            ? fmt::format(R"({{"time":"{}","level":"{}","message":{}{}{}}})", time, level,
                          boost::json::serialize(json_text(message)), has_fields ? "," : "", fields)
            : fmt::format("{} {} {}{}", time, level, printable(message),
                          has_fields ? fmt::format(" {{{}}}", fields) : "");
    out.append(line.data(), line.data() + line.size());
    out.push_back('\n');
  }

  std::unique_ptr<formatter> clone() const override {
    return std::make_unique<LineFormatter>(format_);
  }

 private:
  LogFormat format_;
};

}  // namespace

Logging::Logging(LogSettings settings) {
  using namespace spdlog::level;
  const level_enum level =
      std::array{debug, info, warn, err}.at(static_cast<std::size_t>(settings.level));
  const auto sink = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("", sink));
  spdlog::set_level(level);
  sink->set_formatter(std::make_unique<LineFormatter>(settings.format));

  const auto thread = std::make_shared<spdlog::details::thread_pool>(queued_lines, 1);
  thread_ = thread;
  requests_ = std::make_shared<spdlog::async_logger>("request", sink, thread,
                                                     spdlog::async_overflow_policy::overrun_oldest);
  requests_->set_level(level);
}

void log_to_file(const std::string& path) {
  ::rename(path.c_str(), (path + ".old").c_str());
  const Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  if (file) ::dup2(file.get(), STDERR_FILENO);
}

}  // namespace kiln
