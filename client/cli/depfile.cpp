#include "client/cli/depfile.hpp"

#include <unordered_set>

namespace kiln::cli {
namespace {

enum class Place : std::uint8_t { target, first_prerequisite, later_prerequisite };

/// Whether `name[at]` has a special meaning to Make that no backslash removes.
bool cannot_be_quoted(std::string_view name, std::size_t at, Place place) {
  switch (name[at]) {
    case ';':
    case '|':
    case '[':
    case '\\':
      return true;
    case '=':  // Turns the line into an assignment, if just one word comes before it.
      return place != Place::later_prerequisite || name.find_first_not_of("+?!:") == at;
    case '~':  // A home directory.
      return at == 0;
    case ' ':  // Dropped with the end of the line.
    case ')':  // A member of an archive.
    case '&':  // Before the colon, a group of targets.
      return at + 1 == name.size();
    default:
      return false;
  }
}

std::string quoted(std::string_view name, Place place, DepfileStyle style) {
  const bool for_make = style == DepfileStyle::make;
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    // No rule can hold a line feed. To Ninja, `?` names a missing file, so the build always reruns.
    const bool is_control = static_cast<unsigned char>(name[at]) < ' ';
    const char c = is_control || (for_make && cannot_be_quoted(name, at, place)) ? '?' : name[at];
    const bool is_make_syntax = c == ':' || (c == '%' && place == Place::target);
    if (c == '$') text += '$';
    if (c == ' ' || c == '#' || (for_make && is_make_syntax)) text += '\\';
    text += c;
  }
  return text;
}

}  // namespace

std::string make_rule(std::string_view target, const Words& prerequisites, DepfileStyle style) {
  std::string rule = quoted(target, Place::target, style) + ':';
  std::unordered_set<std::string_view> seen;
  for (const std::string& path : prerequisites) {
    if (!seen.insert(path).second) continue;
    rule += seen.size() == 1 ? " " + quoted(path, Place::first_prerequisite, style)
                             : " \\\n  " + quoted(path, Place::later_prerequisite, style);
  }
  return rule + '\n';
}

std::string rules_for_headers(const Words& headers, DepfileStyle style) {
  std::string rules;
  for (const std::string& header : headers) {
    // Ninja would take a name that is quoted differently as a target for a second output.
    const std::string name = quoted(header, Place::target, style);
    if (name == quoted(header, Place::later_prerequisite, style)) rules += name + ":\n";
  }
  return rules;
}

}  // namespace kiln::cli
