kiln_library(kiln_core DIRECTORIES base binary net options protocol source system toolkit
  PUBLIC Threads::Threads
  PRIVATE OpenSSL::Crypto Boost::headers ${CMAKE_DL_LIBS})
target_include_directories(kiln_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
if(KILN_STATIC_RUNTIME)
  target_sources(kiln_core PRIVATE fmt/static_fmt.cpp)
  target_include_directories(kiln_core SYSTEM
    PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  target_link_libraries(kiln_core PUBLIC fmt::fmt)
endif()

# Apart from kiln_core, so that kiln-worker does not link libssl.
kiln_library(kiln_tls DIRECTORIES net/tls PUBLIC kiln_core OpenSSL::SSL)

# Apart from kiln_core, so that libkiln needs no zstd.
if(KILN_BUILD_SERVICE OR KILN_BUILD_COMMAND)
  find_library(KILN_zstd_LIBRARY zstd REQUIRED)
  find_path(KILN_zstd_INCLUDE zstd.h REQUIRED)
  kiln_library(kiln_compression DIRECTORIES compression PRIVATE ${KILN_zstd_LIBRARY})
  target_include_directories(kiln_compression SYSTEM PRIVATE ${KILN_zstd_INCLUDE})
endif()

kiln_library(kiln_json DIRECTORIES json PUBLIC kiln_core Boost::headers)
set_target_properties(kiln_json PROPERTIES EXCLUDE_FROM_ALL ON)
