# Fifty kernels for two architectures, built through Kiln and embedded in one program, which then
# needs no service and no toolkit:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=/where/kiln/is && cmake --build build -j && build/elementwise
cmake_minimum_required(VERSION 3.22)
project(Elementwise LANGUAGES CXX)

find_package(Kiln REQUIRED)

set(OPERATIONS clamp cube distance increment parity CACHE STRING "Headers in operations/")
set(TYPES int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t float double
    CACHE STRING "Element types")

# One source for each pair, as a library of kernels has them.
set(sources)
set(table)
foreach(operation IN LISTS OPERATIONS)
  foreach(type IN LISTS TYPES)
    configure_file(kernel.cu.in ${operation}_${type}.cu @ONLY)
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${operation}_${type}.cu)
    string(APPEND table "KERNEL(${operation}, ${type})\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT kernel_table.inc CONTENT "${table}")

add_executable(elementwise main.cc)
target_include_directories(elementwise PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ..)
target_link_libraries(elementwise PRIVATE kiln::client ${CMAKE_DL_LIBS})
kiln_add_kernels(elementwise
  SOURCES ${sources}
  ARCHITECTURES 80 90
  NAMES "apply<Element>"
  INCLUDE_DIRECTORIES .)
