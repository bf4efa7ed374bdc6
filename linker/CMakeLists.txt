kiln_library(kiln_link_policy DIRECTORIES policy PUBLIC kiln_core)

if(KILN_BUILD_SERVICE)
  kiln_library(kiln_linker PUBLIC kiln_link_policy kiln_cuda_headers)
endif()
