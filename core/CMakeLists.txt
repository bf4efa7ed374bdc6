kiln_library(kiln_core PUBLIC Threads::Threads PRIVATE OpenSSL::Crypto Boost::headers ${CMAKE_DL_LIBS})
target_include_directories(kiln_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")

kiln_library(kiln_json DIRECTORIES json PUBLIC kiln_core Boost::headers)
set_target_properties(kiln_json PROPERTIES EXCLUDE_FROM_ALL ON)
