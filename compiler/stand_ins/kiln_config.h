#pragma once

// CCCL defines some of the C library's macros without a check. A stand-in therefore includes
// CCCL's header first, where it can, and then corrects and completes that.
// CUDA 13's CCCL refuses dialects before C++17, unless it is told not to.
#if __has_include(<cuda/std/cstdint>) && __cplusplus >= 201103L && \
    (__cplusplus >= 201703L || __CUDACC_VER_MAJOR__ < 13 ||        \
     defined(CCCL_IGNORE_DEPRECATED_CPP_DIALECT))
#define __KILN_HAS_CCCL 1
#else
#define __KILN_HAS_CCCL 0
#endif

// A function that NVRTC lacks is a template, so that a source's own definition, or CCCL's, wins.
#define __KILN_FUNCTION template <class = void> __device__
