find_package(CLI11 2.6 CONFIG REQUIRED)

kiln_library(kiln_cli PUBLIC kiln_client_static PRIVATE kiln_dropin_launch kiln_json CLI11::CLI11)

kiln_program(kiln SOURCES main.cpp LINK kiln_cli)
kiln_static_runtime(kiln)
add_executable(kiln::command ALIAS kiln)
set_target_properties(kiln PROPERTIES EXPORT_NAME command)
