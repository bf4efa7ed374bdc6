add_library(kiln_example_support INTERFACE)
target_include_directories(kiln_example_support INTERFACE .)
target_link_libraries(kiln_example_support INTERFACE ${CMAKE_DL_LIBS})
