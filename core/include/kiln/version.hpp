#pragma once

// The release of these headers. The build reads its version from here.
// NOLINTBEGIN(modernize-macro-to-enum): they are for `#if`.
#define KILN_VERSION_MAJOR 0
#define KILN_VERSION_MINOR 6
#define KILN_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// Such as 10203 for release 1.2.3.
#define KILN_VERSION (KILN_VERSION_MAJOR * 10000 + KILN_VERSION_MINOR * 100 + KILN_VERSION_PATCH)
