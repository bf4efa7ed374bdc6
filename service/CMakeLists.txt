find_package(spdlog REQUIRED)

add_subdirectory(http)
add_subdirectory(worker)
kiln_library(kiln_service
  DIRECTORIES encoding kinds kinds/command kinds/compile kinds/link kinds/step metrics pool replay
    resolve schedule tiers toolkits
  PUBLIC kiln_cache kiln_compiler kiln_linker kiln_message_socket kiln_http kiln_json spdlog::spdlog
  PRIVATE OpenSSL::Crypto)

add_subdirectory(api)
add_subdirectory(daemon)
