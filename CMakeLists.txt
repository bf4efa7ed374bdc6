cmake_minimum_required(VERSION 3.25)
project(Kiln VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A JIT kernel compilation service with a caching linker")

option(KILN_BUILD_SERVICE "Build kilnd, not only the client" ${PROJECT_IS_TOP_LEVEL})
option(KILN_BUILD_TESTS "Build the tests, examples and benchmarks" ${KILN_BUILD_SERVICE})
option(KILN_STATIC_RUNTIME "Link libstdc++ and OpenSSL statically, for binaries that travel" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(linker)
add_subdirectory(client)
if(KILN_BUILD_SERVICE)
  add_subdirectory(compiler)
  add_subdirectory(cache)
  add_subdirectory(service)
endif()
if(KILN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

# kilnd looks for ../toolkit before the usual places, so the build's own needs no flag.
cmake_path(GET KILN_CUDA_INCLUDE PARENT_PATH toolkit)
file(CREATE_LINK ${toolkit} ${PROJECT_BINARY_DIR}/toolkit SYMBOLIC)
