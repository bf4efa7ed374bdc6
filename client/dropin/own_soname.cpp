// The one file that is compiled again for each drop-in library.

#include "client/dropin/soname/search.hpp"

std::string_view kiln::dropin::own_soname() {
  return KILN_SONAME;
}
