#include "service/daemon/toolkit_reload.hpp"

#include <spdlog/spdlog.h>

#include "core/base/files.hpp"
#include "core/base/sleep.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

Result<void> choose_again(std::span<const char* const> arguments,
                          const ChooseToolkits& choose) try {
  const auto paths = read_settings(arguments).value().workers.toolkits;
  // A file that is being rewritten is empty for a moment, which must not select the default.
  return paths.empty() ? Result<void>{} : choose(paths);
} catch (const Failure& failure) {
  return failure.error();
}

}  // namespace

std::jthread follow_toolkit_setting(const Settings& settings,
                                    std::span<const char* const> arguments, ChooseToolkits choose) {
  if (settings.config_file.empty()) return {};
  // Polls the text, as inotify on the file would miss Kubernetes replacing a link in its path.
  return std::jthread{[file = settings.config_file, arguments,
                       choose = std::move(choose)](const std::stop_token& stop) {
    std::string applied_text;
    for (auto pause = 1s; sleep_unless_stopped(pause, stop);) {
      const auto text = read_file(file);
      if (!text || *text == applied_text) continue;
      const Result<void> chosen = choose_again(arguments, choose);
      if (chosen) applied_text = *text;
      if (!chosen) spdlog::warn("the toolkits stay as they were: {}", chosen.error().message);
      pause = chosen ? 1s : 10s;
    }
  }};
}

}  // namespace kiln
