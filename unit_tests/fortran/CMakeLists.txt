add_executable(larder_fortran_tests checks.f90 interop_test.f90 kinds_test.F90 main.f90
                                    memory_test.f90 stores_test.f90 kokkos_side.cpp)
add_executable(larder_fortran_first ../package/first.f90)
foreach(program larder_fortran_tests larder_fortran_first)
  target_link_libraries(${program} PRIVATE Larder::fortran)
  larder_fortran_options(${program})
  add_dependencies(larder_tests ${program})
endforeach()
# Tests spend their time compiling. The example and the benchmarks meet the optimiser.
target_compile_options(larder_fortran_tests PRIVATE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-O0>" "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-O1>")
if(NOT CMAKE_Fortran_COMPILER_ID MATCHES "GNU|Flang") # Their `main` is not in the object.
  set_target_properties(larder_fortran_tests PROPERTIES LINKER_LANGUAGE Fortran)
endif()

set(programs SUITES=$<TARGET_FILE:larder_fortran_tests> FIRST=$<TARGET_FILE:larder_fortran_first>)
if(TARGET larder_heat)
  add_dependencies(larder_tests larder_heat)
  list(APPEND programs HEAT=$<TARGET_FILE:larder_heat>)
endif()
add_test(NAME fortran COMMAND ${Python_EXECUTABLE} -B -m unittest -v test_fortran
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(fortran PROPERTIES ENVIRONMENT "${programs};${quiet_threads}")
