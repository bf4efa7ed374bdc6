# A project that knows Kiln only as its users do. tests/install/check.sh builds a copy of it.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

if(KILN_URL)
  include(FetchContent)
  FetchContent_Declare(Kiln GIT_REPOSITORY ${KILN_URL} GIT_TAG ${KILN_COMMIT})
  FetchContent_MakeAvailable(Kiln)
else()
  find_package(Kiln 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE kiln::client)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
kiln_add_kernels(consumer SOURCES twice.cu ARCHITECTURES 90)
