#include "linker/policy/mitigation.hpp"

#include "core/base/text.hpp"

namespace kiln {

std::vector<std::string> with_mitigation(std::vector<std::string> options, Version nvjitlink) {
  constexpr Version first_with_sound_cache{13, 6};
  const bool lto = contains(options, "-lto") || contains(options, "-dlto");
  if (nvjitlink >= first_with_sound_cache || !lto || !contains(options, "-r")) return options;

  std::erase(options, "-no-cache");
  std::erase(options, "--no-cache");
  options.emplace_back("-no-cache");
  return options;
}

std::vector<std::string> without_cache(std::vector<std::string> options, Version nvjitlink) {
  constexpr Version first_with_cache{12, 5};
  if (nvjitlink >= first_with_cache) options.emplace_back("-no-cache");
  return options;
}

}  // namespace kiln
