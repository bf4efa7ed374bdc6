#include "kiln/settings.hpp"

#include <cstdlib>

#include "core/base/text.hpp"
#include "core/system/home.hpp"

namespace kiln {

ClientSettings with_environment(ClientSettings settings) {
  const auto fill = [](std::string& setting, const char* variable) {
    const char* value = std::getenv(variable);
    if (setting.empty() && value) setting = value;
  };
  fill(settings.server, "KILN_SERVER");
  fill(settings.token, "KILN_TOKEN");
  fill(settings.toolkit, "KILN_TOOLKIT");
  fill(settings.arch, "KILN_ARCH");
  fill(settings.prefix_map, "KILN_PREFIX_MAP");
  fill(settings.set, "KILN_SET");
  fill(settings.ca_file, "KILN_CA_FILE");
  fill(settings.fallback, "KILN_FALLBACK");
  if (settings.home.empty()) settings.home = Home::default_directory();
  if (const char* retries = std::getenv("KILN_RETRIES"); retries && !settings.retries) {
    settings.retries = parse_number<unsigned>(retries);
  }
  return settings;
}

}  // namespace kiln
