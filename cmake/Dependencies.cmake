find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
set(OPENSSL_USE_STATIC_LIBS ${KILN_STATIC_RUNTIME})
find_package(OpenSSL 3 REQUIRED)

# Only CUDA's headers are needed to build: its libraries are opened at run time.
find_path(KILN_CUDA_INCLUDE nvrtc.h REQUIRED
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda
  PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include include)
add_library(kiln_cuda_headers INTERFACE)
target_include_directories(kiln_cuda_headers SYSTEM INTERFACE ${KILN_CUDA_INCLUDE})
