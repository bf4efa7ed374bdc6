# find_package(Kiln) gives kiln::client, kiln::command and kiln_add_kernels.
include(${CMAKE_CURRENT_LIST_DIR}/KilnTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnKernels.cmake)
