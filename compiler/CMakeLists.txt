kiln_library(kiln_compiler PUBLIC kiln_core kiln_cuda_headers PRIVATE Boost::headers)

# The files of stand_ins/, as pairs of string literals: a name and a text.
file(GLOB stand_ins CONFIGURE_DEPENDS stand_ins/*)
set(pairs "")
foreach(file IN LISTS stand_ins)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND pairs "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT stand_ins.inc CONTENT "@pairs@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${stand_ins})
set_property(SOURCE stand_ins.cpp PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
