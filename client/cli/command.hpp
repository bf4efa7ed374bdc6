#pragma once

#include <CLI/CLI.hpp>

#include "client/cli/words.hpp"

namespace kiln::cli {

/// `kiln`, or one of its subcommands: a CLI11 app that can also pass words on untouched.
struct Command : CLI::App {
  /// `details` follow the options in the help.
  Command(const char* name, const char* summary, const char* details = "");
  Command& add_command(const char* name, const char* summary, const char* details = "");

  /// An option such as "-o,--output", or without dashes an operand such as "SOURCE". Use these in
  /// place of `add_option`: they refuse an empty value, and each use adds one word to a list.
  CLI::Option* add_value(const char* names, const char* value_name, std::string& target,
                         const char* help);
  CLI::Option* add_list(const char* names, const char* value_name, Words& target, const char* help);
  CLI::Option* add_choice(const char* names, const Words& choices, std::string& target,
                          const char* help);
  void add_json_flag(bool& json);

  /// Gives `target` every word after the declared flags, `--help` and `--` too.
  void pass_on_all_words(Words& target);

  /// Makes `run` call `handler`. Gives the handler's arguments, for the options to fill in.
  template <class Arguments>
  Arguments& set_handler(Result<int> (*handler)(const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    run = [handler, arguments] { return handler(*arguments); };
    return *arguments;
  }

  /// If set, gets the options that are not declared: NVRTC's or nvJitLink's, as they were written.
  Words* library_options = nullptr;
  bool (*library_option_takes_next)(std::string_view word) = nullptr;
  /// If set, gets another program's command line: all from the first operand or after `--`.
  Words* program = nullptr;
  bool passes_on_all_words = false;
  /// Gives the exit status. The caller prints an error.
  std::function<Result<int>()> run;
};

/// Fills in the options of the command that `words` choose below `root`, and returns that command.
/// Null if the words asked for the help or the version, which has then been printed.
Result<const Command*> parse(Command& root, const Words& words);

/// Whether an error is to be printed as JSON. Works on words that do not parse, too.
bool asks_for_json(const Command& root, const Words& words);

}  // namespace kiln::cli
