#include "client/transport/user_agent.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "core/base/files.hpp"
#include "core/base/never_destroyed.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// An empty word counts too, or the word after it would be taken for an option's value.
std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find('\0'));
  words.remove_prefix(std::min(words.size(), word.size() + 1));
  return word;
}

std::string_view last_part(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return base_name(path);
}

/// Such as python, python3.13t or pypy3.
bool is_python(std::string_view name) {
  return std::ranges::any_of(std::array<std::string_view, 2>{"python", "pypy"}, [&](auto stem) {
    return name.starts_with(stem) && name.find_first_not_of("0123456789.dmt", stem.size()) == npos;
  });
}

/// The script or module in an interpreter's arguments. Empty if it runs a command or its input.
std::string_view python_program(std::string_view words) {
  while (!words.empty()) {
    const std::string_view word = take_word(words);
    if (word == "-") break;
    if (word == "--") return last_part(take_word(words));
    if (!word.starts_with('-')) return last_part(word);
    if (word == "--check-hash-based-pycs") take_word(words);
    // Short options can be joined, as in -um. The first that takes a value ends the word.
    const std::size_t at = word.starts_with("--") ? npos : word.find_first_of("cmWX");
    if (at == npos) continue;
    const std::string_view value = at + 1 < word.size() ? word.substr(at + 1) : take_word(words);
    if (word[at] == 'c') break;
    if (word[at] == 'm') return value;
  }
  return {};
}

/// Short, and without a character that means something in a header or in its comment.
std::string safe(std::string_view name) {
  constexpr std::size_t longest = 64;
  std::string text{name.empty() ? "unknown" : name.substr(0, longest)};
  const auto is_unsafe = [](char c) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    return !is_letter && !contains(std::string_view{"0123456789.+-"}, c);
  };
  std::ranges::replace_if(text, is_unsafe, '_');
  return text;
}

std::string user_agent_of_process() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  ::gethostname(host.data(), HOST_NAME_MAX);
  const std::string_view name = program_invocation_short_name;
  // Reading the file would cost every other program three system calls.
  const auto words = is_python(name) ? read_file("/proc/self/cmdline") : Result<std::string>{};
  return user_agent(words ? *words : name, host.data());
}

}  // namespace

std::string user_agent(std::string_view command_line, std::string_view host) {
  const std::string_view name = last_part(take_word(command_line));
  const std::string_view script = is_python(name) ? python_program(command_line) : "";
  return fmt::format("kiln/{} ({} on {})", kiln_version(), safe(script.empty() ? name : script),
                     safe(host));
}

const std::string& user_agent_field() {
  static constinit NeverDestroyed<std::string> field;
  return field.get([] {
    return std::make_unique<std::string>("User-Agent: " + user_agent_of_process() + "\r\n");
  });
}

}  // namespace kiln
