kiln_library(kiln_client_static DIRECTORIES . transport files gpu
  PUBLIC kiln_core
  PRIVATE kiln_cuda_headers Boost::headers OpenSSL::SSL)
target_include_directories(kiln_client_static
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
