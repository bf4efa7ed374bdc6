#include "client/dropin/shim/real_library.hpp"

#include <unistd.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln::dropin {

Version RealLibrary::version() const {
  Version version;
  if (call(kind_->version_function, -1, &version.major, &version.minor) == 0) return version;
  // nvJitLink before 12.3 has no such function, but a name for each version up to its own.
  for (const std::uint32_t minor : {0U, 1U, 2U}) {
    if (look_up_(fmt::format("__nvJitLinkCreate_12_{}", minor).c_str())) version = {12, minor};
  }
  return version;
}

void* RealLibrary::find(const char* name) const {
  void* function = look_up_(name);
  // An early nvJitLink has only this name.
  return function ? function : look_up_(fmt::format("__{}_12_0", name).c_str());
}

void tell(std::string_view text) {
  write_all(STDERR_FILENO, fmt::format("kiln: {}\n", printable(text)));
}

}  // namespace kiln::dropin
