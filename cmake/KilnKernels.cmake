include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "Kiln needs CMake 3.22 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Sets `out` to the options of `kiln compile` for these architectures.
function(_kiln_architecture_options out)
  set(options ${ARGN})
  list(TRANSFORM options REPLACE "-real$" "")
  list(TRANSFORM options REPLACE "^(.*)-virtual$" "compute_\\1")
  list(TRANSFORM options PREPEND "-arch=")
  list(LENGTH options count)
  if(count GREATER 1)
    list(APPEND options --emit=fatbin)
  elseif(options MATCHES "compute_")
    list(APPEND options --emit=ptx)
  endif()
  set(${out} "${options}" PARENT_SCOPE)
endfunction()

# Declares `variable` in the header of `namespace`, which gathers all calls for one target.
function(_kiln_declare target namespace variable header)
  string(MAKE_C_IDENTIFIER "KILN_VARIABLES_${namespace}" property)
  get_property(declared TARGET ${target} PROPERTY ${property})
  if(variable IN_LIST declared)
    message(FATAL_ERROR "kiln_add_kernels: two sources of ${target} would both be "
                        "${namespace}::${variable}. Rename one, or give it another NAMESPACE.")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY ${property} ${variable})
  if(NOT "${declared}" STREQUAL "")
    return()
  endif()
  set(start "extern const kiln::Embedded ")
  file(GENERATE OUTPUT "${header}" CONTENT
"// Written by kiln_add_kernels. Edits will be lost.
#pragma once

#include <kiln/library.hpp>

namespace ${namespace} {
${start}$<JOIN:$<TARGET_PROPERTY:${target},${property}>,;\n${start}>;
}
")
endfunction()

# kiln_add_kernels(TARGET SOURCES file... [ARCHITECTURES arch...] [NAMES expression...]
#                  [INCLUDE_DIRECTORIES dir...] [DEFINITIONS macro...] [OPTIONS option...]
#                  [NAMESPACE name])
#
# Compiles each source through the service, and embeds scale.cu in TARGET as `kernels::scale`, which
# "kernels.hpp" declares. A TARGET that does not exist is made, as a static library.
function(kiln_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE"
    "SOURCES;ARCHITECTURES;NAMES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kiln_add_kernels: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "kiln_add_kernels: ${target} is given no SOURCES")
  endif()
  if(NOT DEFINED arg_NAMESPACE)
    set(arg_NAMESPACE kernels)
  endif()
  if(TARGET kiln::command)
    set(kiln kiln::command)
  else()
    find_program(KILN_COMMAND kiln REQUIRED)
    set(kiln "${KILN_COMMAND}")
  endif()
  if(NOT TARGET ${target})
    add_library(${target} STATIC)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()

  _kiln_architecture_options(options ${arg_ARCHITECTURES})
  foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH directory)
    list(APPEND options "-I${directory}")
  endforeach()
  list(TRANSFORM arg_DEFINITIONS PREPEND "-D")
  # Of several sources, each gets the names that it declares.
  list(LENGTH arg_SOURCES source_count)
  set(name_option --name)
  if(source_count GREATER 1)
    set(name_option --optional-name)
  endif()
  list(TRANSFORM arg_NAMES PREPEND "${name_option}=" OUTPUT_VARIABLE names)
  list(APPEND options ${arg_DEFINITIONS} ${arg_OPTIONS} ${names})

  set(root "${CMAKE_CURRENT_BINARY_DIR}/kiln-kernels/${target}")
  string(REPLACE "::" "/" namespace_path "${arg_NAMESPACE}")
  file(MAKE_DIRECTORY "${root}/${namespace_path}")
  set(outputs)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    string(MAKE_C_IDENTIFIER "${stem}" variable)
    _kiln_declare(${target} ${arg_NAMESPACE} ${variable} "${root}/${namespace_path}.hpp")
    set(output "${root}/${namespace_path}/${variable}.cpp")
    add_custom_command(OUTPUT "${output}"
      COMMAND "${kiln}" compile "${source}" ${options} --quiet
              --embed ${arg_NAMESPACE}::${variable} -o "${output}"
              --depfile "${output}.d" --depfile-style gcc
      DEPENDS "${source}" "${kiln}"
      DEPFILE "${output}.d"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Building kernels ${arg_NAMESPACE}::${variable}"
      VERBATIM)
    list(APPEND outputs "${output}")
  endforeach()
  # Each has its own file-scope names, so no two can share a translation unit.
  set_source_files_properties(${outputs} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${root}>")
  # As properties, to suit callers of either form of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES kiln::client)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES kiln::client)

  if(source_count GREATER 1 AND DEFINED arg_NAMES)
    list(GET outputs 0 first)
    add_custom_command(OUTPUT "${first}.checked"
      COMMAND "${CMAKE_COMMAND}" "-DNAMES=${arg_NAMES}" "-DFILES=${outputs}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KilnCheckNames.cmake"
      COMMAND "${CMAKE_COMMAND}" -E touch "${first}.checked"
      DEPENDS ${outputs}
      COMMENT "Checking the kernel names of ${target}"
      VERBATIM)
    target_sources(${target} PRIVATE "${first}.checked")
  endif()
endfunction()

cmake_policy(POP)
