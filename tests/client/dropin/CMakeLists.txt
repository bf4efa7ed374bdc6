# The programs that the tests run under `kiln run`.
add_custom_target(dropin-programs)

# program.c as dropin-program-NAME, built with the headers and libraries below a directory.
function(dropin_program name toolkit)
  file(GLOB_RECURSE libraries ${toolkit}/libnvrtc.so.1? ${toolkit}/libnvJitLink.so.1?)
  list(TRANSFORM libraries REPLACE "/lib/[^/]*$" /include OUTPUT_VARIABLE includes)
  kiln_program(dropin-program-${name} SOURCES program.c LINK ${libraries} Threads::Threads)
  target_include_directories(dropin-program-${name} SYSTEM PRIVATE ${includes})
  add_dependencies(dropin-programs dropin-program-${name})
endfunction()

cmake_path(GET KILN_CUDA_INCLUDE PARENT_PATH own_toolkit)
dropin_program(own ${own_toolkit})
foreach(toolkit IN LISTS other_toolkits)
  cmake_path(GET toolkit FILENAME name)
  # `./dev build` installs none of them. The tests of one that is missing fail.
  file(GLOB installed CONFIGURE_DEPENDS ${toolkit}/.installed)
  if(installed)
    dropin_program(${name} ${toolkit})
    string(REGEX REPLACE "[^0-9]" "" version ${name})
    target_compile_definitions(dropin-program-${name} PRIVATE TOOLKIT_VERSION=${version})
  endif()
endforeach()

kiln_program(dropin-link-options SOURCES spy.c LINK ${CMAKE_DL_LIBS})
# The compiler may add a run path to the real library, which LD_LIBRARY_PATH must outrank.
target_link_options(dropin-link-options PRIVATE LINKER:--enable-new-dtags)
add_library(dropin-spy MODULE spy.c)
target_compile_definitions(dropin-spy PRIVATE AS_LIBRARY)
# Its symbols have NVIDIA's version, and only the kind of hash table that NVIDIA's never have alone.
file(CONFIGURE OUTPUT spy.map CONTENT "libnvJitLink.so.13 { global: nv*; };\n")
target_link_options(dropin-spy PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/spy.map,--hash-style=gnu)
set_target_properties(dropin-spy PROPERTIES
  OUTPUT_NAME nvJitLink SUFFIX .so.13 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/spy)
add_library(dropin-getenv-spy MODULE getenv_spy.c)
set_target_properties(dropin-getenv-spy PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/spy)
find_library(KILN_REAL_NVRTC nvrtc REQUIRED HINTS ${own_toolkit}/lib)
add_library(dropin-module MODULE module.c)
target_link_libraries(dropin-module PRIVATE kiln_cuda_headers ${KILN_REAL_NVRTC})
set_target_properties(dropin-module PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/spy)
add_dependencies(dropin-programs dropin-link-options dropin-spy dropin-getenv-spy dropin-module)
