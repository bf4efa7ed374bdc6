#include "service/daemon/logging.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <boost/json/serialize.hpp>

#include "core/base/text.hpp"
#include "core/json/objects.hpp"

namespace kiln {
namespace {

constexpr std::size_t queued_lines = 4096;

std::string timestamp(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", ::gmtime_r(&seconds, &parts));
  const auto milliseconds = time.time_since_epoch() / std::chrono::milliseconds{1} % 1000;
  return fmt::format("{}.{}Z", text.data(), std::to_string(1000 + milliseconds).substr(1));
}

class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(LogFormat format) : format_{format} {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& out) override {
    const auto view = [](spdlog::string_view_t text) {
      return std::string_view{text.data(), text.size()};
    };
    // A named logger's name is the message, and its payload the fields.
    const bool has_fields = entry.logger_name.size() != 0;
    const std::string_view message = view(has_fields ? entry.logger_name : entry.payload);
    const std::string_view level = view(spdlog::level::to_string_view(entry.level));
    const std::string time = timestamp(entry.time);

    const std::string line =
        format_ == LogFormat::json
            ? fmt::format("{{\"time\":\"{}\",\"level\":\"{}\",\"message\":{}{}}}\n", time, level,
                          boost::json::serialize(json_text(message)),
                          has_fields ? fmt::format(",{}", view(entry.payload)) : "")
            : fmt::format("{} {} {}{}\n", time, level, printable(message),
                          has_fields ? fmt::format(" {{{}}}", view(entry.payload)) : "");
    out.append(line.data(), line.data() + line.size());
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

}  // namespace kiln
