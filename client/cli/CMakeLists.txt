include(${PROJECT_SOURCE_DIR}/cmake/Cli11.cmake)

kiln_library(kiln_nvcc DIRECTORIES ../nvcc ../nvcc/whole
  PUBLIC kiln_client_static PRIVATE kiln_compression kiln_dropin_launch Boost::headers)
kiln_library(kiln_cli DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR} commands
  PUBLIC kiln_client_static kiln_cli11 PRIVATE kiln_dropin_launch kiln_json kiln_nvcc)

kiln_program(kiln SOURCES main.cpp LINK kiln_cli)
kiln_static_runtime(kiln)
# As compilers are: relocating OpenSSL's tables at each start would take a sixth of a hit.
if(KILN_STATIC_RUNTIME)
  target_link_options(kiln PRIVATE -no-pie LINKER:--gc-sections)
endif()
add_executable(kiln::command ALIAS kiln)
set_target_properties(kiln PROPERTIES EXPORT_NAME command)

# lib/kiln/bin/nvcc, for tools that take one path. Under that name, `kiln` is `kiln nvcc`.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kiln/bin)
file(CREATE_LINK ../../../bin/kiln ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kiln/bin/nvcc SYMBOLIC)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kiln/bin DESTINATION lib/kiln)
add_dependencies(kiln kiln_preload kiln_recorder)
