find_path(KILN_SECCOMP_INCLUDE seccomp.h REQUIRED)
find_library(KILN_SECCOMP_LIBRARY seccomp REQUIRED)

add_library(kiln_message_socket STATIC message_socket.cpp)
target_link_libraries(kiln_message_socket PUBLIC kiln_core)

add_library(kiln_sandbox STATIC sandbox.cpp)
target_include_directories(kiln_sandbox SYSTEM PRIVATE ${KILN_SECCOMP_INCLUDE})
target_link_libraries(kiln_sandbox PRIVATE kiln_core ${KILN_SECCOMP_LIBRARY})

foreach(target kiln_message_socket kiln_sandbox)
  kiln_expose_folder(${target})
  kiln_configure(${target})
endforeach()

# kiln-worker replaces malloc and parts of libc, limits its own data size and may open no file:
# a sanitizer's runtime needs all of these. libkiln-step.so is in the same position.
if(KILN_SANITIZER)
  cmake_path(GET KILN_PLAIN_WORKER PARENT_PATH plain)
  add_custom_target(kiln_step
    ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/lib/kiln
    COMMAND ${CMAKE_COMMAND} -E copy_if_different
      ${plain}/../lib/kiln/libkiln-step.so ${PROJECT_BINARY_DIR}/lib/kiln)
  add_custom_target(kiln-worker
    ${CMAKE_COMMAND} -E copy_if_different ${KILN_PLAIN_WORKER} ${PROJECT_BINARY_DIR}/bin/kiln-worker)
  return()
endif()

file(GLOB tools CONFIGURE_DEPENDS tools/*.cpp)
kiln_program(kiln-worker
  SOURCES allocation.cpp child.cpp fork_server.cpp hooks.cpp lean_fork.cpp main.cpp pch_heap.cpp
    toolkit.cpp ${tools}
  LINK kiln_message_socket kiln_sandbox kiln_compiler kiln_linker Boost::headers)
target_link_options(kiln-worker PRIVATE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/hooks.list)
# Or the headers of a glibc before 2.33 define `stat` too.
set_property(SOURCE hooks.cpp PROPERTY COMPILE_DEFINITIONS __NO_INLINE__)

file(GLOB step_sources CONFIGURE_DEPENDS step/*.cpp)
add_library(kiln_step MODULE ${step_sources})
target_link_libraries(kiln_step PRIVATE kiln_message_socket kiln_sandbox Boost::headers)
# For the types in messages.hpp.
target_include_directories(kiln_step PRIVATE
  ${PROJECT_BINARY_DIR}/roots/compiler ${PROJECT_BINARY_DIR}/roots/linker)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/step/exports.map)
target_link_options(kiln_step PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-undefined,--gc-sections,-z,now)
set_target_properties(kiln_step PROPERTIES OUTPUT_NAME kiln-step LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kiln)
kiln_configure(kiln_step)
kiln_static_runtime(kiln_step)
kiln_install(kiln_step LIBRARY DESTINATION lib/kiln)
