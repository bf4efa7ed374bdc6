#include "client/cli/all_architectures.hpp"

#include "client/cli/service_calls.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/options/compile_options.hpp"
#include "core/toolkit/toolkit_name.hpp"

namespace kiln::cli {
namespace {

using Numbers = std::vector<std::uint32_t>;

Result<Numbers> targets_of(const std::string& toolkit_name) {
  const ClientSettings settings = with_environment({.toolkit = toolkit_name});
  Connection connection{settings};
  const auto toolkits = KILN_TRY(fetch_toolkits(connection));
  for (const auto& toolkit : toolkits) {  // The newest comes first.
    if (!toolkit.architectures.empty() && matches_name(toolkit, toolkit.nvrtc, settings.toolkit)) {
      return toolkit.architectures;
    }
  }
  return Error{ErrorCode::no_toolkit,
               fmt::format("the service has no NVRTC{}; see kiln doctor",
                           settings.toolkit.empty() ? "" : " named " + quote(settings.toolkit))};
}

/// `all` is every target, and `all-major` the oldest and each x.0. Both add PTX for the newest x.0.
Words options_for(std::string_view group, const Numbers& targets) {
  Words options;
  std::uint32_t newest_major = 0;
  for (const std::uint32_t number : targets) {
    const bool is_major = number % 10 == 0 || number == std::ranges::min(targets);
    if (is_major) newest_major = std::max(newest_major, number);
    if (is_major || group == "all") options.push_back(fmt::format("-arch=sm_{}", number));
  }
  options.push_back(fmt::format("-arch=compute_{}", newest_major));
  return options;
}

}  // namespace

Result<Words> with_all_architectures(const Words& options, const std::string& toolkit) {
  Words expanded;
  for (std::size_t at = 0; at < options.size();) {
    const bool is_pair = at + 1 < options.size() && compile_option_takes_next(options[at]);
    const auto words = std::span{options}.subspan(at, is_pair ? 2 : 1);
    at += words.size();
    const std::string option = join(words, "=");
    const std::string value = option.substr(option.find('=') + 1);
    const bool is_arch = option.starts_with("-arch=") || option.starts_with("--gpu-architecture=");
    if (!is_arch || (value != "all" && value != "all-major")) {
      expanded.insert(expanded.end(), words.begin(), words.end());
      continue;
    }
    const auto targets = KILN_TRY(targets_of(toolkit));
    std::ranges::move(options_for(value, targets), std::back_inserter(expanded));
  }
  return expanded;
}

}  // namespace kiln::cli
