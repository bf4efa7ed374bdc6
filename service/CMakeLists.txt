find_package(spdlog REQUIRED)

add_subdirectory(worker)
kiln_library(kiln_service
  PUBLIC kiln_cache kiln_compiler kiln_linker kiln_channel Boost::headers spdlog::spdlog)
