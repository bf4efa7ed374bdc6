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
configure_file(cmake/kiln.pc.in kiln.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kiln.pc DESTINATION lib/pkgconfig)

# The build directory is a package too, so a project can try Kiln without installing it.
set(package_files cmake/KilnConfig.cmake cmake/KilnKernels.cmake
  cmake/KilnCompile.cmake cmake/KilnCheckNames.cmake)
set(package_directory lib/cmake/Kiln)
foreach(file IN LISTS package_files)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${package_directory}/${name} COPYONLY)
endforeach()
set(version_file ${PROJECT_BINARY_DIR}/${package_directory}/KilnConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
export(EXPORT KilnTargets NAMESPACE kiln:: FILE ${package_directory}/KilnTargets.cmake)

install(EXPORT KilnTargets NAMESPACE kiln:: DESTINATION ${package_directory})
install(FILES ${package_files} ${version_file} DESTINATION ${package_directory})
