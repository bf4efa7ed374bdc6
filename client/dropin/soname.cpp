// The one file that is compiled again for each drop-in library.

#include "client/dropin/shim/real_library.hpp"

std::string_view kiln::dropin::own_soname() {
  return KILN_SONAME;
}
