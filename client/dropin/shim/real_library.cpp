#include "client/dropin/shim/real_library.hpp"

#include <unistd.h>

#include "core/files.hpp"
#include "core/text.hpp"

namespace kiln::dropin {

Version RealLibrary::version() const {
  Version version;
  call(kind_->version_function, 0, &version.major, &version.minor);
  return version;
}

void* RealLibrary::find(const char* name) const {
  void* function = look_up_(name);
  // An early nvJitLink has only this name.
  return function ? function : look_up_(concat("__", name, "_12_0").c_str());
}

void tell(std::string_view text) {
  write_all(STDERR_FILENO, concat("kiln: ", printable(text), '\n'));
}

}  // namespace kiln::dropin
