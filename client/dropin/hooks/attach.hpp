#pragma once

#include "client/dropin/common/loaded_image.hpp"

/// All that libkiln-hooks.so exports. Leads the calls of `library`, an NVRTC or an nvJitLink that
/// is just starting, through Kiln. If that cannot be done for all of them, none is changed.
extern "C" void kiln_attach(const kiln::dropin::LoadedImage* library) noexcept;
