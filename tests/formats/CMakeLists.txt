# One program, built with the first release's headers and with today's, for today's libkiln.so.
kiln_program(abi-program-now SOURCES abi/program.cpp LINK kiln::client Boost::headers)
kiln_program(abi-program-0.1.0 SOURCES abi/program.cpp LINK kiln::client Boost::headers)
target_include_directories(abi-program-0.1.0 BEFORE PRIVATE 0.1.0/include)
add_custom_target(abi-programs DEPENDS abi-program-now abi-program-0.1.0)
