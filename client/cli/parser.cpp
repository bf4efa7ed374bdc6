#include "client/cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "client/cli/print.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

namespace kiln::cli {
namespace {

/// A command line without the words that CLI11 would misread: it takes `-arch` for four switches.
struct SortedWords {
  const Command* command;
  std::string path;  ///< Such as "kiln set pin".
  Words own{};
  Words foreign{};
  Words program{};
};

const Option* find_option(const Command& command, std::string_view word) {
  const std::string_view name = word.starts_with("--") ? word.substr(0, word.find('=')) : word;
  for (const Option& option : command.options) {
    if (!option.is_operand() && contains(split(option.names, ','), name)) return &option;
  }
  return nullptr;
}

SortedWords sort_words(const Command& root, const Words& words) {
  SortedWords sorted{&root, root.name};
  auto next = words.begin();
  for (; next != words.end(); ++next) {
    const auto below = std::ranges::find(sorted.command->subcommands, *next, &Command::name);
    if (below == sorted.command->subcommands.end()) break;
    sorted.command = &*below;
    sorted.path += ' ' + *next;
    sorted.own.push_back(*next);
  }

  const Command& command = *sorted.command;
  const auto take = [&](Words& into, bool with_value) {
    into.push_back(*next++);
    if (with_value && next != words.end()) into.push_back(*next++);
  };
  while (next != words.end() && *next != "--") {
    const std::string& word = *next;
    const bool is_operand = !word.starts_with('-') || word == "-";
    if (is_operand && command.program) break;
    if (const Option* option = find_option(command, word)) {
      const bool has_value = contains(word, '=');
      take(sorted.own, !has_value && !std::holds_alternative<bool*>(option->target));
      // Else CLI11 would take the next word for the value.
      if (has_value && word.find('=') + 1 == word.size()) sorted.own.emplace_back();
    } else if (is_operand || !command.foreign.target || word == "-h" || word == "--help") {
      take(sorted.own, false);
    } else {
      take(sorted.foreign, command.foreign.takes_next(word));
    }
  }
  if (command.program && next != words.end() && *next == "--") ++next;
  Words& rest = command.program ? sorted.program : sorted.own;
  rest.insert(rest.end(), next, words.end());
  return sorted;
}

void declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag(option.names, **flag, option.help);
    return;
  }
  const auto store = [&option](const CLI::results_t& values) {
    if (Words* const* list = std::get_if<Words*>(&option.target)) {
      (*list)->insert((*list)->end(), values.begin(), values.end());
    } else {
      *std::get<std::string*>(option.target) = values.back();
    }
    return true;
  };
  const auto judge = [&option](const std::string& value) -> std::string {
    if (value.empty()) return "the value is empty";
    if (option.choices.empty() || contains(option.choices, value)) return {};
    return fmt::format("{} is none of {}", quote(value), join(option.choices, ", "));
  };
  CLI::Option* declared = app.add_option(option.names, CLI::callback_t{store}, option.help);
  declared->type_name(option.choices.empty() ? option.value : join(option.choices, "|"))
      ->check(CLI::Validator{judge, ""})
      ->required(option.required)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option.is_operand() && std::holds_alternative<Words*>(option.target)) {
    declared->expected(1, -1)->allow_extra_args();
  }
}

void declare(CLI::App& app, const Command& command) {
  app.footer(command.details);
  for (const Option& option : command.options) declare(app, option);
  if (!command.subcommands.empty()) app.require_subcommand(0, 1);
  for (const Command& below : command.subcommands) {
    declare(*app.add_subcommand(below.name, below.summary)->group("Commands"), below);
  }
}

}  // namespace

Result<const Command*> parse(const Command& root, const Words& words) {
  SortedWords sorted = sort_words(root, words);
  const Command& command = *sorted.command;
  const auto misuse = [&](std::string_view problem) {
    return usage_error(fmt::format("{}; see '{} --help'", problem, sorted.path));
  };

  CLI::App app{root.summary, root.name};
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", fmt::format("kiln {}", kiln_version()), "Print the version");
  declare(app, root);
  try {
    app.parse(Words{sorted.own.rbegin(), sorted.own.rend()});
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
    return nullptr;
  } catch (const CLI::CallForHelp&) {
    print_line(trim(app.help()));
    return nullptr;
  } catch (const CLI::ParseError& error) {
    return misuse(printable(error.what()));
  }

  if (!command.run) return misuse("a command is needed");
  if (Words* target = command.foreign.target) {
    target->insert(target->end(), sorted.foreign.begin(), sorted.foreign.end());
  }
  if (command.program) *command.program = std::move(sorted.program);
  return &command;
}

bool asks_for_json(const Command& root, const Words& words) {
  return contains(sort_words(root, words).own, "--json");
}

}  // namespace kiln::cli
