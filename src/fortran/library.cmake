# larder_add_fortran(TARGET) builds the module from the sources beside this file. The installed
# package calls it too, since one compiler cannot read another's .mod files.
function(larder_add_fortran target)
  set(sources bindings.f90 outcomes.f90 ledger.f90 memory.f90 fields.f90 stores.f90 checkpoints.f90
              larder.F90)
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/larder_modules")
  file(MAKE_DIRECTORY "${modules}")
  add_library(${target} STATIC ${ARGN} ${sources})
  add_library(Larder::fortran ALIAS ${target})
  target_link_libraries(${target} PUBLIC Larder::c)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${modules}>")
  set_target_properties(${target} PROPERTIES
    Fortran_MODULE_DIRECTORY "${modules}" Fortran_FORMAT FREE POSITION_INDEPENDENT_CODE ON)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
    # Threads may call it, and it takes an address past an array's end. Its loops are over a few
    # axes, so -O3 would only add to the build.
    target_compile_options(${target} PRIVATE -frecursive -fcheck=no-bounds -fno-semantic-interposition
                                             $<$<CONFIG:Release>:-O1>)
  elseif(CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang" AND CMAKE_Fortran_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
    target_compile_options(${target} PRIVATE -Wno-interoperability) # Of C_LOC on a default logical.
  endif()
endfunction()
