#include "client/nvcc/whole/roots.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <ranges>
#include <set>

#include "client/headers/path_text.hpp"
#include "core/source/paths.hpp"

namespace kiln::nvcc {
namespace {

using Replacements = std::vector<std::pair<std::string, std::string>>;

/// Replaces directories at the starts of paths. The first that fits applies.
std::string replace_directories(std::string_view text, const Replacements& replacements) {
  std::string result;
  for (std::size_t slash = 0; (slash = text.find('/')) != std::string_view::npos;) {
    result.append(text.substr(0, slash));
    text.remove_prefix(slash);
    const auto fits = [&](const auto& pair) { return path_below(pair.first, text).has_value(); };
    const auto found = std::ranges::find_if(replacements, fits);
    const bool replaces = found != replacements.end() && starts_path(result);
    result += replaces ? found->second : "/";
    text.remove_prefix(replaces ? found->first.size() : 1);
  }
  return result.append(text);
}

std::string under_root(const Renames& renames, std::string_view path) {
  const Rename* rename = rename_for(renames, path);
  return rename ? rename->root + std::string{path.substr(rename->real.size())} : std::string{path};
}

std::string spelled(const std::string& path, Roots::Blanks blanks) {
  return blanks == Roots::Blanks::plain ? path : boost::replace_all_copy(path, " ", "\\ ");
}

bool names_directory(std::string_view bytes, const std::string& directory) {
  for (std::size_t at = 0; (at = bytes.find(directory, at)) != std::string_view::npos; ++at) {
    const std::string_view after = bytes.substr(at + directory.size(), 1);
    const bool ends_there = after.empty() || after == "/" || !can_be_in_a_path(after.front());
    if (ends_there && starts_path(bytes.substr(0, at))) return true;
  }
  return false;
}

}  // namespace

Roots::Roots(const Renames& renames, std::span<const std::string> arguments) {
  for (const Rename& rename : renames) {
    // A relative path is portable as it is. And the host compiler looks under /usr unasked, so an
    // -I of a directory there does not stand for another caller's -I.
    const bool is_neutral = rename.root == rename.written;
    if (!rename.real.starts_with('/') || (is_neutral && path_below("/usr", rename.real + '/'))) {
      continue;
    }
    renames_.push_back(rename);
  }
  std::map<std::string_view, const Rename*> chosen;
  for (const std::string& path : arguments) {
    if (const Rename* rename = rename_for(renames_, path)) chosen.emplace(rename->root, rename);
  }
  for (const Rename& rename : renames_) {
    if (chosen.emplace(rename.root, &rename).first->second == &rename) spellings_.push_back(rename);
  }
}

std::string Roots::portable(std::string_view path) const {
  return under_root(renames_, path);
}

std::string Roots::portable_argument(std::string_view path) const {
  return under_root(spellings_, path);
}

std::string Roots::real(std::string_view portable) const {
  const std::string_view root = portable.substr(0, portable.find('/', neutral::root.size() + 1));
  const auto spelling = std::ranges::find(spellings_, root, &Rename::root);
  if (spelling == spellings_.end()) return std::string{portable};
  return spelling->real + std::string{portable.substr(root.size())};
}

std::string_view Roots::root_of(std::string_view path) const {
  const Rename* rename = rename_for(renames_, path);
  return rename ? std::string_view{rename->root} : std::string_view{};
}

std::string Roots::with_portable_paths(std::string_view text, Blanks blanks) const {
  Replacements replacements;
  for (const Rename& rename : std::views::reverse(spellings_)) {
    replacements.emplace_back(spelled(rename.real, blanks), rename.root);
  }
  return replace_directories(text, replacements);
}

std::string Roots::with_real_paths(std::string_view text, Blanks blanks) const {
  Replacements replacements;
  for (const Rename& rename : spellings_) {
    replacements.emplace_back(rename.root, spelled(rename.real, blanks));
  }
  return replace_directories(text, replacements);
}

std::string Roots::without_directories(std::string text) const {
  for (const Rename& rename : std::views::reverse(renames_)) {
    boost::replace_all(text, rename.real, std::string(1, '\0'));
  }
  return text;
}

bool Roots::is_named_by_input(std::string_view bytes) const {
  return std::ranges::any_of(
      renames_, [&](const Rename& rename) { return names_directory(bytes, rename.real); });
}

bool Roots::is_entered_from(std::string_view prefix) const {
  return root_of(prefix).empty() && std::ranges::any_of(renames_, [&](const Rename& rename) {
           return rename.real.starts_with(prefix);
         });
}

bool Roots::is_named_by_output(std::string_view bytes) const {
  return std::ranges::any_of(renames_, [&](const Rename& rename) {
    return rename.real != rename.written && names_directory(bytes, rename.real);
  });
}

std::map<std::string, std::string> Roots::layout() const {
  std::map<std::string, std::set<std::string>> parts;
  for (const Rename& inner : renames_) {
    parts[inner.root].insert(inner.written);
    for (const Rename& outer : renames_) {
      const std::string inside = inner.real + '/';
      if (const auto rest = path_below(outer.real, inside); rest && outer.root != inner.root) {
        parts[inner.root].insert(fmt::format("at {}/{}", outer.root, *rest));
      }
    }
  }
  std::map<std::string, std::string> layout;
  for (const auto& [root, part] : parts) layout["directory " + root] = join(part, " ");
  return layout;
}

std::string Roots::directories() const {
  std::string text;
  for (const Rename& rename : spellings_) text += rename.real + '\0';
  return text;
}

}  // namespace kiln::nvcc
