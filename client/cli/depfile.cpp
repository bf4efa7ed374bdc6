#include "client/cli/depfile.hpp"

#include <unordered_set>

namespace kiln::cli {
namespace {

enum class Place : std::uint8_t { target, first_prerequisite, later_prerequisite };

bool cannot_be_quoted(std::string_view name, std::size_t at, Place place) {
  switch (name[at]) {
    case ';':
    case '|':
    case '[':
    case '\\':
      return true;
    case '=':  // Makes an assignment of the line, if just one word comes before it.
      return place != Place::later_prerequisite || name.find_first_not_of("+?!:") == at;
    case '~':  // A home directory.
      return at == 0;
    case ' ':  // Dropped with the end of the line.
    case ')':  // A member of an archive.
    case '&':  // Before the colon, a group of targets.
      return at + 1 == name.size();
    default:
      return static_cast<unsigned char>(name[at]) < ' ';
  }
}

std::string quoted_for_make(std::string_view name, Place place) {
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char c = cannot_be_quoted(name, at, place) ? '?' : name[at];
    if (c == '$') text += '$';
    if (c == ' ' || c == '#' || c == ':' || (c == '%' && place == Place::target)) text += '\\';
    text += c;
  }
  return text;
}

std::string quoted_as_by_gcc(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if (c == '$') text += '$';
    if (c == ' ' || c == '#') text += '\\';
    // No rule can hold a line feed. A file that is not found has the command run again.
    text += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return text;
}

std::string quoted(std::string_view name, Place place, DepfileStyle style) {
  return style == DepfileStyle::make ? quoted_for_make(name, place) : quoted_as_by_gcc(name);
}

}  // namespace

std::string make_rule(std::string_view target, const std::vector<std::string>& prerequisites,
                      DepfileStyle style) {
  std::string rule = quoted(target, Place::target, style) + ':';
  std::unordered_set<std::string_view> seen;
  for (const std::string& path : prerequisites) {
    if (!seen.insert(path).second) continue;
    rule += seen.size() == 1 ? " " + quoted(path, Place::first_prerequisite, style)
                             : " \\\n  " + quoted(path, Place::later_prerequisite, style);
  }
  return rule + '\n';
}

std::string rules_for_headers(const std::vector<std::string>& headers, DepfileStyle style) {
  std::string rules;
  for (const std::string& header : headers) {
    // Ninja would take a second spelling for a second output.
    const std::string name = quoted(header, Place::target, style);
    if (name == quoted(header, Place::later_prerequisite, style)) rules += name + ":\n";
  }
  return rules;
}

}  // namespace kiln::cli
