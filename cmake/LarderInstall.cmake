include(CMakePackageConfigHelpers)

# All that is installed, without the examples and the tests.
add_custom_target(larder_installed)
foreach(target larder larder_mpi larder_c larder_fortran larder_cli larder_check larder_autopool_object)
  if(TARGET ${target})
    add_dependencies(larder_installed ${target})
  endif()
endforeach()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Larder")
install(TARGETS larder_base EXPORT LarderTargets)
if(Larder_ENABLE_KOKKOS)
  install(TARGETS larder EXPORT LarderTargets)
endif()
install(EXPORT LarderTargets NAMESPACE Larder:: DESTINATION "${package_folder}")
install(DIRECTORY include/larder "${PROJECT_BINARY_DIR}/include/larder" TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

configure_package_config_file(cmake/LarderConfig.cmake.in LarderConfig.cmake
                              INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(LarderConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/LarderConfig.cmake"
              "${PROJECT_BINARY_DIR}/LarderConfigVersion.cmake" DESTINATION "${package_folder}")

if(PROJECT_IS_TOP_LEVEL)
  install(DIRECTORY docs examples TYPE DOC)
  install(FILES README.md TYPE DOC)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build/" "^${PROJECT_BINARY_DIR}/")
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_PACKAGE_FILE_NAME "larder-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  include(CPack)
endif()
