#include "core/base/version.hpp"

#include <boost/preprocessor/stringize.hpp>

#include "core/base/text.hpp"
#include "kiln/version.hpp"

namespace kiln {

std::string to_string(Version version) {
  return fmt::format("{}.{}", version.major, version.minor);
}

std::optional<Version> parse_version(std::string_view text) {
  const auto parts = split(text, '.');
  if (parts.size() < 2) return std::nullopt;
  const auto major = parse_number<std::uint32_t>(parts[0]);
  const auto minor = parse_number<std::uint32_t>(parts[1]);
  if (!major || !minor) return std::nullopt;
  return Version{*major, *minor};
}

std::string_view kiln_version() {
  return BOOST_PP_STRINGIZE(KILN_VERSION_MAJOR.KILN_VERSION_MINOR.KILN_VERSION_PATCH);
}

}  // namespace kiln
