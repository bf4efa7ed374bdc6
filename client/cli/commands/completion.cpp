#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

/// The values of `Command::add_choice`, with spaces between them. Empty for any other option.
std::string choices_of(const CLI::Option& option) {
  const std::string value_name = option.get_type_name();
  return contains(value_name, '|') ? join(split(value_name, '|'), " ") : "";
}

/// The branches of the script's three `case` statements.
struct CaseBranches {
  Words paths;                ///< Every command, such as 'kiln set pin'.
  std::string after_command;  ///< The options, subcommands and operands that each command offers.
  std::string after_option;   ///< The values that each option offers.

  void add(const CLI::App& command, const std::string& path) {
    paths.push_back(fmt::format("'{}'", path));
    Words flags;
    Words operands;
    for (const CLI::Option* option : command.get_options()) {
      const std::string choices = choices_of(*option);
      if (option->get_positional()) {
        if (!choices.empty()) operands.push_back(choices);
        continue;
      }
      const std::string names = option->get_name(false, /*all_options=*/true);
      for (const std::string_view name : split(names, ',')) {
        if (name != "-h") flags.emplace_back(name);
        if (option->get_expected() == 0) continue;
        after_option += fmt::format("    '{} {}') words='{}' ;;\n", path, name, choices);
      }
    }
    const auto subcommands = command.get_subcommands(/*filter=*/{});
    for (const CLI::App* below : subcommands) operands.push_back(below->get_name());
    after_command += fmt::format("    '{}') flags='{}' words='{}' ;;\n", path, join(flags, " "),
                                 join(operands, " "));
    for (const CLI::App* below : subcommands) add(*below, path + ' ' + below->get_name());
  }
};

/// Where the script offers no words, the shell offers file names.
std::string bash_script(const Command& root) {
  CaseBranches branches;
  branches.add(root, root.get_name());
  return fmt::format(R"(_kiln() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local command=kiln flags words i
  for ((i = 1; i < COMP_CWORD; i++)); do
    case "$command ${{COMP_WORDS[i]}}" in
      {}) command="$command ${{COMP_WORDS[i]}}" ;;
      *) break ;;
    esac
  done
  case $command in
{}  esac
  [[ $current == -* ]] && words=$flags
  case "$command $previous" in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _kiln kiln
)",
                     join(branches.paths, " | "), branches.after_command, branches.after_option);
}

}  // namespace

void add_completion(Command& kiln) {
  Command& command = kiln.add_command("completion", "Print a shell's completion script",
                                      R"text(Add this to ~/.bashrc, or with zsh to ~/.zshrc:
  eval "$(kiln completion bash)")text");
  const auto shell = std::make_shared<std::string>();
  command.add_choice("SHELL", {"bash", "zsh"}, *shell, "The shell that is to read it")->required();
  command.run = [shell, &kiln] {
    if (*shell == "zsh") {
      print_line("(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }");
      print_line("autoload -Uz bashcompinit && bashcompinit");
    }
    print_bytes(bash_script(kiln));
    return 0;
  };
}

}  // namespace kiln::cli
