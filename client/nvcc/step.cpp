#include "client/nvcc/step.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "client/nvcc/line_markers.hpp"
#include "client/nvcc/unsupported.hpp"
#include "client/nvcc/whole/trace_file.hpp"
#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;

// A tool that reaches for any file beyond these is sent back by the service, so an option that is
// missing here makes a step local, and not wrong.
constexpr std::array generated_code_options{"--gen_c_file_name", "--gen_device_file_name",
                                            "--stub_file_name", "--include_file_name"};
constexpr std::array output_options{"-o", "-olto"};
constexpr std::string_view module_id_option = "--module_id_file_name";
constexpr std::string_view source_name_option = "--orig_src_file_name";
constexpr std::string_view source_path_option = "--orig_src_path_name";

/// The main input. It comes last but for `-o` and its like, and PTX may have any name.
auto find_code(const Program& tool) {
  const auto& words = tool.arguments;
  for (auto word = words.end(); word != words.begin();) {
    --word;
    if (word != words.begin() && contains(output_options, *std::prev(word))) continue;
    const bool may_be_code = word->ends_with(".ii") || base_name(tool.file) == "ptxas";
    if (std::error_code absent; may_be_code && fs::is_regular_file(*word, absent)) return word;
  }
  return words.end();
}

/// Debug information, line tables and the IR formats hold the working directory.
bool records_directory(std::string_view word) {
  constexpr std::array options{"-g", "--debug_mode", "-generate-line-info", "--emit-optix-ir"};
  return contains(options, word) ||
         (word.starts_with('-') && word.find("lto") != std::string::npos);
}

bool ends_in_number(std::string_view module_id) {
  return parse_number<std::uint64_t>(trim(module_id.substr(module_id.rfind('_') + 1))).has_value();
}

/// In place, as the tool would: a file of Kiln's own could outlast an interrupt.
Result<void> write_output(const std::string& path, std::string_view bytes) {
  Descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE)};
  if (file && write_all(file.get(), bytes) && ::close(file.release()) == 0) return {};
  return unsupported(fmt::format("cannot write {}: {}", quote(path), errno_text()));
}

}  // namespace

Result<void> Step::read(const Program& tool) {
  const std::vector<std::string>& words = tool.arguments;
  setting_.arguments = words;
  const auto code = find_code(tool);
  if (code == words.end()) return unsupported("it has no preprocessed code or PTX as its input");
  code_path_ = *code;
  is_ptxas_ = base_name(tool.file) == "ptxas";
  for (std::size_t i = 0; i < words.size(); ++i) {
    KILN_TRY(read_argument(i == 0 ? "" : words[i - 1], setting_.arguments[i]));
  }
  digest_ = to_hex(digest_of(encode(std::pair{setting_.arguments, code_digest_})));
  set_directory();
  if (has_option("--gen_module_id_file")) name_module();
  return names_.check_unambiguous();
}

bool Step::has_option(std::string_view name) const {
  return contains(setting_.arguments, name);
}

Result<void> Step::read_argument(std::string_view option, std::string& word) {
  const std::string real = word;
  if (option == source_name_option || option == source_path_option) {
    word = seen_path(context_.renames, real);
    if (option == source_path_option) source_ = real;
    // Its time would only go into a module id, for which the seed does as well.
    if (option == source_name_option) setting_.sources[word] = protocol::SourceStatus{};
    return {};
  }
  if (option == "-o" && real == "-") return unsupported("it writes its code to stdout");
  const bool is_generated_code = contains(generated_code_options, option);
  const bool is_output = is_generated_code || contains(output_options, option) ||
                         (option == module_id_option && has_option("--gen_module_id_file"));
  if (!is_output && option != module_id_option && real != code_path_ && !is_temporary(real)) {
    return {};
  }

  // JITs choose a new name for each output, and after -ptx, nvcc has ptxas check that file. But
  // under --keep the names count: with -G a cubin notes them, and only then do they repeat.
  const bool is_final_output = is_ptxas_ && !has_option("-o")
                                   ? real == code_path_
                                   : option == "-o" && is_temporary(code_path_);
  word = is_final_output && !is_temporary(real)
             ? names_.name_file(real, fmt::format("{}/output", neutral::root))
             : names_.name_file(real);
  if (std::error_code absent; !is_output && fs::exists(real, absent)) return read_input(real, word);
  setting_.outputs.push_back(word);
  if (is_generated_code) generated_code_.push_back(word);
  return {};
}

Result<void> Step::read_input(const std::string& path, const std::string& seen) {
  if (!fs::is_regular_file(path)) return unsupported(quote(path) + " is no plain file");
  std::string bytes = KILN_TRY(read_file(path));
  const bool is_code = path == code_path_;
  if (is_code && !is_ptxas_ && !context_.renames.empty()) {
    bytes = with_renamed_files(bytes, [&](auto name) { return names_.name_source(name); });
  }
  if (is_code && is_ptxas_) list_sources(bytes);
  const BlobDigest digest = setting_.inputs[seen] = digest_of(bytes);
  inputs_[seen] = std::move(bytes);
  if (is_code) code_digest_ = digest;
  return {};
}

/// From lines such as `.file 1 "/src/k.cu"`.
void Step::list_sources(std::string_view ptx) {
  for (const std::string_view line : split(ptx, '\n')) {
    const std::size_t open = trim(line).starts_with(".file") ? line.find('"') : std::string::npos;
    if (open == std::string::npos) continue;
    const std::string path{line.substr(open + 1, line.find('"', open + 1) - open - 1)};
    auto& status = setting_.sources[path];
    if (struct stat file{}; !context_.has_prefix_map && ::stat(path.c_str(), &file) == 0) {
      status = {static_cast<std::uint64_t>(file.st_size),
                static_cast<std::uint64_t>(file.st_mtime)};
    }
  }
}

void Step::set_directory() {
  setting_.directory = neutral::working;
  if (std::ranges::none_of(setting_.arguments, records_directory)) return;
  setting_.directory = seen_path(context_.renames, fs::current_path().native());
  setting_.shell_directory = seen_path(context_.renames, shell_directory());
  if (setting_.shell_directory == setting_.directory) setting_.shell_directory.clear();
}

/// The module id goes into the names of a unit's private symbols. The source's path sets it apart
/// from that of another unit, and so does the process id if the unit defines nothing external. A
/// renamed path cannot, nor can a process id that repeats, so a digest of the unit joins them.
void Step::name_module() {
  const auto option = std::ranges::find(setting_.arguments, source_path_option);
  if (source_.empty() || option == setting_.arguments.end()) return;
  std::string& path = *std::next(option);
  const bool is_relocatable = has_option("--device-c");
  if (is_relocatable && source_ != context_.surveyed_source) {
    path = source_;
    needs_real_process_id_ = true;
    return;
  }
  if (is_relocatable) setting_.seed = context_.unit_digest;
  if (rename_for(context_.renames, source_)) {
    path = fmt::format("/{}{}", is_relocatable ? setting_.seed : to_hex(code_digest_), path);
  }
}

void Step::note_dependencies() const {
  if (setting_.directory != neutral::working) note_for_step(trace::Event::working_directory);
  if (needs_real_process_id_) note_for_step(trace::Event::local_step);
  for (const auto& [path, status] : setting_.sources) {
    if (is_ptxas_ && !context_.has_prefix_map) note_for_step(trace::Event::file_time, path);
  }
}

Result<void> Step::finish(const protocol::StepOutput& output, std::string_view log) const {
  for (const std::string& name : output.variables) {
    note_for_step(trace::Event::variable, name);
    if (!std::getenv(name.c_str()) || contains(harmless_variables, name)) continue;
    return unsupported(fmt::format("{} is set, which no job would see", printable(name)));
  }
  for (const auto& [seen, bytes] : output.files) {
    if (!contains(setting_.outputs, seen)) {
      return unsupported(fmt::format("the service sent {}, which is no output", quote(seen)));
    }
    if (needs_real_process_id_ && seen.ends_with(".module_id") && ends_in_number(bytes)) {
      return unsupported(
          "a relocatable unit that defines nothing external needs a command of its own");
    }
    if (setting_.directory == neutral::working &&
        bytes.find(neutral::working) != std::string::npos) {
      return unsupported("its output holds the working directory");
    }
  }
  // An nvcc that was interrupted has removed its files, and would not remove these.
  if (!fs::exists(code_path_)) return unsupported("nvcc has ended");

  const auto real_path = [&](std::string_view seen) { return names_.real_path(seen); };
  for (const auto& [seen, bytes] : output.files) {
    note_for_step(trace::Event::write, real_path(seen));
    KILN_TRY(write_output(real_path(seen), contains(generated_code_, seen)
                                               ? with_renamed_files(bytes, real_path)
                                               : bytes));
  }
  write_all(STDOUT_FILENO, names_.with_real_paths(output.standard_output));
  write_all(STDERR_FILENO, names_.with_real_paths(log));
  return {};
}

}  // namespace kiln::nvcc
