# Sources that the build writes. Linting needs them and nothing else to be built.
add_custom_target(kiln_generated)

# The settings of every target of ours.
function(kiln_configure target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
    -fno-semantic-interposition ${kiln_sanitizer_flags})
endfunction()

# Lets `target` and its users write #include "FOLDER/x.hpp" for the top folder that is being read.
# Each folder has an include root that shows nothing else, so a wrong dependency does not compile.
function(kiln_expose_folder target)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX REPLACE "/.*" "" folder ${folder})
  set(root ${PROJECT_BINARY_DIR}/roots/${folder})
  if(NOT IS_SYMLINK ${root}/${folder})
    file(MAKE_DIRECTORY ${root})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  endif()
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# kiln_library(NAME [DIRECTORIES dir...] [PUBLIC target...] [PRIVATE target...])
# A static library of every .cpp but main.cpp in the directories (default: the current one).
function(kiln_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DIRECTORIES;PUBLIC;PRIVATE")
  if(NOT arg_DIRECTORIES)
    set(arg_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  list(TRANSFORM arg_DIRECTORIES APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_DIRECTORIES})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  kiln_expose_folder(${name})
  kiln_configure(${name})
endfunction()

# kiln_program(NAME SOURCES file... LINK target...)
function(kiln_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  kiln_configure(${name})
endfunction()

# For binaries that start often or live in other people's processes.
function(kiln_static_runtime target)
  if(KILN_STATIC_RUNTIME)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
  endif()
endfunction()

# All that is installed, which leaves out the tests.
add_custom_target(kiln_installed)

# kiln_install(TARGET arguments of install(TARGETS)...)
function(kiln_install target)
  install(TARGETS ${target} ${ARGN})
  add_dependencies(kiln_installed ${target})
endfunction()
