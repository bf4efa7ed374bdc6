#include "service/daemon/config_file.hpp"

#include <toml++/toml.h>

#include <CLI/CLI.hpp>
#include <regex>
#include <sstream>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/source/source_text.hpp"

namespace kiln {
namespace {

/// Limits a legacy statement (see the header), because std::regex recurses for each character.
constexpr std::size_t longest_statement = 4096;

/// The length of the statement that `text` starts with, or 0 if that is no legacy statement.
/// None has a comment inside a list or anything unclosed, so a bad line cannot hide the next.
std::size_t length_of_legacy_statement(std::string_view text) {
  static const std::regex statement = [] {
    const std::string quoted = R"((?:"[^"\\\n]*"|'[^'\n]*'))";
    const std::string lone_word = R"([^\s,#"'=\[][^\s,#"]*)";
    // In a list, a word that starts with `name=` is a misplaced setting, not a value.
    const std::string word = R"((?![\w-]+=)[^\s,#"'=\[][^\s,#"'\[\]]*)";
    const std::string value = fmt::format("(?:{}|{})", quoted, word);
    const auto several = [](std::string_view item, std::string_view between) {
      return fmt::format("{}(?:{}{})*", item, between, item);
    };
    const std::string values =
        fmt::format(R"(\[\s*{}\s*,?\s*\]|{}|{}|{}|{})", several(value, R"(\s*,\s*)"),
                    several(value, "[ \t]*,[ \t]*"), several(word, "[ \t]+"),
                    several(quoted, "[ \t]+"), lone_word);
    const std::string setting =
        fmt::format(R"((?:[\w-]+|{})(?:[ \t]*=[ \t]*(?:{}))?)", quoted, values);
    const std::string comment = R"(;.*|"""[^"]*"""|'''[^']*''')";
    return std::regex{fmt::format("[ \t]*(?:{}|{})?[ \\t]*(?:#.*)?\\n", comment, setting)};
  }();
  text = text.substr(0, longest_statement);
  std::cmatch found;
  std::regex_search(text.begin(), text.end(), found, statement,
                    std::regex_constants::match_continuous);
  return found.empty() ? 0 : found.length();
}

/// The text before line number `line`, counted from 1.
std::string_view before_line(std::string_view text, std::size_t line) {
  std::size_t end = 0;
  while (line-- > 1 && end < text.size()) end = text.find('\n', end) + 1;
  return text.substr(0, end);
}

/// Reads as much as is TOML with toml++, then one legacy statement with CLI11, and so on.
class ConfigReader {
 public:
  /// `text` ends in a line feed.
  ConfigReader(std::string_view path, std::string_view text) : path_{path}, rest_{text} {}

  std::vector<ConfigSetting> read() {
    while (!rest_.empty()) {
      const toml::parse_result parsed = toml::parse(rest_);
      if (parsed) {
        add(parsed.table());
        break;
      }
      const std::size_t line = parsed.error().source().begin.line;
      if (!read_toml_before(line) && !read_legacy_statement()) {
        fail(line,
             printable(parsed.error().description()) + R"(; write lines like cache-size = "20G")");
      }
    }
    std::ranges::stable_sort(settings_, {}, &ConfigSetting::line);
    return std::move(settings_);
  }

 private:
  /// Reads the TOML statements before the one that has this line. False if there are none.
  bool read_toml_before(std::size_t line) {
    std::string_view part = before_line(rest_, line);
    const std::size_t shortest = part.size() - std::min(part.size(), longest_statement);
    for (; part.size() > shortest; part = before_line(part, --line)) {
      if (const toml::parse_result parsed = toml::parse(part)) {
        add(parsed.table());
        skip(part.size());
        return true;
      }
    }
    return false;
  }

  bool read_legacy_statement() {
    const std::size_t length = length_of_legacy_statement(rest_);
    std::istringstream statement{std::string{rest_.substr(0, length)}};
    for (CLI::ConfigItem& item : CLI::ConfigTOML{}.from_config(statement)) {
      settings_.push_back({std::move(item.name), std::move(item.inputs), lines_read_ + 1});
    }
    skip(length);
    return length > 0;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth.
  void add(const toml::table& table) {
    for (const auto& [key, node] : table) {
      if (node.is_table() && lower_case(key.str()) == "default") {
        add(*node.as_table());
        continue;
      }
      ConfigSetting setting{std::string{key.str()}, {}, lines_read_ + key.source().begin.line};
      if (const toml::array* list = node.as_array()) {
        for (const toml::node& element : *list) setting.values.push_back(text_of(element));
      } else {
        setting.values.push_back(text_of(node));
      }
      settings_.push_back(std::move(setting));
    }
  }

  std::string text_of(const toml::node& node) const {
    if (node.is_string()) return node.as_string()->get();
    if (node.is_boolean()) return node.as_boolean()->get() ? "true" : "false";
    if (node.is_integer()) return std::to_string(node.as_integer()->get());
    if (node.is_floating_point()) return fmt::to_string(node.as_floating_point()->get());
    if (node.is_date()) return (std::ostringstream{} << node.as_date()->get()).str();
    fail(node.source().begin.line, node.is_table()
                                       ? "the file takes no section or dotted name"
                                       : "a value is a string, a number, true or false");
  }

  void skip(std::size_t length) {
    lines_read_ += std::ranges::count(rest_.substr(0, length), '\n');
    rest_.remove_prefix(length);
  }

  /// `line` counts from the start of `rest_`.
  [[noreturn]] void fail(std::size_t line, std::string_view problem) const {
    throw Failure{{ErrorCode::bad_request,
                   fmt::format("{}, line {}: {}", quote(path_), lines_read_ + line, problem)}};
  }

  std::string_view path_;
  std::string_view rest_;
  std::size_t lines_read_ = 0;
  std::vector<ConfigSetting> settings_;
};

}  // namespace

std::vector<ConfigSetting> read_config_file(const std::string& path) {
  std::string text = decode_text(read_file(path, limits::mib).value());
  if (!text.ends_with('\n')) text += '\n';
  return ConfigReader{path, text}.read();
}

}  // namespace kiln
