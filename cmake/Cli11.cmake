# kiln_cli11 is CLI11, compiled once. Header-only, it would be compiled in each file that uses it.
include_guard(GLOBAL)
find_package(CLI11 2.6 CONFIG REQUIRED)
get_target_property(cli11_type CLI11::CLI11 TYPE)
if(NOT cli11_type STREQUAL INTERFACE_LIBRARY) # This package has compiled it already.
  add_library(kiln_cli11 INTERFACE)
  target_link_libraries(kiln_cli11 INTERFACE CLI11::CLI11)
  return()
endif()

# Macros.hpp must see CLI11_COMPILE to drop `inline`. Without it, the others include their code.
file(CONFIGURE OUTPUT cli11.cpp CONTENT [[
#include <CLI/Macros.hpp>
#undef CLI11_COMPILE
#include <CLI/CLI.hpp>
]])
add_library(kiln_cli11 STATIC ${CMAKE_CURRENT_BINARY_DIR}/cli11.cpp)
target_link_libraries(kiln_cli11 PUBLIC CLI11::CLI11)
target_compile_definitions(kiln_cli11 PUBLIC CLI11_COMPILE)
kiln_configure(kiln_cli11)
