add_library(larder_mpi ${larder_linkage} communicator.cpp ledger.cpp paged.cpp)
add_library(Larder::mpi ALIAS larder_mpi)
larder_target_options(larder_mpi)
target_link_libraries(larder_mpi PUBLIC Larder::larder MPI::MPI_CXX)
target_compile_options(larder_mpi PRIVATE $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
set_target_properties(larder_mpi PROPERTIES
  EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON SOVERSION ${PROJECT_VERSION} UNITY_BUILD ON
  INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS larder_mpi EXPORT LarderMpiTargets)
install(EXPORT LarderMpiTargets NAMESPACE Larder:: DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/Larder")
