larder_test_program(larder_mpi_tests main.cpp chain_test.cpp checkpoint_test.cpp halo_test.cpp
                                     ledger_test.cpp opening_test.cpp stencil.cpp)
target_link_libraries(larder_mpi_tests PRIVATE Larder::mpi GTest::gmock)
set_target_properties(larder_mpi_tests PROPERTIES UNITY_BUILD ON)

# Open MPI's leave to run as root, and more ranks than cores. It leaks at exit.
set(launching OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
              OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
              OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
              ASAN_OPTIONS=detect_leaks=0 OMP_NUM_THREADS=2 ${quiet_threads})
foreach(ranks 1 2 3 4)
  add_test(NAME mpi_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                     $<TARGET_FILE:larder_mpi_tests> --gtest_brief=1)
  set_tests_properties(mpi_${ranks} PROPERTIES TIMEOUT 900 ENVIRONMENT "${launching}")
endforeach()

if(TARGET larder_gray_scott_mpi AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  add_dependencies(larder_tests larder_gray_scott_mpi)
  add_test(NAME mpi_jobs COMMAND ${Python_EXECUTABLE} -B -m unittest test_jobs
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set(patience 4)
  if("SYCL" IN_LIST Kokkos_DEVICES)
    set(patience 60) # Each rank compiles a kernel at its first launch.
  endif()
  set(variables PATIENCE=${patience} MPIEXEC=${MPIEXEC_EXECUTABLE} GRAY_SCOTT_MPI=$<TARGET_FILE:larder_gray_scott_mpi>
      MPI_TESTS=$<TARGET_FILE:larder_mpi_tests> CLI=$<TARGET_FILE:larder_cli> HAS_S3=${LARDER_HAS_S3}
      HAS_LEDGER=$<BOOL:${Larder_ENABLE_LEDGER}> PYTHONPATH=../programs:../s3)
  set_tests_properties(mpi_jobs PROPERTIES TIMEOUT 900 ENVIRONMENT "${variables};${launching}")
endif()
