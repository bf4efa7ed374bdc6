#pragma once

#include <cstdint>
#include <memory>
#include <string>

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

  /// The log of requests, whose messages are the members of a JSON object. Logging never waits for
  /// standard error: when writing falls far behind, the oldest lines are dropped.
  spdlog::logger& requests() { return *requests_; }

 private:
  std::shared_ptr<void> thread_;
  std::shared_ptr<spdlog::logger> requests_;
};

/// Sends standard error to a new file at `path`, and keeps the previous file as PATH.old.
void log_to_file(const std::string& path);

}  // namespace kiln
