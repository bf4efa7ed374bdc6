kiln_library(kiln_transport DIRECTORIES transport
  PUBLIC kiln_core
  PRIVATE Boost::headers OpenSSL::SSL ${CMAKE_DL_LIBS})
target_include_directories(kiln_transport
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

kiln_library(kiln_client_static DIRECTORIES . files gpu
  PUBLIC kiln_transport
  PRIVATE kiln_cuda_headers Boost::headers)
