#include "kiln/settings.hpp"

#include <cstdlib>

namespace kiln {

ClientSettings with_environment(ClientSettings settings) {
  const auto fill = [](std::string& setting, const char* variable, const char* suffix = "") {
    const char* value = std::getenv(variable);
    if (setting.empty() && value && *value) setting = std::string{value} + suffix;
  };
  fill(settings.server, "KILN_SERVER");
  fill(settings.token, "KILN_TOKEN");
  fill(settings.home, "KILN_HOME");
  fill(settings.home, "XDG_CACHE_HOME", "/kiln");
  fill(settings.home, "HOME", "/.cache/kiln");
  fill(settings.toolkit, "KILN_TOOLKIT");
  fill(settings.arch, "KILN_ARCH");
  fill(settings.prefix_map, "KILN_PREFIX_MAP");
  fill(settings.set, "KILN_SET");
  return settings;
}

}  // namespace kiln
