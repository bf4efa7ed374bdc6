file(GLOB sources CONFIGURE_DEPENDS probe/*.cpp)
kiln_program(kiln-probe SOURCES ${sources} LINK kiln_client_static kiln_service kiln_example_support)
