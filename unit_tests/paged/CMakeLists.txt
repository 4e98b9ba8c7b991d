larder_test_program(larder_paged_tests ../support/kokkos_main.cpp protocol/failure_test.cpp
  protocol/script.cpp protocol/stress_test.cpp protocol/verbs_test.cpp view_test.cpp
  protocol/generation_test.cpp protocol/race_test.cpp annotations_test.cpp keeping_test.cpp mapping_test.cpp
  loops/stencil_test.cpp loops/tile_test.cpp background_test.cpp tolerance_test.cpp)
target_link_libraries(larder_paged_tests PRIVATE Larder::larder GTest::gmock)
set_target_properties(larder_paged_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
add_test(NAME paged COMMAND larder_paged_tests --gtest_brief=1)
# Four threads make two teams of two, on any machine.
# SYCL's CPU device would take half a minute to vectorise each Pager. Only reductions need that.
set_tests_properties(paged PROPERTIES TIMEOUT 900
                     ENVIRONMENT "OMP_NUM_THREADS=4;${quiet_threads};CL_CONFIG_USE_VECTORIZER=false")

larder_test_program(larder_chain_tests ../support/kokkos_main.cpp chains/property_test.cpp
  chains/planning_test.cpp chains/failure_test.cpp)
target_link_libraries(larder_chain_tests PRIVATE Larder::larder GTest::gmock)
set_target_properties(larder_chain_tests PROPERTIES UNITY_BUILD ON)
set_source_files_properties(chains/property_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME chains COMMAND larder_chain_tests --gtest_brief=1)
set_tests_properties(chains PROPERTIES TIMEOUT 900 ENVIRONMENT "OMP_NUM_THREADS=2;${quiet_threads}")

larder_test_program(larder_loop_tests ../support/kokkos_main.cpp loops/property_test.cpp
  loops/policy_test.cpp loops/labelled_test.cpp loops/limit_test.cpp
  loops/refusal_test.cpp loops/checked_test.cpp operations_test.cpp)
target_link_libraries(larder_loop_tests PRIVATE Larder::larder GTest::gmock)
set_target_properties(larder_loop_tests PROPERTIES UNITY_BUILD ON)
set_source_files_properties(operations_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(loops/checked_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS LARDER_CHECK_FOOTPRINTS)
add_test(NAME loops COMMAND larder_loop_tests --gtest_brief=1)
set_tests_properties(loops PROPERTIES TIMEOUT 900 ENVIRONMENT "OMP_NUM_THREADS=3;${quiet_threads}")

if(NOT Kokkos_DEVICES MATCHES "CUDA|HIP|SYCL")
  larder_test_program(larder_device_tests device/main.cpp device/deadlock_test.cpp device/transfer_test.cpp)
  target_link_libraries(larder_device_tests PRIVATE Larder::larder GTest::gmock)
  set_target_properties(larder_device_tests PROPERTIES UNITY_BUILD ON)
  add_test(NAME simulated_device COMMAND larder_device_tests --gtest_brief=1)
  set_tests_properties(simulated_device PROPERTIES TIMEOUT 300 ENVIRONMENT "OMP_NUM_THREADS=2;${quiet_threads}")
endif()
