# `./dev fuzz` builds this with clang. It is a project of its own so that only the parsers are
# instrumented and built, not the libraries that they belong to.
cmake_minimum_required(VERSION 3.25)
project(KilnFuzz LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
find_package(Boost CONFIG REQUIRED COMPONENTS url)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_library(zstd zstd REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS
  ${root}/cache/store/compression.cpp ${root}/cache/sets/set_archive.cpp ${root}/cache/sets/set_index.cpp
  ${root}/cache/shared/valkey/address.cpp ${root}/cache/shared/valkey/resp.cpp ${root}/cache/shared/valkey/topology.cpp
  ${root}/client/headers/directives.cpp ${root}/client/headers/macro_table.cpp
  ${root}/client/headers/path_map.cpp ${root}/client/transport/server_address.cpp
  ${root}/compiler/prefixes.cpp ${root}/compiler/virtual_tree.cpp
  ${root}/core/*/*.cpp
  ${root}/linker/policy/*.cpp
  ${root}/service/daemon/units.cpp
  ${root}/service/encoding/base64.cpp ${root}/service/encoding/json_fields.cpp
  ${root}/service/kinds/*/json_request.cpp ${root}/service/http/message.cpp
  ${root}/service/api/tokens.cpp
  ${root}/tests/fuzz/*_harnesses.cpp ${root}/tests/support/files.cpp)
list(FILTER sources EXCLUDE REGEX static_fmt)
add_executable(kiln-fuzz entry.cpp ${sources})
set_target_properties(kiln-fuzz PROPERTIES CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF)
target_include_directories(kiln-fuzz PRIVATE ${root} ${root}/core/include ${root}/client/include)
target_compile_definitions(kiln-fuzz PRIVATE KILN_SOURCE_DIR="${root}" _GLIBCXX_ASSERTIONS)
set(checks -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(kiln-fuzz PRIVATE -O1 -gline-tables-only -ffunction-sections ${checks})
# Beside their parsers, some of these files have code for the store or the server, which never runs.
target_link_options(kiln-fuzz PRIVATE ${checks} LINKER:--unresolved-symbols=ignore-all)
target_link_libraries(kiln-fuzz PRIVATE Boost::url fmt::fmt OpenSSL::Crypto ${zstd})
