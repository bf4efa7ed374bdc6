include(${PROJECT_SOURCE_DIR}/cmake/Cli11.cmake)

kiln_library(kiln_cli DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR} commands
  PUBLIC kiln_client_static kiln_cli11 PRIVATE kiln_dropin_launch kiln_json)

kiln_program(kiln SOURCES main.cpp LINK kiln_cli)
kiln_static_runtime(kiln)
add_executable(kiln::command ALIAS kiln)
set_target_properties(kiln PROPERTIES EXPORT_NAME command)
