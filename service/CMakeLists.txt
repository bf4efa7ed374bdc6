find_package(spdlog REQUIRED)

add_subdirectory(worker)
kiln_library(kiln_service
  PUBLIC kiln_cache kiln_compiler kiln_linker kiln_channel Boost::headers spdlog::spdlog)

add_subdirectory(http)
add_subdirectory(daemon)
kiln_program(kilnd SOURCES main.cpp LINK kiln_daemon)
add_dependencies(kilnd kiln-worker)
