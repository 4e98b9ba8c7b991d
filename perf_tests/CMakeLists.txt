find_package(benchmark CONFIG REQUIRED)

add_library(larder_timing OBJECT comparison.cpp)
larder_target_options(larder_timing)
target_link_libraries(larder_timing PUBLIC benchmark::benchmark)
# Or a short loop that happens to cross a cache line decides a ratio.
target_compile_options(larder_timing INTERFACE
  "$<$<OR:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<COMPILE_LANG_AND_ID:Fortran,GNU>>:-falign-loops=32>")

add_executable(larder_benchmarks main.cpp allocation.cpp chains.cpp flat_costs.cpp ledger.cpp
                                 loops.cpp operations.cpp packing.cpp peers.cpp streams.cpp sweeps.cpp
                                 time_step.cpp views.cpp)
larder_target_options(larder_benchmarks)
target_link_libraries(larder_benchmarks PRIVATE Larder::larder larder_timing ${CMAKE_DL_LIBS})

# compare/ times its compilation, with and without the definition.
add_library(larder_gray_scott_alone OBJECT EXCLUDE_FROM_ALL gray_scott_alone.cpp)
larder_target_options(larder_gray_scott_alone)
target_link_libraries(larder_gray_scott_alone PRIVATE Larder::larder)
target_compile_definitions(larder_gray_scott_alone PRIVATE PAGED)

add_library(larder_packing_peers OBJECT packing_peers.cpp)
larder_target_options(larder_packing_peers)
target_link_libraries(larder_benchmarks PRIVATE larder_packing_peers)
find_package(OpenMP QUIET COMPONENTS CXX)
if(LARDER_HAS_ZFP AND OpenMP_CXX_FOUND)
  target_include_directories(larder_packing_peers SYSTEM PRIVATE "${Larder_ZFP_INCLUDE_DIR}")
  target_link_libraries(larder_packing_peers PUBLIC "${Larder_ZFP_LIBRARY}" OpenMP::OpenMP_CXX)
  target_compile_definitions(larder_packing_peers PRIVATE LARDER_HAS_ZFP_ARRAYS)
endif()
find_package(Blosc2 CONFIG QUIET)
if(TARGET Blosc2::blosc2_shared)
  target_link_libraries(larder_packing_peers PUBLIC Blosc2::blosc2_shared)
  target_compile_definitions(larder_packing_peers PRIVATE LARDER_HAS_BLOSC2)
endif()

# CI reads its assembly.
add_library(larder_pager_alone OBJECT EXCLUDE_FROM_ALL pager_alone.cpp)
larder_target_options(larder_pager_alone)
target_link_libraries(larder_pager_alone PRIVATE Larder::larder)

# Pools to compare with, where they are installed.
find_package(umpire CONFIG QUIET)
if(umpire_FOUND)
  target_link_libraries(larder_benchmarks PRIVATE umpire)
  target_compile_definitions(larder_benchmarks PRIVATE LARDER_HAS_UMPIRE)
endif()
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
find_package(YAKL MODULE QUIET)
if(YAKL_FOUND)
  target_link_libraries(larder_benchmarks PRIVATE YAKL::yakl)
  target_compile_definitions(larder_benchmarks PRIVATE LARDER_HAS_YAKL)
endif()
if("CUDA" IN_LIST Kokkos_DEVICES)
  find_package(rmm CONFIG QUIET)
endif()
if(rmm_FOUND)
  target_link_libraries(larder_benchmarks PRIVATE rmm::rmm)
  target_compile_definitions(larder_benchmarks PRIVATE LARDER_HAS_RMM)
endif()

# All that compare/ runs.
add_custom_target(larder_comparison)
if(TARGET Larder::mpi)
  add_executable(larder_rank_benchmarks ranks.cpp)
  larder_target_options(larder_rank_benchmarks)
  target_link_libraries(larder_rank_benchmarks PRIVATE Larder::mpi larder_timing)
endif()
if(TARGET Larder::fortran)
  add_executable(larder_fortran_benchmarks fortran.cpp fortran_work.F90)
  target_link_libraries(larder_fortran_benchmarks PRIVATE Larder::fortran larder_timing)
  larder_fortran_options(larder_fortran_benchmarks)
  if(YAKL_FOUND)
    target_link_libraries(larder_fortran_benchmarks PRIVATE YAKL::fortran)
    target_compile_definitions(larder_fortran_benchmarks PRIVATE LARDER_HAS_YAKL)
  endif()
endif()
foreach(target larder_benchmarks larder_rank_benchmarks larder_fortran_benchmarks larder_cli
               larder_python larder_plain larder_plain_autopool larder_demo larder_gray_scott)
  if(TARGET ${target})
    add_dependencies(larder_comparison ${target})
  endif()
endforeach()
