#pragma once

// What Kiln's headers need of the program that includes them.

#include <cstddef>  // Defines the standard library's own macros.

#if __cplusplus < 201703L
#error "Kiln's headers need C++17 or later: compile with -std=c++17"
#endif

// Strings and containers pass to libkiln as they are, so another layout would corrupt memory. A
// program that builds libkiln with its own flags can define KILN_ANY_STANDARD_LIBRARY.
#ifndef KILN_ANY_STANDARD_LIBRARY
#ifndef __GLIBCXX__
#error "libkiln is built with libstdc++: compile with -stdlib=libstdc++"
#elif !_GLIBCXX_USE_CXX11_ABI
#error "libkiln is built with the C++11 string ABI: compile without -D_GLIBCXX_USE_CXX11_ABI=0"
#elif defined(_GLIBCXX_DEBUG)
#error "libkiln is built with the usual containers: compile without -D_GLIBCXX_DEBUG"
#endif
#endif
