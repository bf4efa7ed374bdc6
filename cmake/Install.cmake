# The programs and libraries find one another from where they lie, so the layout is fixed.
include(CMakePackageConfigHelpers)

kiln_install(kiln_client EXPORT KilnTargets LIBRARY DESTINATION lib INCLUDES DESTINATION include)
if(KILN_BUILD_COMMAND)
  kiln_install(kiln EXPORT KilnTargets DESTINATION bin)
endif()
foreach(program kilnd kiln-worker kiln-demo)
  if(TARGET ${program})
    kiln_install(${program} DESTINATION bin)
  endif()
endforeach()

install(DIRECTORY core/include/kiln client/include/kiln DESTINATION include)
install(FILES README.md DESTINATION share/doc/kiln OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/kiln)

write_basic_package_version_file(KilnConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT KilnTargets NAMESPACE kiln:: DESTINATION lib/cmake/Kiln)
install(FILES cmake/KilnConfig.cmake cmake/KilnKernels.cmake cmake/KilnCheckNames.cmake
              ${PROJECT_BINARY_DIR}/KilnConfigVersion.cmake
        DESTINATION lib/cmake/Kiln)
