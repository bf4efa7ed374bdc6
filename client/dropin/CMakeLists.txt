# What `kiln run` and the libraries agree on.
kiln_library(kiln_dropin_common DIRECTORIES common PUBLIC kiln_core)
kiln_library(kiln_dropin_launch DIRECTORIES launch PUBLIC kiln_dropin_common)
kiln_library(kiln_dropin DIRECTORIES shim PUBLIC kiln_dropin_common kiln_client_static PRIVATE kiln_json)
kiln_library(kiln_dropin_soname DIRECTORIES soname PUBLIC kiln_dropin)
foreach(folder nvrtc nvjitlink)
  kiln_library(kiln_${folder} DIRECTORIES ${folder}
    PUBLIC kiln_dropin kiln_link_policy kiln_cuda_headers)
endforeach()
add_custom_target(kiln_dropins)

# Makes `target` lib/kiln/`file`, a library for other people's processes. `exports` is its version
# script.
function(injected_library target file exports)
  kiln_configure(${target})
  kiln_static_runtime(${target})
  set(map ${CMAKE_CURRENT_BINARY_DIR}/${file}.map)
  file(CONFIGURE OUTPUT ${map} CONTENT "@exports@\n" @ONLY)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kiln
    SKIP_BUILD_RPATH ${KILN_STATIC_RUNTIME}
    LINK_DEPENDS ${map})
  # A thread that waits for the service may outlive a dlclose.
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${map}" LINKER:--no-undefined,--gc-sections,-Bsymbolic,-z,nodelete)
  add_dependencies(kiln_dropins ${target})
  kiln_install(${target} LIBRARY DESTINATION lib/kiln)
endfunction()

file(GLOB hook_sources CONFIGURE_DEPENDS hooks/*.cpp)
add_library(kiln_hooks SHARED ${hook_sources})
target_link_libraries(kiln_hooks PRIVATE kiln_nvrtc kiln_nvjitlink)
injected_library(kiln_hooks libkiln-hooks.so "{ global: kiln_attach; local: *; };")

# The same for the library of `folder`, which every child of a program loads. It needs glibc alone.
function(preloaded_library target folder file exports)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} SHARED ${sources})
  kiln_expose_folder(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/roots/core)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  injected_library(${target} ${file} "${exports}")
  target_compile_options(${target} PRIVATE -fno-exceptions -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:--as-needed)
endfunction()

preloaded_library(kiln_preload preload libkiln-run.so "{ global: __gmon_start__; local: *; };")
preloaded_library(kiln_recorder recorder libkiln-record.so "{ local: _Z*; };")
# Or the headers of a glibc before 2.33 define `stat` and its like, which the recorder replaces.
target_compile_definitions(kiln_recorder PRIVATE __NO_INLINE__)

# dropin(NAME MAJOR FUNCTIONS name... [VERSIONED name...]): lib/kiln/libNAME.so.MAJOR, from the folder
# NAME. A VERSIONED function also goes by __name_MAJOR_MINOR, for each minor.
function(dropin name major)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FUNCTIONS;VERSIONED")
  string(TOLOWER ${name} folder)
  set(target kiln_${folder}${major})
  set(soname lib${name}.so.${major})
  add_library(${target} SHARED own_soname.cpp
    $<TARGET_OBJECTS:kiln_${folder}> $<TARGET_OBJECTS:kiln_dropin_soname>)
  target_compile_definitions(${target} PRIVATE KILN_SONAME="${soname}")
  target_link_libraries(${target} PRIVATE kiln_dropin kiln_link_policy)

  set(exports ${arg_FUNCTIONS} ${arg_VERSIONED})
  foreach(function IN LISTS arg_VERSIONED)
    foreach(minor RANGE 9)
      list(APPEND exports __${function}_${major}_${minor})
      target_link_options(${target} PRIVATE LINKER:--defsym=__${function}_${major}_${minor}=${function})
    endforeach()
  endforeach()
  injected_library(${target} ${soname} "${soname} { global: ${exports}; local: *; };")
endfunction()

# with_sizes(VARIABLE name...): each getter, and the one that tells its size.
function(with_sizes variable)
  list(TRANSFORM ARGN APPEND Size OUTPUT_VARIABLE sizes)
  set(${variable} ${ARGN} ${sizes} PARENT_SCOPE)
endfunction()

with_sizes(getters nvrtcGetCUBIN nvrtcGetPTX nvrtcGetLTOIR nvrtcGetOptiXIR nvrtcGetProgramLog)
set(functions ${getters}
  nvrtcVersion nvrtcGetErrorString nvrtcGetNumSupportedArchs nvrtcGetSupportedArchs
  nvrtcCreateProgram nvrtcDestroyProgram nvrtcCompileProgram nvrtcSetFlowCallback
  nvrtcAddNameExpression nvrtcGetLoweredName nvrtcGetPCHCreateStatus
  nvrtcGetPCHHeapSize nvrtcSetPCHHeapSize nvrtcGetPCHHeapSizeRequired __nvrtcCPEx)
dropin(nvrtc 12 FUNCTIONS ${functions} nvrtcGetNVVM nvrtcGetNVVMSize)
dropin(nvrtc 13 FUNCTIONS ${functions} nvrtcGetTileIR nvrtcGetTileIRSize __nvrtcNvvmHandle
  nvrtcGetBundledHeadersInfo nvrtcInstallBundledHeaders nvrtcRemoveBundledHeaders)

with_sizes(getters
  nvJitLinkGetLinkedCubin nvJitLinkGetLinkedPtx nvJitLinkGetErrorLog nvJitLinkGetInfoLog)
set(functions ${getters}
  nvJitLinkCreate nvJitLinkDestroy nvJitLinkAddData nvJitLinkAddFile nvJitLinkComplete)
dropin(nvJitLink 12 FUNCTIONS nvJitLinkVersion __nvJitLinkAPI VERSIONED ${functions})
dropin(nvJitLink 13 FUNCTIONS nvJitLinkVersion __nvJitLinkAPI VERSIONED ${functions}
  nvJitLinkGetLinkedLTOIR nvJitLinkGetLinkedLTOIRSize)
