larder_test_program(larder_s3_tests signing_test.cpp ../../src/store/s3/signing.cpp)
target_link_libraries(larder_s3_tests PRIVATE Larder::base OpenSSL::Crypto GTest::gtest_main)
add_test(NAME s3_signing COMMAND larder_s3_tests --gtest_brief=1)

set(suites replies)
if(TARGET larder_python)
  list(APPEND suites service)
endif()
set(variables CLI=$<TARGET_FILE:larder_cli> HAS_LEDGER=$<BOOL:${Larder_ENABLE_LEDGER}>
              "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../programs:${PROJECT_BINARY_DIR}/python")
foreach(suite IN LISTS suites)
  add_test(NAME s3_${suite} COMMAND ${Python_EXECUTABLE} -B -m unittest -v test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(s3_${suite} PROPERTIES TIMEOUT 900 ENVIRONMENT "${variables}")
endforeach()
