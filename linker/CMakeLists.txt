kiln_library(kiln_link_policy DIRECTORIES policy PUBLIC kiln_core)

if(KILN_BUILD_SERVICE)
  # nvcc compresses the entries of its fatbins with these.
  foreach(codec lz4 zstd)
    find_library(KILN_${codec}_LIBRARY ${codec} REQUIRED)
    find_path(KILN_${codec}_INCLUDE ${codec}.h REQUIRED)
  endforeach()
  kiln_library(kiln_linker
    PUBLIC kiln_link_policy kiln_cuda_headers
    PRIVATE ${KILN_lz4_LIBRARY} ${KILN_zstd_LIBRARY})
  target_include_directories(kiln_linker SYSTEM PRIVATE ${KILN_lz4_INCLUDE} ${KILN_zstd_INCLUDE})
endif()
