#include "core/source/paths.hpp"

#include "core/base/text.hpp"

namespace kiln {

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string join_path(std::string_view directory, std::string_view path) {
  if (directory.empty() || path.starts_with('/')) return std::string{path};
  return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", path);
}

std::optional<std::string_view> path_below(std::string_view directory, std::string_view path) {
  if (directory.ends_with('/')) directory.remove_suffix(1);
  if (!path.starts_with(directory) || !path.substr(directory.size()).starts_with('/')) {
    return std::nullopt;
  }
  return path.substr(directory.size() + 1);
}

std::string tidy_path(std::string_view absolute_path) {
  std::string tidy;
  for (const std::string_view step : split(absolute_path, '/')) {
    if (step != ".") tidy.append("/").append(step);
  }
  // "file/" does not open where "file" does.
  if (tidy.empty() || absolute_path.ends_with('/') || absolute_path.ends_with("/.")) tidy += '/';
  return tidy;
}

std::string harmless_path(std::string_view path) {
  std::string harmless;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f || c == '"') {
      harmless += fmt::format("%{:02x}", byte);
    } else {
      harmless += c;
    }
  }
  return harmless;
}

}  // namespace kiln
