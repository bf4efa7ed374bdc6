kiln_library(kiln_transport DIRECTORIES transport
  PUBLIC kiln_core
  PRIVATE kiln_tls Boost::headers ${CMAKE_DL_LIBS})
target_include_directories(kiln_transport
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

kiln_library(kiln_client_static DIRECTORIES gpu headers session
  PUBLIC kiln_transport
  PRIVATE kiln_cuda_headers Boost::headers)

# libkiln.so. From objects: archives would lose the functions that only its users call.
add_library(kiln_client SHARED
  $<TARGET_OBJECTS:kiln_client_static> $<TARGET_OBJECTS:kiln_transport> $<TARGET_OBJECTS:kiln_core>)
add_library(kiln::client ALIAS kiln_client)
set_target_properties(kiln_client PROPERTIES
  OUTPUT_NAME kiln EXPORT_NAME client
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# C++20, unless the target that links it has asked for C++17.
target_compile_features(kiln_client
  INTERFACE $<IF:$<STREQUAL:$<TARGET_PROPERTY:CXX_STANDARD>,17>,cxx_std_17,cxx_std_20>)
target_include_directories(kiln_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
target_link_libraries(kiln_client PRIVATE $<BUILD_INTERFACE:kiln_client_static>)
target_link_options(kiln_client PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:--as-needed,--no-undefined)
# An asynchronous call may outlive a dlclose.
target_link_options(kiln_client PRIVATE LINKER:-z,nodelete)
# With its own libstdc++ it serves programs from an older compiler. The unwinder stays shared,
# because an exception cannot pass from one copy of that to another.
if(KILN_STATIC_RUNTIME)
  target_link_options(kiln_client PRIVATE -static-libstdc++)
endif()

if(KILN_BUILD_COMMAND)
  add_subdirectory(dropin)
  add_subdirectory(cli)
  # For PYTHONPATH. The package looks for Kiln in the directories above it.
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python SYMBOLIC)
endif()
