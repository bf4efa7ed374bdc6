include(${PROJECT_SOURCE_DIR}/cmake/Cli11.cmake)
find_package(tomlplusplus 3 REQUIRED)

kiln_library(kiln_daemon PUBLIC kiln_api PRIVATE kiln_cli11 tomlplusplus::tomlplusplus)
target_compile_definitions(kiln_daemon PRIVATE TOML_EXCEPTIONS=0)

kiln_program(kilnd SOURCES main.cpp LINK kiln_daemon)
add_dependencies(kilnd kiln-worker kiln_step)
