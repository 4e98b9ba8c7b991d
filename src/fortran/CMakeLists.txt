install(DIRECTORY ./ DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/Larder/fortran"
        PATTERN CMakeLists.txt EXCLUDE)
if(NOT LARDER_HAS_FORTRAN)
  return()
endif()

include(library.cmake)
larder_add_fortran(larder_fortran)
larder_fortran_options(larder_fortran)
if(Larder_ENABLE_WERROR AND CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  target_compile_options(larder_fortran PRIVATE -Werror)
endif()

set(installed_modules "${CMAKE_INSTALL_LIBDIR}/larder/fortran")
target_include_directories(larder_fortran INTERFACE "$<INSTALL_INTERFACE:${installed_modules}>")
set_target_properties(larder_fortran PROPERTIES EXPORT_NAME fortran)
install(TARGETS larder_fortran EXPORT LarderFortranTargets)
install(DIRECTORY "$<TARGET_PROPERTY:larder_fortran,Fortran_MODULE_DIRECTORY>/"
        DESTINATION "${installed_modules}")
install(EXPORT LarderFortranTargets NAMESPACE Larder::
        DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/Larder")
