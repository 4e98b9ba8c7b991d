get_target_property(linkage larder TYPE)
string(REPLACE "_LIBRARY" "" linkage "${linkage}")
add_library(larder_c ${linkage} arrays.cpp checkpoints.cpp fields.cpp fortran.cpp handles.cpp
  ledger.cpp lifetime.cpp memory.cpp status.cpp stores.cpp types.cpp walks.cpp)
add_library(Larder::c ALIAS larder_c)
larder_target_options(larder_c)
target_link_libraries(larder_c PUBLIC Larder::larder)
target_compile_options(larder_c PRIVATE $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  # Calls within the library are on the path of every allocation.
  target_compile_options(larder_c PRIVATE -fno-semantic-interposition -fno-plt)
endif()
set_target_properties(larder_c PROPERTIES
  EXPORT_NAME c POSITION_INDEPENDENT_CODE ON SOVERSION ${PROJECT_VERSION}
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH "$ORIGIN")
install(TARGETS larder_c EXPORT LarderTargets)
