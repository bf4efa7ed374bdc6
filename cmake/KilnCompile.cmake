# A script for kiln_add_kernels: runs `kiln compile` for a few sources. The file SETTINGS has the
# arguments of the call, with their generator expressions evaluated.
cmake_minimum_required(VERSION 3.22)
include("${SETTINGS}")
foreach(list sources variables architectures include_directories definitions options names)
  list(FILTER ${list} EXCLUDE REGEX "^$")
endforeach()

# CUDA_ARCHITECTURES applies unless OPTIONS name an -arch, or an --emit that holds only one target.
if(NOT architectures
   AND NOT ";${options}" MATCHES ";(-arch|--gpu-architecture|--emit[=;](cubin|ptx|ltoir))")
  if(cuda_architectures STREQUAL "")
    set(cuda_architectures "${default_cuda_architectures}")
  endif()
  if(cuda_architectures)
    list(TRANSFORM cuda_architectures REPLACE "^([0-9]+[af]?)$" "\\1-real;\\1-virtual"
         OUTPUT_VARIABLE architectures)
  endif()
endif()
set(targets ${architectures})
list(TRANSFORM targets REPLACE "-real$" "")
list(TRANSFORM targets REPLACE "^(.*)-virtual$" "compute_\\1")
list(TRANSFORM targets PREPEND "-arch=" OUTPUT_VARIABLE arguments)
if(";${options}" MATCHES ";--emit[=;]")
  # OPTIONS already say what to emit.
elseif(targets MATCHES ";|^all")
  list(APPEND arguments --emit=fatbin)
elseif(targets MATCHES "compute_")
  list(APPEND arguments --emit=ptx)
endif()

foreach(directory IN LISTS include_directories)
  cmake_path(ABSOLUTE_PATH directory BASE_DIRECTORY "${source_directory}")
  list(APPEND arguments "-I${directory}")
endforeach()
list(TRANSFORM definitions PREPEND "-D")
list(TRANSFORM definitions REPLACE "^-D-D" "-D")
list(TRANSFORM names PREPEND "${name_option}=")

set(lines "")
foreach(source variable IN ZIP_LISTS sources variables)
  string(REPLACE "'" "'\\''" source "${source}")
  string(APPEND lines "'${source}' --embed ${variable}\n")
endforeach()
file(WRITE "${output}.list" "${lines}")

execute_process(
  COMMAND "${kiln}" compile --list "${output}.list" ${arguments} ${definitions} ${options} ${names}
          --jobs ${jobs} --quiet -o "${output}" --depfile "${output}.d" --depfile-style gcc
  RESULT_VARIABLE status)
# Status 2 is misuse. kiln's own message knows only its command line.
if(status EQUAL 2 AND NOT ";${arguments};${options}" MATCHES ";(-arch|--gpu-architecture)")
  message(FATAL_ERROR "kiln_add_kernels: kiln compile failed. Without a GPU, the call needs "
                      "ARCHITECTURES, or the project CMAKE_CUDA_ARCHITECTURES.")
elseif(NOT status EQUAL 0)
  message(FATAL_ERROR "kiln_add_kernels: kiln compile failed (${status})")
endif()
