find_package(CLI11 2 REQUIRED)

kiln_library(kiln_daemon PUBLIC kiln_http PRIVATE CLI11::CLI11)
