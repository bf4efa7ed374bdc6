#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

/// Gathers the arms of the script's `case` statements.
struct Arms {
  std::string paths;   ///< Every command, as a pattern.
  std::string values;  ///< What follows an option.
  std::string words;   ///< What follows a command.

  void add(const Command& command, const std::string& path) {
    paths += fmt::format("{}{}'", paths.empty() ? "'" : " | '", path);
    Words flags{"--help"};
    Words operands;
    if (path == "kiln") flags.emplace_back("--version");
    for (const Option& option : command.options) {
      if (option.is_operand()) {
        operands.insert(operands.end(), option.choices.begin(), option.choices.end());
        continue;
      }
      for (const std::string_view name : split(option.names, ',')) {
        flags.emplace_back(name);
        if (std::holds_alternative<bool*>(option.target)) continue;
        values +=
            fmt::format("    '{} {}') words='{}' ;;\n", path, name, join(option.choices, " "));
      }
    }
    for (const Command& below : command.subcommands) operands.push_back(below.name);
    words += fmt::format("    '{}') flags='{}' words='{}' ;;\n", path, join(flags, " "),
                         join(operands, " "));
    for (const Command& below : command.subcommands)
      add(below, fmt::format("{} {}", path, below.name));
  }
};

/// Where it offers nothing, the shell offers files.
std::string bash_script(const Command& root) {
  Arms arms;
  arms.add(root, root.name);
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
                     arms.paths, arms.words, arms.values);
}

}  // namespace

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {
      .name = "completion",
      .summary = "Print a shell's completion script",
      .details = R"text(Add this to ~/.bashrc, or with zsh to ~/.zshrc:
  eval "$(kiln completion bash)")text",
      .options = {{.names = "SHELL",
                   .help = "The shell that is to read it",
                   .target = shell.get(),
                   .choices = {"bash", "zsh"},
                   .required = true}},
      .run =
          [shell] {
            if (*shell == "zsh") {
              print_line("(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }");
              print_line("autoload -Uz bashcompinit && bashcompinit");
            }
            print_bytes(bash_script(root_command()));
            return 0;
          },
  };
}

}  // namespace kiln::cli
