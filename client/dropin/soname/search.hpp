#pragma once

// The drop-ins that go by NVIDIA's sonames take the real library's place in the loader's list, so
// they have to work out which library the program would have had.

#include <string_view>

namespace kiln::dropin {

/// The name under which this drop-in stands in, such as "libnvrtc.so.13".
std::string_view own_soname();

}  // namespace kiln::dropin
