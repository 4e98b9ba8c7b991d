# The manual's C++ is compiled, and its one whole program is run.
file(GLOB pages CONFIGURE_DEPENDS "${Larder_SOURCE_DIR}/README.md" "${Larder_SOURCE_DIR}/docs/*.md")
if(NOT LARDER_HAS_MPI)
  list(FILTER pages EXCLUDE REGEX "/clusters.md$")
endif()
add_custom_command(OUTPUT snippets.cpp DEPENDS extract.py ${pages} VERBATIM
  COMMAND ${Python_EXECUTABLE} -B "${CMAKE_CURRENT_SOURCE_DIR}/extract.py" snippets.cpp ${pages})

add_executable(larder_manual snippets.cpp)
# The fragments are not linted: they leave out what a whole program would have.
set_target_properties(larder_manual PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(larder_manual PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(larder_manual PRIVATE Larder::larder $<TARGET_NAME_IF_EXISTS:larder_mpi>)
target_compile_definitions(larder_manual PRIVATE LARDER_HAS_MPI=${LARDER_HAS_MPI})
if(NOT "CUDA" IN_LIST Kokkos_DEVICES AND NOT "SYCL" IN_LIST Kokkos_DEVICES)
  target_compile_options(larder_manual PRIVATE -O0)
endif()
add_dependencies(larder_tests larder_manual)
add_test(NAME manual COMMAND larder_manual)
set_tests_properties(manual PROPERTIES ENVIRONMENT "${quiet_threads}"
                     PASS_REGULAR_EXPRESSION "sum 8388608 after [1-9][0-9]* evictions")
