kiln_library(kiln_api PUBLIC kiln_service PRIVATE OpenSSL::Crypto)

# The status page's files, as string literals.
foreach(file page/index.html page/style.css page/elements.js page/jobs.js page/script.js)
  file(READ ${file} content)
  file(CONFIGURE OUTPUT ${file}.inc CONTENT "R\"page(@content@)page\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
target_include_directories(kiln_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
