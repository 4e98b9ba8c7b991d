# What `./dev pack` takes: programs that need neither Python nor the source tree, each after the
# folder that it goes to.
add_custom_target(larder_packed)
set(packed "")
foreach(entry bin:cli lib:check lib:zfp bin:benchmarks tests:base_tests tests:spaces_tests tests:paged_tests
              tests:loop_tests tests:chain_tests)
  string(REGEX MATCH "(.*):(.*)" entry ${entry})
  if(TARGET larder_${CMAKE_MATCH_2})
    add_dependencies(larder_packed larder_${CMAKE_MATCH_2})
    string(APPEND packed "${CMAKE_MATCH_1} $<TARGET_FILE:larder_${CMAKE_MATCH_2}>\n")
  endif()
endforeach()
file(GENERATE OUTPUT packed.txt CONTENT "${packed}")
