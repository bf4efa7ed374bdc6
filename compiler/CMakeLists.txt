kiln_library(kiln_compiler PUBLIC kiln_core kiln_cuda_headers PRIVATE Boost::headers)
