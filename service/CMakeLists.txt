find_package(spdlog REQUIRED)

add_subdirectory(worker)
kiln_library(kiln_body_memory DIRECTORIES http/memory PUBLIC kiln_cache Boost::headers)
kiln_library(kiln_service
  DIRECTORIES kinds kinds/compile kinds/link metrics pool resolve schedule toolkits
  PUBLIC kiln_cache kiln_compiler kiln_linker kiln_channel kiln_body_memory Boost::headers spdlog::spdlog)
# GCC takes the way Asio recycles coroutine frames for a mismatch.
target_compile_options(kiln_service PUBLIC -Wno-mismatched-new-delete)

add_subdirectory(api)
add_subdirectory(daemon)
