#include "client/cli/command.hpp"

#include "client/cli/print.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

CLI::Option* takes_values(CLI::Option* option, const char* value_name, const char* help) {
  return option->type_name(value_name)
      ->description(help)
      ->take_all()
      ->check([](const std::string& value) { return value.empty() ? "the value is empty" : ""; });
}

/// A command line, split by who reads each word. CLI11 must only see Kiln's own words: it would
/// take NVRTC's `-arch` for four switches.
struct SortedWords {
  const Command* command;
  std::string path;  ///< Such as "kiln set pin".
  Words own{};
  Words library{};
  Words program{};
};

const CLI::Option* find_option(const Command& command, const std::string& word) {
  if (!word.starts_with('-')) return nullptr;  // CLI11 would also find an operand by its name.
  const std::size_t name_end = word.starts_with("--") ? word.find('=') : word.size();
  return command.get_option_no_throw(word.substr(0, name_end));
}

SortedWords sort_words(const Command& root, const Words& words) {
  SortedWords sorted{&root, root.get_name()};
  auto next = words.begin();
  for (; next != words.end(); ++next) {
    const auto* below = dynamic_cast<Command*>(sorted.command->get_subcommand_no_throw(*next));
    if (!below) break;
    sorted.command = below;
    sorted.path += ' ' + *next;
    sorted.own.push_back(*next);
  }

  const Command& command = *sorted.command;
  const auto take = [&](Words& into, bool with_value) {
    into.push_back(*next++);
    if (with_value && next != words.end()) into.push_back(*next++);
  };
  if (command.passes_on_all_words) {
    while (next != words.end() && find_option(command, *next)) take(sorted.own, false);
    sorted.program.assign(next, words.end());
    return sorted;
  }
  while (next != words.end() && *next != "--") {
    const std::string& word = *next;
    const bool is_operand = !word.starts_with('-') || word == "-";
    if (is_operand && command.program) break;
    if (const CLI::Option* option = find_option(command, word)) {
      const bool has_value = contains(word, '=');
      take(sorted.own, !has_value && option->get_expected() > 0);
      // `--name=` has an empty value. CLI11 would take the next word instead.
      if (has_value && word.find('=') + 1 == word.size()) sorted.own.emplace_back();
    } else if (is_operand || !command.library_options) {
      take(sorted.own, false);
    } else {
      take(sorted.library, command.library_option_takes_next(word));
    }
  }
  if (command.program && next != words.end() && *next == "--") ++next;
  Words& rest = command.program ? sorted.program : sorted.own;
  rest.insert(rest.end(), next, words.end());
  return sorted;
}

std::string commands_below(const Command& command) {
  Words names;
  for (const CLI::App* below : command.get_subcommands(/*filter=*/{})) {
    names.push_back(below->get_name());
  }
  return join(names, ", ");
}

}  // namespace

Command::Command(const char* name, const char* summary, const char* details) : App{summary, name} {
  footer(details);
  get_formatter()->enable_footer_formatting(false);
}

Command& Command::add_command(const char* name, const char* summary, const char* details) {
  const auto command = std::make_shared<Command>(name, summary, details);
  require_subcommand(0, 1)->add_subcommand(command)->group("Commands");
  return *command;
}

CLI::Option* Command::add_value(const char* names, const char* value_name, std::string& target,
                                const char* help) {
  return takes_values(add_option(names), value_name, help)
      ->each([&target](const std::string& value) { target = value; });
}

CLI::Option* Command::add_list(const char* names, const char* value_name, Words& target,
                               const char* help) {
  CLI::Option* option = takes_values(add_option(names), value_name, help);
  if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
  return option->each([&target](const std::string& value) { target.push_back(value); });
}

CLI::Option* Command::add_choice(const char* names, const Words& choices, std::string& target,
                                 const char* help) {
  return add_value(names, join(choices, "|").c_str(), target, help)
      ->check([choices](const std::string& value) -> std::string {
        if (contains(choices, value)) return {};
        return fmt::format("{} is none of {}", quote(value), join(choices, ", "));
      });
}

void Command::add_json_flag(bool& json) {
  add_flag("--json", json, "Print one JSON object, also on failure");
}

void Command::pass_on_all_words(Words& target) {
  set_help_flag();
  program = &target;
  passes_on_all_words = true;
}

Result<const Command*> parse(Command& root, const Words& words) {
  SortedWords sorted = sort_words(root, words);
  const Command& command = *sorted.command;
  const auto misuse = [&](std::string_view problem) {
    return usage_error(fmt::format("{}; see '{} --help'", problem, sorted.path));
  };

  try {
    root.parse(Words{sorted.own.rbegin(), sorted.own.rend()});
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
    return nullptr;
  } catch (const CLI::CallForHelp&) {
    print_line(trim(root.help()));
    return nullptr;
  } catch (const CLI::ExtrasError&) {
    const std::string extra = quote(join(root.remaining(/*recurse=*/true), " "));
    if (command.run) return misuse(extra + " is not expected");
    return misuse(fmt::format("{} is not a command ({})", extra, commands_below(command)));
  } catch (const CLI::ParseError& error) {
    return misuse(printable(error.what()));
  }

  if (!command.run) return misuse(fmt::format("a command is needed ({})", commands_below(command)));
  if (Words* target = command.library_options) {
    target->insert(target->end(), sorted.library.begin(), sorted.library.end());
  }
  if (command.program) *command.program = std::move(sorted.program);
  return &command;
}

bool asks_for_json(const Command& root, const Words& words) {
  return contains(sort_words(root, words).own, "--json");
}

}  // namespace kiln::cli
