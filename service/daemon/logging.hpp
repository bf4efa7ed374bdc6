#pragma once

#include <cstdint>
#include <memory>

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}

namespace kiln {

enum class LogFormat : std::uint8_t { json, text };
enum class LogLevel : std::uint8_t { debug, info, warning, error };

struct LogSettings {
  LogFormat format = LogFormat::json;
  LogLevel level = LogLevel::info;
};

/// Sends spdlog's default logger to standard error, one line a message whatever it holds.
class Logging {
 public:
  explicit Logging(LogSettings settings);

  /// Takes the members of a JSON object as its message. It never waits for standard error: when
  /// that falls far behind, the oldest lines are dropped.
  spdlog::logger& requests() { return *requests_; }

 private:
  std::shared_ptr<void> thread_;
  std::shared_ptr<spdlog::logger> requests_;
};

}  // namespace kiln
