#include "client/nvcc/program.hpp"

#include <unistd.h>

#include <filesystem>

#include "client/dropin/preload/nvcc_handover.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/system/environment.hpp"
#include "core/system/search_path.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;

bool is_other_nvcc(const fs::path& file) {
  if (!is_program(file)) return false;
  std::error_code absent;
  const fs::path real = fs::canonical(file, absent);
  // A wrapper that Kiln ran has called Kiln again. Running it once more would never end.
  const bool is_nested = std::getenv(context_variable) != nullptr;
  // Kiln's own nvcc is a link to `kiln`, or in the wheel a script.
  const bool is_own = real.filename() == "kiln" || real.native().ends_with("/lib/kiln/bin/nvcc");
  return !is_own && (!is_nested || fs::exists(real.parent_path() / "nvcc.profile", absent));
}

}  // namespace

Error Program::exec() const {
  std::vector<const char*> words{argument0.c_str()};
  for (const std::string& word : arguments) words.push_back(word.c_str());
  words.push_back(nullptr);
  ::execvp(file.c_str(), const_cast<char**>(words.data()));
  return {ErrorCode::no_toolkit, fmt::format("cannot run {}: {}", quote(file), errno_text())};
}

Result<std::string> find_nvcc() {
  const std::string named = environment_variable("KILN_NVCC");
  std::string found = find_on_path(named.empty() ? "nvcc" : named, is_other_nvcc);
  if (!found.empty()) return found;
  for (const fs::path toolkit :
       {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"),
        std::string{"/usr/local/cuda"}}) {
    const fs::path file = toolkit / "bin/nvcc";
    if (named.empty() && !toolkit.empty() && is_other_nvcc(file)) return file.native();
  }
  return Error{ErrorCode::no_toolkit,
               named.empty()
                   ? "found no nvcc on PATH, in CUDA_HOME or in /usr/local/cuda; install it "
                     "(NVIDIA's or conda's cuda-nvcc), or set KILN_NVCC to its path"
                   : fmt::format("KILN_NVCC is {}, which is not NVIDIA's nvcc; correct or unset it",
                                 quote(named))};
}

}  // namespace kiln::nvcc
