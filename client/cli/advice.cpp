#include "client/cli/advice.hpp"

#include <array>

#include "client/cli/service_calls.hpp"
#include "core/base/text.hpp"
#include "core/options/compile_options.hpp"
#include "core/toolkit/packages.hpp"
#include "core/toolkit/toolkit_name.hpp"

namespace kiln::cli {
namespace {

constexpr std::string_view advice_on_host_code = "for a file with host code, use `kiln nvcc`";

bool is_nvcc_option(std::string_view word) {
  constexpr std::string_view names =
      "-c --compile -cubin --cubin -ptx --ptx -fatbin --fatbin -dlink --device-link -shared "
      "--shared -gencode --generate-code -code --gpu-code -ccbin --compiler-bindir -Xcompiler "
      "--compiler-options -Xlinker --linker-options -MD -MMD -MF -MT -isystem -x -O0 -O1 -O2 -O3 "
      "-g --expt-relaxed-constexpr --extended-lambda --expt-extended-lambda "
      "-forward-unknown-to-host-compiler";
  return contains(split(names, ' '), word.substr(0, word.find('=')));
}

/// The C++ library's headers have no suffix.
bool is_host_header(std::string_view name) {
  constexpr std::array c_headers{"stdio.h", "stdlib.h", "string.h",  "time.h",
                                 "errno.h", "unistd.h", "pthread.h", "omp.h"};
  return name.find_first_of("./") == std::string_view::npos || name.starts_with("sys/") ||
         contains(c_headers, name);
}

bool mentions(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

/// The header that NVRTC did not find, or that a stand-in says CCCL lacks. Else empty.
std::string_view missing_header(std::string_view log) {
  for (const std::string_view before : {"open source file \"", "this toolkit lacks <"}) {
    const std::size_t found = log.find(before);
    if (found == std::string_view::npos) continue;
    log.remove_prefix(found + before.size());
    return log.substr(0, log.find_first_of("\">"));
  }
  return {};
}

/// What the service says of a toolkit that lacks `part`. Empty if none does, or on any failure.
std::string advice_on_part(const ToolkitPart& part, const std::string& toolkit_name) {
  const ClientSettings settings = with_environment({.toolkit = toolkit_name});
  Connection connection{settings};
  const auto toolkits = fetch_toolkits(connection);
  if (!toolkits) return {};
  for (const protocol::ToolkitInfo& toolkit : *toolkits) {
    const std::string problem = problem_with(part.name, toolkit.problems);
    if (problem.empty() || !matches_name(toolkit, settings.toolkit)) continue;
    return fmt::format("in the toolkit {}, {}", quote(toolkit.directory), printable(problem));
  }
  return {};
}

std::string advice_on_header(std::string_view header, const std::string& toolkit) {
  if (is_host_header(header)) return std::string{advice_on_host_code};
  if (const ToolkitPart* part = part_with_header(header)) {
    if (std::string advice = advice_on_part(*part, toolkit); !advice.empty()) return advice;
  }
  return fmt::format("pass the directory that has {} with -I", quote(header));
}

/// A misspelt option of Kiln's own reaches the library, which refuses it.
bool refuses_option(const Error& error, const Words& options) {
  return error.code == ErrorCode::bad_option &&
         std::ranges::any_of(options, [&](std::string_view option) {
           return mentions(error.message, option.substr(0, option.find('=')));
         });
}

/// The value of a misspelt option is taken for a source, and fails before NVRTC sees the option.
std::string advice_on_unread_file(const Words& options) {
  const auto may_lack_value = [](std::string_view option) {
    return option.starts_with("--") && !contains(option, '=') && !compile_option_takes_next(option);
  };
  const auto option = std::ranges::find_if(options, may_lack_value);
  if (option == options.end()) return {};
  return fmt::format("if that is a value for {}, see 'kiln compile --help'", quote(*option));
}

std::string advice_on_link(const Error& error, const std::string& toolkit) {
  if (error.code != ErrorCode::link_error) return {};
  if (mentions(error.log, parts::device_runtime.name)) {
    return advice_on_part(parts::device_runtime, toolkit);
  }
  if (error.message.starts_with("undefined symbol")) return "add the input that has the definition";
  if (error.message.starts_with("duplicate symbol"))
    return "keep one definition, or make it inline";
  if (mentions(error.message, "cannot be linked for"))
    return "compile and link with the same -arch";
  return {};
}

std::string advice_on_compile(const Error& error, const Words& options,
                              const std::string& toolkit) {
  if (fault_of(error.code) == Fault::service) return {};
  for (std::size_t at = 0; at < options.size();
       at += compile_option_takes_next(options[at]) ? 2 : 1) {
    if (!is_nvcc_option(options[at])) continue;
    return fmt::format("{} is nvcc's option, so use `kiln nvcc`", quote(options[at]));
  }
  if (refuses_option(error, options)) return "see 'kiln compile --help'";
  if (error.code == ErrorCode::bad_input && error.message.starts_with("cannot read")) {
    return advice_on_unread_file(options);
  }
  if (error.code != ErrorCode::compile_error) return advice_on_link(error, toolkit);
  if (mentions(error.log, "host functions are not allowed")) {
    return std::string{advice_on_host_code};
  }
  if (const std::string_view header = missing_header(error.log); !header.empty()) {
    return advice_on_header(header, toolkit);
  }
  if (mentions(error.log, "Unresolved extern function")) {
    return "also pass the source that defines the function, or -rdc=true to link later";
  }
  return {};
}

Error with_advice(Error error, const std::string& advice) {
  if (!advice.empty()) error.message += "; " + advice;
  return error;
}

}  // namespace

Error with_compile_advice(const Error& error, const Words& options, const std::string& toolkit) {
  return with_advice(error, advice_on_compile(error, options, toolkit));
}

Error with_link_advice(const Error& error, const Words& options, const std::string& toolkit) {
  return with_advice(error, refuses_option(error, options) ? "see 'kiln link --help'"
                                                           : advice_on_link(error, toolkit));
}

}  // namespace kiln::cli
