find_package(spdlog REQUIRED)

add_subdirectory(worker)
kiln_library(kiln_service
  PUBLIC kiln_cache kiln_compiler kiln_linker kiln_channel Boost::headers spdlog::spdlog)
# GCC takes the way Asio recycles coroutine frames for a mismatch.
target_compile_options(kiln_service PUBLIC -Wno-mismatched-new-delete)

add_subdirectory(http)
add_subdirectory(daemon)
kiln_program(kilnd SOURCES main.cpp LINK kiln_daemon)
add_dependencies(kilnd kiln-worker)
