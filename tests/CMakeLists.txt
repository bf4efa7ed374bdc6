find_package(Catch2 3 REQUIRED)
include(Catch)

# Tests are quicker to run unoptimised than to optimise.
add_compile_options(-O0)
# ASan is after Kiln's code, so the tests' objects can be the plain build's, which ccache has.
if(KILN_SANITIZER STREQUAL asan)
  unset(kiln_sanitizer_flags)
endif()

kiln_library(kiln_test_support DIRECTORIES support
  PUBLIC kiln_transport Catch2::Catch2WithMain kiln_cuda_headers kiln_example_support)
target_compile_definitions(kiln_test_support PRIVATE KILN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# The toolkits that `./dev test` installs beside the build's own.
option(KILN_ALL_TOOLKITS "Test on every toolkit of tools/env, not only those of toolkits.txt" OFF)
file(GLOB known_toolkits CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/env/cuda-*.txt)
list(TRANSFORM known_toolkits REPLACE "^.*/(.*)\\.txt$" "\\1")
if(KILN_ALL_TOOLKITS)
  set(other_toolkits ${known_toolkits})
else()
  file(STRINGS toolkits.txt other_toolkits REGEX "^cuda-")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS toolkits.txt)
endif()
list(TRANSFORM other_toolkits PREPEND ${PROJECT_SOURCE_DIR}/.env/)

# The cases for the toolkit NAME, such as cuda-12.4: those tagged [toolkits], unless [not-cuda-12.4]
# or a later version's [from-12.8] objects. Those also tagged [.long] need KILN_ALL_TOOLKITS.
function(kiln_cases_for name result)
  set(spec "[toolkits]~[not-${name}]")
  if(NOT KILN_ALL_TOOLKITS)
    string(APPEND spec "~[long]")
  endif()
  string(REPLACE cuda- "" version ${name})
  list(TRANSFORM known_toolkits REPLACE cuda- "" OUTPUT_VARIABLE versions)
  foreach(other IN LISTS versions)
    if(version VERSION_LESS other)
      string(APPEND spec "~[from-${other}]")
    endif()
  endforeach()
  set(${result} ${spec} PARENT_SCOPE)
endfunction()

# kiln_tests(FOLDER LINK target... [NEEDS program...]): tests/FOLDER/*.cpp as one program,
# named for the folder's last part: build/bin/test-api for service/api.
function(kiln_tests folder)
  cmake_path(GET folder FILENAME suite)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK;NEEDS")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  kiln_program(test-${suite} SOURCES ${sources} LINK kiln_test_support ${arg_LINK})
  if(arg_NEEDS)
    add_dependencies(test-${suite} ${arg_NEEDS})
  endif()
  catch_discover_tests(test-${suite} DISCOVERY_MODE PRE_TEST ADD_TAGS_AS_LABELS)
  foreach(toolkit IN LISTS other_toolkits)
    cmake_path(GET toolkit FILENAME name)
    kiln_cases_for(${name} cases)
    catch_discover_tests(test-${suite} DISCOVERY_MODE PRE_TEST ADD_TAGS_AS_LABELS
      TEST_SPEC ${cases} TEST_SUFFIX " on ${name}"
      PROPERTIES ENVIRONMENT KILN_TEST_TOOLKIT=${toolkit})
  endforeach()
endfunction()

# A toolkit in build/bin/faulty-nvrtc, whose NVRTC leads to the build's own.
find_library(KILN_REAL_NVRTC nvrtc REQUIRED HINTS ${KILN_CUDA_INCLUDE}/../lib)
add_library(faulty-nvrtc MODULE support/faulty_nvrtc.c)
target_link_libraries(faulty-nvrtc PRIVATE kiln_cuda_headers -Wl,--no-as-needed ${KILN_REAL_NVRTC})
target_link_options(faulty-nvrtc PRIVATE -fno-sanitize=all) # kiln-worker, which loads it, has none.
set_target_properties(faulty-nvrtc PROPERTIES
  OUTPUT_NAME nvrtc LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/faulty-nvrtc)

# Bare NVRTC, for the tests that compare Kiln with it.
kiln_library(kiln_test_nvrtc DIRECTORIES support/nvrtc
  PUBLIC kiln_test_support kiln_client_static kiln_service)

kiln_tests(core LINK Boost::headers)
kiln_tests(compiler LINK kiln_test_nvrtc NEEDS kilnd)
kiln_tests(linker LINK kiln_client_static kiln_linker NEEDS kilnd)
kiln_tests(cache LINK kiln_cache)

kiln_tests(service/http LINK kiln_api NEEDS kilnd)
kiln_tests(service/api LINK kiln_daemon NEEDS kilnd kiln)
kiln_tests(service/resolve LINK kiln_service NEEDS kilnd)
kiln_tests(service/replay LINK kiln_test_nvrtc NEEDS kilnd kiln faulty-nvrtc)
kiln_tests(service/schedule LINK kiln_test_nvrtc NEEDS kilnd faulty-nvrtc)
kiln_tests(service/toolkits LINK kiln_test_nvrtc NEEDS kilnd)
kiln_tests(service/worker LINK kiln_test_nvrtc kiln_sandbox ${KILN_SECCOMP_LIBRARY}
  NEEDS kilnd faulty-nvrtc)
target_include_directories(test-worker SYSTEM PRIVATE ${KILN_SECCOMP_INCLUDE})
kiln_tests(service/daemon LINK kiln_daemon NEEDS kilnd)
kiln_tests(service/fleet LINK kiln_client_static kiln_cache NEEDS kilnd kiln faulty-nvrtc)
kiln_tests(service/faults LINK kiln_client_static NEEDS kilnd)
kiln_tests(service/private LINK kiln_client_static kiln_json NEEDS kilnd kiln)

find_library(KILN_CUDART cudart_static REQUIRED HINTS ${KILN_CUDA_INCLUDE}/../lib)
kiln_tests(client/include NEEDS kilnd kiln_client)
target_compile_definitions(test-include PRIVATE
  KILN_CXX="${CMAKE_CXX_COMPILER}" KILN_CUDART="${KILN_CUDART}")
kiln_tests(client/session LINK kiln_client_static NEEDS kilnd)
kiln_tests(client/headers LINK kiln_test_nvrtc NEEDS kilnd)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__fxstatat sys/stat.h KILN_HAS_FXSTATAT) # What fstatat calls before glibc 2.33.
target_link_options(test-headers PRIVATE
  LINKER:--wrap=$<IF:$<BOOL:${KILN_HAS_FXSTATAT}>,__fxstatat,fstatat>)
kiln_tests(client/transport LINK kiln_client_static NEEDS kilnd)
kiln_tests(client/gpu LINK kiln_client_static NEEDS kilnd)
set_property(SOURCE client/gpu/instantiate_test.cpp PROPERTY COMPILE_DEFINITIONS
  KILN_CXX="${CMAKE_CXX_COMPILER}")
kiln_tests(client/cli LINK kiln_cli kiln_json NEEDS kiln_installed example-scale example-user-function
  example-transform-reduce)
set_property(SOURCE client/cli/examples_test.cpp PROPERTY COMPILE_DEFINITIONS
  KILN_CMAKE="${CMAKE_COMMAND}" KILN_GENERATOR="${CMAKE_GENERATOR}" KILN_NM="${CMAKE_NM}"
  KILN_MAKE_PROGRAM="${CMAKE_MAKE_PROGRAM}" KILN_CXX="${CMAKE_CXX_COMPILER}")
kiln_tests(client/nvcc LINK kiln_nvcc kiln_compression kiln_json NEEDS kiln_installed)
target_compile_definitions(test-nvcc PRIVATE
  KILN_CMAKE="${CMAKE_COMMAND}" KILN_GENERATOR="${CMAKE_GENERATOR}" KILN_OBJCOPY="${CMAKE_OBJCOPY}"
  KILN_MAKE_PROGRAM="${CMAKE_MAKE_PROGRAM}" KILN_CXX="${CMAKE_CXX_COMPILER}")
add_subdirectory(client/dropin)
kiln_tests(client/dropin LINK kiln_dropin_common NEEDS kiln_installed dropin-programs)
target_compile_definitions(test-dropin PRIVATE KILN_NM="${CMAKE_NM}" KILN_CC="${CMAKE_C_COMPILER}")

add_subdirectory(formats)
kiln_tests(formats LINK kiln_client_static kiln_cache NEEDS kilnd kiln abi-programs)
kiln_tests(fuzz LINK kiln_client_static kiln_daemon)

if(EXISTS ${PROJECT_SOURCE_DIR}/.env/tools)
  set(python ${PROJECT_SOURCE_DIR}/.env/tools/bin/python)
  add_test(NAME "The service keeps to its OpenAPI file and its recorded exchanges"
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/.env/contract
      ${python} ${CMAKE_CURRENT_SOURCE_DIR}/service/api/contract_test.py
      $<TARGET_FILE:kilnd>)
  add_test(NAME "The tutorial's commands print what it shows"
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/docs/tutorial_test.py $<TARGET_FILE_DIR:kilnd>)
  add_test(NAME "The manual's links lead somewhere"
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/docs/links_test.py)
endif()
