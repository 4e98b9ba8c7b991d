find_package(GTest CONFIG REQUIRED)
add_custom_target(larder_tests)
add_dependencies(larder_tests larder_modules)

set(quiet_threads OMP_PROC_BIND=false OMP_WAIT_POLICY=passive KOKKOS_DISABLE_WARNINGS=1)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy" RESULT_VARIABLE lacks_numpy ERROR_QUIET)
if(lacks_numpy)
  message(FATAL_ERROR "The tests need NumPy; name a Python that has it with Python_EXECUTABLE")
endif()

function(larder_test_program name)
  add_executable(${name} ${ARGN})
  larder_target_options(${name})
  target_include_directories(${name} PRIVATE "${Larder_SOURCE_DIR}/unit_tests")
  add_dependencies(larder_tests ${name})
  # Tests spend their time compiling, not running.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize"
     AND NOT "CUDA" IN_LIST Kokkos_DEVICES)
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# The backend's vendor-neutral half needs no Kokkos, so it runs here on the simulated device.
larder_test_program(larder_base_tests
  core/core_test.cpp ledger/shelf_test.cpp ledger/trace_test.cpp pool/pool_test.cpp
  pool/pool_model_test.cpp store/store_test.cpp store/home_test.cpp array/array_test.cpp
  array/durability_test.cpp array/npy_test.cpp array/partition_test.cpp
  ledger/json_test.cpp ledger/merge_test.cpp backend/stack_watch_test.cpp
  core/settings_test.cpp core/system_test.cpp ledger/budgets_test.cpp ledger/many_shelves_test.cpp
  core/cores_test.cpp pool/resize_test.cpp ../src/backend/devices.cpp ../src/backend/stack_watch.cpp)
target_link_libraries(larder_base_tests PRIVATE Larder::base GTest::gmock_main)
set_target_properties(larder_base_tests PROPERTIES ENABLE_EXPORTS ON) # For call stacks.
# Compiling tests is mostly reading headers, so each program's files are compiled in two halves.
set_target_properties(larder_base_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
add_test(NAME base COMMAND larder_base_tests --gtest_brief=1)

# What processes and machines that share stores and files do to each other.
larder_test_program(larder_sharing_tests store/fork_test.cpp store/network_test.cpp
  array/history_test.cpp array/rechunk_test.cpp array/replacing_test.cpp array/sparse_test.cpp
  store/packed_test.cpp array/picks_test.cpp)
target_link_libraries(larder_sharing_tests PRIVATE Larder::base GTest::gmock_main)
set_target_properties(larder_sharing_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
add_test(NAME sharing COMMAND larder_sharing_tests --gtest_brief=1)
if(Larder_ENABLE_FUZZER)
  add_executable(larder_fuzz_parsers fuzz/parsers.cpp)
  larder_target_options(larder_fuzz_parsers)
  target_link_libraries(larder_fuzz_parsers PRIVATE Larder::base -fsanitize=fuzzer)
endif()
add_subdirectory(files)
add_subdirectory(dlpack)
add_subdirectory(tool)
if(LARDER_HAS_S3)
  add_subdirectory(s3)
endif()

if(NOT Larder_ENABLE_KOKKOS)
  return()
endif()

larder_test_program(larder_spaces_tests support/kokkos_main.cpp spaces/check_test.cpp
  spaces/conformance_test.cpp spaces/containers_test.cpp spaces/interface_test.cpp
  spaces/pointer_index_test.cpp spaces/resize_test.cpp spaces/reuse_test.cpp)
target_link_libraries(larder_spaces_tests PRIVATE Larder::larder GTest::gmock)
set_target_properties(larder_spaces_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
add_test(NAME spaces COMMAND larder_spaces_tests --gtest_brief=1)
# The conformance suite is mostly Kokkos's own containers, which are very slow to instrument.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT "CUDA" IN_LIST Kokkos_DEVICES)
  target_compile_options(larder_spaces_tests PRIVATE -O0 -fno-sanitize=undefined)
endif()
# Four threads make two teams of two, on any machine.
set_tests_properties(spaces PROPERTIES TIMEOUT 900 ENVIRONMENT "OMP_NUM_THREADS=4;${quiet_threads}")

add_subdirectory(paged)
if(LARDER_HAS_C AND Larder_ENABLE_LEDGER)
  add_subdirectory(c)
  if(LARDER_HAS_FORTRAN)
    add_subdirectory(fortran)
  endif()
endif()

if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  add_subdirectory(manual)
endif()
if(LARDER_HAS_MPI)
  add_subdirectory(mpi)
endif()

if(NOT Larder_ENABLE_EXAMPLES)
  return()
endif()

larder_test_program(larder_scenarios programs/scenarios.cpp)
target_link_libraries(larder_scenarios PRIVATE Larder::larder)
add_library(larder_region_tool MODULE programs/region_tool.cpp)
add_dependencies(larder_tests larder_region_tool larder_demo larder_fields larder_shelves)

string(REGEX MATCH "CUDA|HIP|SYCL" device "${Kokkos_DEVICES}")
set(programs HAS_DEVICE=$<BOOL:${device}>
  DEMO=$<TARGET_FILE:larder_demo> FIELDS=$<TARGET_FILE:larder_fields>
  SHELVES=$<TARGET_FILE:larder_shelves> SCENARIOS=$<TARGET_FILE:larder_scenarios>
  REGION_TOOL=$<TARGET_FILE:larder_region_tool> HAS_LEDGER=$<BOOL:${Larder_ENABLE_LEDGER}>)
set(suites demo programs reports)
# The tests of loops have met the sanitizers already, and each example takes long to compile. A
# sanitizer's own memory would also break the limits.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  list(APPEND suites examples limits)
  foreach(example acoustic_wave conjugate_gradients gray_scott k_means logistic producer)
    add_dependencies(larder_tests larder_${example})
    string(TOUPPER ${example} name)
    list(APPEND programs ${name}=$<TARGET_FILE:larder_${example}>)
  endforeach()
endif()
foreach(suite IN LISTS suites)
  add_test(NAME ${suite} COMMAND ${Python_EXECUTABLE} -B -m unittest -v test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/programs")
  set_tests_properties(${suite} PROPERTIES ENVIRONMENT "${programs};${quiet_threads}")
endforeach()
