find_package(CLI11 2 REQUIRED)
find_package(tomlplusplus 3 REQUIRED)

kiln_library(kiln_daemon PUBLIC kiln_http PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus)
target_compile_definitions(kiln_daemon PRIVATE TOML_EXCEPTIONS=0)
