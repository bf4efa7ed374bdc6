#include "core/paths.hpp"

#include "core/digest.hpp"
#include "core/text.hpp"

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
  return concat(directory, directory.ends_with('/') ? "" : "/", path);
}

std::optional<std::string_view> path_below(std::string_view directory, std::string_view path) {
  if (directory.ends_with('/')) directory.remove_suffix(1);
  if (!path.starts_with(directory) || !path.substr(directory.size()).starts_with('/')) {
    return std::nullopt;
  }
  return path.substr(directory.size() + 1);
}

std::string harmless_path(std::string_view path) {
  const bool is_utf8 = to_valid_utf8(path) == path;
  std::string harmless;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f || c == '"' || c == '\\' || (byte > 0x7f && !is_utf8)) {
      harmless += '%' + to_hex({&c, 1});
    } else {
      harmless += c;
    }
  }
  return harmless;
}

}  // namespace kiln
