larder_test_program(larder_s3_tests expiry_test.cpp signing_test.cpp
                    ../../src/store/s3/credential_process.cpp ../../src/store/s3/signing.cpp)
set_target_properties(larder_s3_tests PROPERTIES UNITY_BUILD ON)
target_link_libraries(larder_s3_tests PRIVATE Larder::base OpenSSL::Crypto GTest::gtest_main)
add_test(NAME s3_signing COMMAND larder_s3_tests --gtest_brief=1)

add_library(larder_without_md5 MODULE without_md5.cpp)
larder_target_options(larder_without_md5)
target_link_libraries(larder_without_md5 PRIVATE OpenSSL::Crypto ${CMAKE_DL_LIBS})
add_dependencies(larder_tests larder_without_md5 larder_s3)

set(suites replies credentials checkpoints)
if(TARGET larder_python)
  list(APPEND suites service)
endif()
set(variables CLI=$<TARGET_FILE:larder_cli> HAS_LEDGER=$<BOOL:${Larder_ENABLE_LEDGER}>
              WITHOUT_MD5=$<TARGET_FILE:larder_without_md5>
              "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../programs:${PROJECT_BINARY_DIR}/python")
if(Larder_ENABLE_KOKKOS AND Larder_ENABLE_EXAMPLES)
  list(APPEND variables SCENARIOS=$<TARGET_FILE:larder_scenarios>)
endif()
foreach(suite IN LISTS suites)
  add_test(NAME s3_${suite} COMMAND ${Python_EXECUTABLE} -B -m unittest -v test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(s3_${suite} PROPERTIES TIMEOUT 900 ENVIRONMENT "${variables}")
endforeach()
