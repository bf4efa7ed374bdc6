add_library(kiln_example_support INTERFACE)
target_include_directories(kiln_example_support INTERFACE .)
target_link_libraries(kiln_example_support INTERFACE ${CMAKE_DL_LIBS})

kiln_program(example-scale SOURCES scale.cpp LINK kiln::client kiln_example_support)
kiln_program(example-user-function SOURCES user_function.cpp LINK kiln::client kiln_example_support)
kiln_program(example-transform-reduce SOURCES transform_reduce/main.cpp
  LINK kiln::client kiln_example_support)
set_target_properties(example-transform-reduce PROPERTIES CXX_STANDARD 17)
kiln_program(kiln-demo SOURCES demo.cpp LINK kiln::client kiln_example_support)
add_dependencies(kiln-demo kiln kilnd kiln-worker)
