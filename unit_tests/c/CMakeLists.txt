enable_language(C)
add_executable(larder_c_tests c_test.c)
target_link_libraries(larder_c_tests PRIVATE Larder::c)
set_target_properties(larder_c_tests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(larder_c_tests PRIVATE
  "$<$<C_COMPILER_ID:GNU,Clang>:-Wall;-Wextra;-Wpedantic;-Wstrict-prototypes;-Werror>")
add_dependencies(larder_tests larder_c_tests)

set(folder "${CMAKE_CURRENT_BINARY_DIR}/store")
add_test(NAME c COMMAND sh -c [[rm -rf "$1" && "$0" "$1"]] $<TARGET_FILE:larder_c_tests> "${folder}")
set_tests_properties(c PROPERTIES ENVIRONMENT "${quiet_threads}")
