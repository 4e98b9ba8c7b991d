# Gives one of Larder's own targets its warnings, and the private headers under src/.
function(larder_target_options target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE "${Larder_SOURCE_DIR}/src")
  if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict) # False alarms in std::string.
  endif()
endfunction()

# Each part is compiled as one unit. That reads Kokkos's headers once instead of once a file, and
# lets the compiler inline across the path of an allocation. Chains are apart, for their size.
function(larder_library_options target)
  larder_target_options(${target})
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    string(REGEX MATCH "^paged/chains|^[a-z]+" part "${source}")
    string(REPLACE "/" "_" part "${part}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${part})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  if(Larder_ENABLE_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# The warnings for a target's Fortran.
function(larder_fortran_options target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-Wall;-Wextra;-Wno-compare-reals;-Wno-function-elimination>")
endfunction()
