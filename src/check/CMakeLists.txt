# What `larder check` starts. It lies beside Larder::base, where the command looks for it.
add_executable(larder_check main.cpp pager.cpp spaces.cpp stencil.cpp)
larder_target_options(larder_check)
target_link_libraries(larder_check PRIVATE Larder::larder)
target_compile_options(larder_check PRIVATE $<$<BOOL:${Larder_ENABLE_WERROR}>:-Werror>)
set_target_properties(larder_check PROPERTIES
  OUTPUT_NAME larder-check RUNTIME_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:larder_base>"
  INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON UNITY_BUILD ON)
install(TARGETS larder_check RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}")
