#include "client/nvcc/command_line.hpp"

#include <boost/tokenizer.hpp>
#include <filesystem>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr unsigned deepest_response_file = 15;  // As nvcc.

bool is_one_of(std::string_view word, std::string_view names) {
  return contains(split(names, ' '), word);
}

bool takes_paths(std::string_view name) {
  return is_one_of(name,
                   "-o --output-file -odir --output-directory -MF --dependency-output "
                   "-MT --dependency-target-name -I --include-path -isystem --system-include "
                   "-include --pre-include -L --library-path -ccbin --compiler-bindir "
                   "-optf --options-file");
}

/// Those that Kiln reads, and those whose value could pass for an option or a source.
bool takes_value(std::string_view name) {
  return takes_paths(name) ||
         is_one_of(name,
                   "-rdc --relocatable-device-code -x --x -D --define-macro -run-args --run-args "
                   "-Xcompiler --compiler-options -Xlinker --linker-options -Xptxas "
                   "--ptxas-options -Xnvlink --nvlink-options -Xarchive --archive-options "
                   "-Xcudafe -Xcicc -Xfatbin");
}

/// Empty unless the flag asks for device code alone.
std::string_view device_code_suffix(std::string_view flag) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> suffixes{
      {{"-cubin --cubin", ".cubin"},
       {"-ptx --ptx", ".ptx"},
       {"-fatbin --fatbin", ".fatbin"},
       {"-ltoir --ltoir", ".ltoir"},
       {"-optix-ir --optix-ir", ".optixir"}}};
  for (const auto& [names, suffix] : suffixes) {
    if (is_one_of(flag, names)) return suffix;
  }
  return {};
}

class Reader {
 public:
  void read_text(const std::string& text, unsigned depth) {
    const boost::tokenizer words{text, boost::escaped_list_separator<char>{"", " \t\r\n", "\""}};
    Words listed{words.begin(), words.end()};
    std::erase(listed, "");
    read_words(listed, depth);
  }

  void read_words(std::span<const std::string> words, unsigned depth) {
    for (auto next = words.begin(); next != words.end();) {
      const std::string& word = *next++;
      const std::string name = word.substr(0, word.find('='));
      if (word.starts_with('@')) {
        command_.words.push_back({"@", word.substr(1)});
        read_response_file(word.substr(1), depth);
      } else if (!word.starts_with('-')) {
        operands_.push_back(command_.words.size());
        command_.words.push_back({word});
      } else if (takes_value(name) && name != word) {
        read_option(name, name + '=', word.substr(name.size() + 1), depth);
      } else if (takes_value(name) && next != words.end()) {
        command_.words.push_back({name});
        read_option(name, "", *next++, depth);
      } else if (word.starts_with("-I") || word.starts_with("-L")) {
        read_option(word.substr(0, 2), word.substr(0, 2), word.substr(2), depth);
      } else {
        read_flag(word);
      }
    }
  }

  CommandLine finish() {
    for (const std::size_t position : operands_) {
      CommandLine::Word& word = command_.words[position];
      const std::string operand = word.start;
      const std::string suffix = fs::path{operand}.extension();
      // With -x any file is a source, but not the value of an option that Kiln does not know.
      if (std::error_code absent; is_one_of(suffix, ".cu .c .cc .cpp .cxx .ptx") ||
                                  (!language_.empty() && fs::exists(operand, absent))) {
        command_.sources.push_back(operand);
        word = {"", operand};
      }
    }
    command_.has_one_cuda_source =
        command_.sources.size() == 1 &&
        (language_.empty() ? command_.sources.front().ends_with(".cu") : language_ == "cu");
    if (host_compiler_.empty()) host_compiler_ = environment_variable("NVCC_CCBIN");
    if (std::error_code absent; !host_compiler_.empty()) {
      command_.host_compiler =
          host_compiler_ + (fs::is_directory(host_compiler_, absent) ? "/gcc" : "");
    }
    return std::move(command_);
  }

 private:
  void read_response_file(const std::string& path, unsigned depth) {
    std::error_code absent;
    // Reading a pipe would take its words from nvcc.
    const bool may_read = depth < deepest_response_file && fs::is_regular_file(path, absent);
    const auto text = may_read && command_.was_read_in_full ? read_file(path) : Error{};
    command_.was_read_in_full = text.has_value();
    if (!text) return;
    command_.response_files.emplace_back(path, *text);
    read_text(*text, depth + 1);
  }

  /// `start` is what stands before the value in its word.
  void read_option(std::string_view name, const std::string& start, const std::string& value,
                   unsigned depth) {
    using Word = CommandLine::Word;
    Word& word =
        command_.words.emplace_back(takes_paths(name) ? Word{start, value} : Word{start + value});
    if (is_one_of(name, "-o --output-file")) {
      command_.output = value;
      word.use = Word::Use::output;
    }
    if (is_one_of(name, "-MF --dependency-output")) {
      command_.depfile = value;
      word.use = Word::Use::depfile;
    }
    if (is_one_of(name, "-odir --output-directory")) command_.output_directory = value;
    command_.names_depfile_target |= is_one_of(name, "-MT --dependency-target-name");
    if (is_one_of(name, "-ccbin --compiler-bindir")) host_compiler_ = value;
    if (is_one_of(name, "-rdc --relocatable-device-code")) {
      command_.is_relocatable = value == "true";
    }
    if (is_one_of(name, "-x --x")) language_ = value;
    for (const std::string_view item : split(value, ',')) {
      if (is_one_of(name, "-optf --options-file")) read_response_file(std::string{item}, depth);
      if (is_one_of(name, "-I --include-path -isystem --system-include")) {
        command_.include_directories.emplace_back(item);
      }
    }
  }

  void read_flag(std::string_view word) {
    command_.words.push_back({std::string{word}});
    if (is_one_of(word, "-c --compile -dc --device-c -dw --device-w")) command_.code_suffix = ".o";
    if (const std::string_view suffix = device_code_suffix(word); !suffix.empty()) {
      command_.code_suffix = suffix;
      command_.makes_only_device_code = true;
    }
    command_.writes_depfile |= is_one_of(word,
                                         "-MD --generate-dependencies-with-compile -MMD "
                                         "--generate-nonsystem-dependencies-with-compile");
    if (is_one_of(word.substr(0, word.find('=')),
                  "-v --verbose -time --time -keep --keep -save-temps --save-temps -clean "
                  "--clean-targets -run --run -h --help -V --version")) {
      command_.side_effect_option = word;
    }
    command_.records_paths |= is_one_of(word, "-G --device-debug -lineinfo --generate-line-info");
    command_.is_relocatable |= is_one_of(word, "-dc --device-c");
    command_.runs_program |= is_one_of(word, "-run --run");
    command_.is_dry_run |= is_one_of(word, "-dryrun --dryrun");
  }

  CommandLine command_;
  std::vector<std::size_t> operands_;  // Positions in `command_.words`.
  std::string host_compiler_;
  std::string language_;
};

}  // namespace

CommandLine CommandLine::read(std::span<const std::string> arguments) {
  Reader reader;
  reader.read_text(environment_variable("NVCC_PREPEND_FLAGS"), 0);
  reader.read_words(arguments, 0);
  reader.read_text(environment_variable("NVCC_APPEND_FLAGS"), 0);
  return reader.finish();
}

std::string CommandLine::code_path() const {
  if (!output.empty()) return output;
  return join_path(output_directory, fs::path{sources.at(0)}.stem().native() + code_suffix);
}

std::string CommandLine::depfile_path() const {
  if (!writes_depfile) return {};
  return depfile.empty() ? fs::path{code_path()}.replace_extension(".d").native() : depfile;
}

}  // namespace kiln::nvcc
