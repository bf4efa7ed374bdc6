#pragma once

#include "core/system/loaded_image.hpp"

/// All that libkiln-hooks.so exports. Redirects the functions of `library`, an NVRTC or nvJitLink
/// that is being loaded, to the drop-ins: all of the functions, or none.
extern "C" void kiln_attach(const kiln::LoadedImage* library) noexcept;
