add_executable(larder_mock_kokkos mock_kokkos.cpp)
target_link_libraries(larder_mock_kokkos PRIVATE ${CMAKE_DL_LIBS})
add_library(larder_recording_tool MODULE recording_tool.cpp)

# The preloaded library over a stand-in for Kokkos's GPU spaces, and the simulated device.
add_library(larder_mock_spaces SHARED mock_spaces.cpp)
larder_test_program(larder_tool_tests interposer_test.cpp stock_views_test.cpp
                    ../../src/backend/devices.cpp)
target_include_directories(larder_tool_tests PRIVATE ..)
target_link_libraries(larder_tool_tests
  PRIVATE larder_mock_spaces Larder::base GTest::gmock_main ${CMAKE_DL_LIBS})
set_target_properties(larder_tool_tests PROPERTIES UNITY_BUILD ON)
add_test(NAME interposers COMMAND larder_tool_tests --gtest_brief=1)
set_tests_properties(interposers PROPERTIES ENVIRONMENT
  "LD_PRELOAD=$<TARGET_FILE:larder_preload>;ASAN_OPTIONS=verify_asan_link_order=0")

foreach(target larder_mock_kokkos larder_recording_tool larder_mock_spaces)
  larder_target_options(${target})
endforeach()
add_dependencies(larder_tests larder_cli larder_mock_kokkos larder_recording_tool)
set(programs
  CLI=$<TARGET_FILE:larder_cli> PLUG_IN=$<TARGET_FILE:larder_tool>
  MOCK_KOKKOS=$<TARGET_FILE:larder_mock_kokkos> TOOL=$<TARGET_FILE:larder_recording_tool>
  HAS_LEDGER=$<BOOL:${Larder_ENABLE_LEDGER}> PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../programs
  OMP_NUM_THREADS=2 OMP_PROC_BIND=false OMP_WAIT_POLICY=passive KOKKOS_DISABLE_WARNINGS=1)
set(suites run traces steps)

if(Larder_ENABLE_KOKKOS)
  add_library(larder_plain_object OBJECT plain_program.cpp)
  larder_target_options(larder_plain_object)
  target_link_libraries(larder_plain_object PUBLIC Kokkos::kokkos Threads::Threads)
  foreach(variant plain plain_autopool)
    add_executable(larder_${variant})
    target_link_libraries(larder_${variant} PRIVATE larder_plain_object)
    add_dependencies(larder_tests larder_${variant})
  endforeach()
  target_link_libraries(larder_plain_autopool PRIVATE Larder::autopool)
  add_library(larder_faulty_object OBJECT faulty_program.cpp)
  larder_target_options(larder_faulty_object)
  target_link_libraries(larder_faulty_object PUBLIC Kokkos::kokkos)
  target_compile_options(larder_faulty_object PRIVATE -g1 -O1)
  foreach(variant faulty faulty_pooled)
    add_executable(larder_${variant})
    target_link_libraries(larder_${variant} PRIVATE larder_faulty_object)
    set_target_properties(larder_${variant} PROPERTIES ENABLE_EXPORTS ON) # For call stacks.
    add_dependencies(larder_tests larder_${variant})
  endforeach()
  target_link_libraries(larder_faulty_pooled PRIVATE Larder::autopool)
  string(REGEX MATCH "sanitize" sanitized "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
  list(APPEND programs FAULTY=$<TARGET_FILE:larder_faulty> FAULTY_POOLED=$<TARGET_FILE:larder_faulty_pooled>
    HAS_LINES=$<BOOL:${Larder_HAS_LIBBACKTRACE}> IS_SANITIZED=$<BOOL:${sanitized}>)
  list(APPEND suites plug_in pool findings)
  string(REGEX MATCH "sanitize=[a-z,]*address" asan "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")
  string(REGEX MATCH "CUDA|HIP|SYCL" device "${Kokkos_DEVICES}")
  list(APPEND programs
    PLAIN=$<TARGET_FILE:larder_plain> AUTOPOOL=$<TARGET_FILE:larder_plain_autopool>
    KOKKOS_IS_SHARED=$<STREQUAL:$<TARGET_PROPERTY:larder,TYPE>,SHARED_LIBRARY>
    KOKKOS_VERSION=${Kokkos_VERSION} DEVICE=${device} HAS_ASAN=$<BOOL:${asan}>)
  # A sanitizer's runtime must be loaded first, and the trials only repeat what the tests cover.
  if(TARGET larder_check AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
    add_library(larder_planted_bug MODULE planted_bug.cpp)
    larder_target_options(larder_planted_bug)
    target_link_libraries(larder_planted_bug PRIVATE ${CMAKE_DL_LIBS})
    target_include_directories(larder_planted_bug PRIVATE "${PROJECT_SOURCE_DIR}/include")
    add_dependencies(larder_tests larder_check larder_planted_bug)
    list(APPEND programs CHECK=$<TARGET_FILE:larder_check> PLANTED_BUG=$<TARGET_FILE:larder_planted_bug>)
    list(APPEND suites check)
  endif()
  if(Larder_ENABLE_EXAMPLES)
    list(APPEND programs SCENARIOS=$<TARGET_FILE:larder_scenarios>)
  endif()
endif()

find_program(Larder_TOOL_TEST_PYTHON python3 REQUIRED)
foreach(suite IN LISTS suites)
  add_test(NAME tool_${suite} COMMAND ${Larder_TOOL_TEST_PYTHON} -B -m unittest -v test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(tool_${suite} PROPERTIES TIMEOUT 300 ENVIRONMENT "${programs}")
endforeach()
