#include "client/cli/nvcc_advice.hpp"

#include <array>

#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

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

bool shows_host_code(std::string_view log) {
  if (log.find("host functions are not allowed") != std::string_view::npos) return true;
  constexpr std::string_view missing = "open source file \"";
  const std::size_t found = log.find(missing);
  if (found == std::string_view::npos) return false;
  log.remove_prefix(found + missing.size());
  return is_host_header(log.substr(0, log.find('"')));
}

}  // namespace

Error with_nvcc_advice(Error error, const Words& options) {
  if (fault_of(error.code) == Fault::service) return error;
  if (const auto option = std::ranges::find_if(options, is_nvcc_option); option != options.end()) {
    error.message += fmt::format("; {} is nvcc's option, so use `kiln nvcc`", quote(*option));
  } else if (shows_host_code(error.log)) {
    error.message += "; for a file with host code, use `kiln nvcc`";
  }
  return error;
}

}  // namespace kiln::cli
