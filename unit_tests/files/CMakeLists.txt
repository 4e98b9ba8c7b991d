set(Larder_SAMPLE_DATA "${PROJECT_SOURCE_DIR}/../shared/data" CACHE PATH
    "Other programs' array files and their expected.tsv, tested beside the suite's own samples")
set(variables CLI=$<TARGET_FILE:larder_cli> "SAMPLE_DATA=${Larder_SAMPLE_DATA}"
              HAS_LEDGER=$<BOOL:${Larder_ENABLE_LEDGER}> HAS_S3=${LARDER_HAS_S3} HDF5_RELEASE=${HDF5_VERSION}
              "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../programs:${CMAKE_CURRENT_SOURCE_DIR}/../s3:${PROJECT_BINARY_DIR}/python")
if(TARGET larder_shelves)
  list(APPEND variables SHELVES=$<TARGET_FILE:larder_shelves>)
endif()
set(suites formats codecs xarray samples commands)
if(TARGET larder_python)
  add_dependencies(larder_tests larder_python)
  larder_test_program(larder_write_checkpoints write_checkpoints.cpp)
  target_link_libraries(larder_write_checkpoints PRIVATE Larder::base)
  list(APPEND variables WRITE_CHECKPOINTS=$<TARGET_FILE:larder_write_checkpoints>)
  list(APPEND suites package indexing dtypes processes)
endif()
foreach(suite IN LISTS suites)
  add_test(NAME files_${suite} COMMAND ${Python_EXECUTABLE} -B -m unittest -v test_${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(files_${suite} PROPERTIES TIMEOUT 600 ENVIRONMENT "${variables};${quiet_threads}")
endforeach()

if(LARDER_HAS_HDF5)
  larder_test_program(larder_hdf5_tests hdf5_test.cpp)
  target_link_libraries(larder_hdf5_tests
    PRIVATE Larder::base HDF5::HDF5 GTest::gmock_main ${CMAKE_DL_LIBS})
  add_dependencies(larder_hdf5_tests larder_hdf5)
  set_target_properties(larder_hdf5_tests PROPERTIES ENABLE_EXPORTS ON) # For its stand-ins.
  add_test(NAME files_hdf5 COMMAND larder_hdf5_tests --gtest_brief=1)
endif()
