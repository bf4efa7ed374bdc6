include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "Kiln needs CMake 3.22 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# Splits an entry of SOURCES into its path and the condition under which it is built.
function(_kiln_parse_source entry out_path out_condition)
  set(path "${entry}")
  set(condition 1)
  if(entry MATCHES "^\\$<(\\$<.+>|[01]):([^:<>]+)>$")
    set(condition "${CMAKE_MATCH_1}")
    set(path "${CMAKE_MATCH_2}")
  endif()
  cmake_path(GET path FILENAME name)
  if(name MATCHES "\\$<|>$")
    message(FATAL_ERROR "kiln_add_kernels: a generator expression hides the file name of "
                        "'${entry}'. It may give the directory, or be the condition of one file.")
  elseif(NOT path MATCHES "^\\$<")
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
  endif()
  set(${out_path} "${path}" PARENT_SCOPE)
  set(${out_condition} "${condition}" PARENT_SCOPE)
endfunction()

# Writes the caller's variables that ARGN names to `file`, for KilnCompile.cmake. Generator
# expressions are evaluated as for a CUDA source of `target`, or a C++ one if CUDA is not enabled.
function(_kiln_generate_settings file target)
  set(content "")
  foreach(name IN LISTS ARGN)
    string(APPEND content "set(${name} [==[${${name}}]==])\n")
  endforeach()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language CXX)
  if("CUDA" IN_LIST languages)
    set(language CUDA)
  endif()
  file(GENERATE OUTPUT "${file}" CONTENT "${content}"
       CONDITION "$<COMPILE_LANGUAGE:${language}>" TARGET ${target})
endfunction()

# Declares `variable` in `header`. All calls with one target and namespace share that header.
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
#                  [USE_TARGETS target...] [NAMESPACE name])
#
# Compiles each source through the service, and embeds scale.cu in TARGET as `kernels::scale`, which
# "kernels.hpp" declares. A TARGET that does not exist is made, as a static library.
function(kiln_add_kernels target)
  cmake_parse_arguments(arg "" "NAMESPACE"
    "SOURCES;ARCHITECTURES;NAMES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS;USE_TARGETS" ${ARGN})
  set(usage "Write kiln_add_kernels(TARGET SOURCES a.cu b.cu ARCHITECTURES 90).")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kiln_add_kernels: unknown arguments: ${arg_UNPARSED_ARGUMENTS}. ${usage}")
  elseif(NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "kiln_add_kernels: ${target} is given no SOURCES. ${usage}")
  endif()
  if(NOT DEFINED arg_NAMESPACE)
    set(arg_NAMESPACE kernels)
  endif()
  if(TARGET kiln::command)
    set(command kiln::command)
    set(kiln "$<TARGET_FILE:kiln::command>")
  else()
    find_program(KILN_COMMAND kiln)
    if(NOT KILN_COMMAND)
      message(FATAL_ERROR "kiln_add_kernels: there is no `kiln` on PATH. Add Kiln's bin to PATH, "
                          "or set KILN_COMMAND to the program.")
    endif()
    set(command "${KILN_COMMAND}")
    set(kiln "${KILN_COMMAND}")
  endif()
  if(NOT TARGET ${target})
    add_library(${target} STATIC)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()

  set(architectures "${arg_ARCHITECTURES}")
  set(cuda_architectures "$<TARGET_PROPERTY:${target},CUDA_ARCHITECTURES>")
  set(default_cuda_architectures "${CMAKE_CUDA_ARCHITECTURES}")
  set(source_directory "${CMAKE_CURRENT_SOURCE_DIR}")
  set(include_directories "${arg_INCLUDE_DIRECTORIES}")
  set(definitions "${arg_DEFINITIONS}")
  set(options "${arg_OPTIONS}")
  set(names "${arg_NAMES}")
  foreach(used IN LISTS arg_USE_TARGETS)
    set(scope INTERFACE_)
    if(used STREQUAL target)
      set(scope "")
    endif()
    list(APPEND include_directories "$<TARGET_PROPERTY:${used},${scope}INCLUDE_DIRECTORIES>")
    list(APPEND definitions "$<TARGET_PROPERTY:${used},${scope}COMPILE_DEFINITIONS>")
  endforeach()
  # Of several sources, each gets the names that it declares.
  list(LENGTH arg_SOURCES source_count)
  set(name_option --name)
  if(source_count GREATER 1)
    set(name_option --optional-name)
  endif()

  # A multi-config generator builds each source once for each configuration.
  set(suffix "")
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    set(suffix ".$<CONFIG>")
  endif()
  set(root "${CMAKE_CURRENT_BINARY_DIR}/kiln-kernels/${target}")
  string(REPLACE "::" "/" namespace_path "${arg_NAMESPACE}")
  file(MAKE_DIRECTORY "${root}/${namespace_path}")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KilnCompile.cmake")
  # Sixteen sources share a command and a C++ file: on a hit, starting CMake, kiln and the host's
  # compiler is nearly all of the work.
  set(outputs)
  set(left ${source_count})
  # How many of its sources a command asks for at once. With many commands, the build's own -j fills
  # the service, and more would overflow its queue.
  math(EXPR jobs "1 + 512 / ${source_count}")
  if(jobs GREATER 8)
    set(jobs 8)
  endif()
  while(left GREATER 0)
    set(sources)
    set(variables)
    set(identifiers)
    foreach(unused RANGE 15)
      list(POP_FRONT arg_SOURCES entry)
      _kiln_parse_source("${entry}" source condition)
      cmake_path(GET source STEM LAST_ONLY stem)
      string(MAKE_C_IDENTIFIER "${stem}" identifier)
      _kiln_declare(${target} ${arg_NAMESPACE} ${identifier} "${root}/${namespace_path}.hpp")
      list(APPEND sources "$<${condition}:${source}>")
      list(APPEND variables "$<${condition}:${arg_NAMESPACE}::${identifier}>")
      list(APPEND identifiers ${identifier})
      math(EXPR left "${left} - 1")
      if(left EQUAL 0)
        break()
      endif()
    endforeach()
    list(GET identifiers 0 first)
    list(JOIN identifiers ", " listed)
    set(base "${root}/${namespace_path}/${first}")
    set(output "${base}${suffix}.cpp")
    _kiln_generate_settings("${output}.cmake" ${target}
      kiln jobs sources variables source_directory output architectures cuda_architectures
      default_cuda_architectures include_directories definitions options name_option names)
    add_custom_command(OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-DSETTINGS=${output}.cmake" -P "${script}"
      DEPENDS ${sources} "${command}" "${output}.cmake" "${script}"
      DEPFILE "${output}.d"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Building kernels ${arg_NAMESPACE}::${listed}"
      VERBATIM)
    list(APPEND outputs "${output}")
    set(files "${output}")
    if(is_multi_config)
      list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${base}." OUTPUT_VARIABLE files)
      list(TRANSFORM files APPEND .cpp)
    endif()
    # They need none of the target's headers, and an edit to a kernel is to recompile little.
    set_source_files_properties(${files} PROPERTIES
      SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
  endwhile()
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${root}>")
  # As properties, to suit callers of either form of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES kiln::client)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES kiln::client)

  if(source_count GREATER 1 AND DEFINED arg_NAMES)
    add_custom_command(OUTPUT "${output}.checked"
      COMMAND "${CMAKE_COMMAND}" "-DNAMES=${arg_NAMES}" "-DFILES=${outputs}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/KilnCheckNames.cmake"
      COMMAND "${CMAKE_COMMAND}" -E touch "${output}.checked"
      DEPENDS ${outputs}
      COMMENT "Checking the kernel names of ${target}"
      VERBATIM)
    target_sources(${target} PRIVATE "${output}.checked")
  endif()
endfunction()

cmake_policy(POP)
