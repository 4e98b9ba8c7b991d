# YAKL installs no package, so YAKL_ROOT names the folder that it was unpacked into. Its C++ part is
# headers and one source file.
find_path(YAKL_INCLUDE_DIR YAKL_Kokkos_DeviceSpace.h PATH_SUFFIXES src)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(YAKL REQUIRED_VARS YAKL_INCLUDE_DIR)
if(YAKL_FOUND AND NOT TARGET YAKL::yakl)
  add_library(larder_yakl STATIC EXCLUDE_FROM_ALL "${YAKL_INCLUDE_DIR}/YAKL.cpp")
  add_library(YAKL::yakl ALIAS larder_yakl)
  target_compile_features(larder_yakl PUBLIC cxx_std_20)
  target_include_directories(larder_yakl SYSTEM PUBLIC "${YAKL_INCLUDE_DIR}")
  target_link_libraries(larder_yakl PUBLIC Kokkos::kokkos)
endif()
if(YAKL_FOUND AND CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET YAKL::fortran)
  add_library(larder_yakl_fortran STATIC EXCLUDE_FROM_ALL "${YAKL_INCLUDE_DIR}/YAKL_gator_mod.F90"
                                         "${YAKL_INCLUDE_DIR}/YAKL_fortran_interfaces.cpp")
  add_library(YAKL::fortran ALIAS larder_yakl_fortran)
  target_link_libraries(larder_yakl_fortran PUBLIC YAKL::yakl)
endif()
