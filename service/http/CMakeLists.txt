kiln_library(kiln_http PUBLIC kiln_core Boost::headers PRIVATE kiln_tls spdlog::spdlog)
# GCC takes the way Asio recycles coroutine frames for a mismatch.
target_compile_options(kiln_http PUBLIC -Wno-mismatched-new-delete)
